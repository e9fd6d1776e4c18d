project: old
search_path: app
---
record: ORDERS
keys: [ID]
fields: {ID: integer, BATCH: integer, FEE: integer, BILLED: integer}
---
record: CHARGE
fields: {ID: integer, FEE: {type: integer, required: true}}
---
program: BILL
params: {BATCH: integer}
state: {ID: integer, FEE: integer}
sections:
  MAIN:
    - step: EACH
      do_select: {sql: '%Select(ID, FEE) SELECT ID, FEE FROM ORDERS WHERE BATCH = %Bind(BATCH)', key: ID}
      call_section: ORDER
      commit_every: 2
  ORDER:
    - step: CHARGE
      sql: INSERT INTO CHARGE VALUES (%Bind(ID), %Bind(FEE))
    - step: SLOW
      do_when: SELECT 1 FROM ORDERS WHERE ID = %Bind(ID) AND FEE = 0
      sql: WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n
    - step: MARK
      sql: UPDATE ORDERS SET BILLED = BILLED + 1 WHERE ID = %Bind(ID)
