project: startup
