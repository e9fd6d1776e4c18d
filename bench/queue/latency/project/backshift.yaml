project: latency
---
queue: JOBS
payload: json
read:
  ITEM: {path: /item, type: integer}
handler:
  native: enter
