project: rows
