project: queue
---
queue: EFFECTS
payload: json
read:
  ITEM: {path: /item, type: integer}
handler:
  sql: INSERT INTO effects (item, step, amount) VALUES (%Bind(ITEM), 1, 100 + %Bind(ITEM) % 1000)
---
queue: NOTHING
payload: json
read:
  ITEM: {path: /item, type: integer}
handler:
  peoplecode: Local integer &item = ITEM.Value;
