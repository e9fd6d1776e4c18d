project: interpreter
---
record: ANSWER
fields: {TOTAL: text}
