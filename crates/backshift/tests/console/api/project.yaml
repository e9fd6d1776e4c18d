record: CLAIM
keys: [ID]
lock: true
fields:
  ID: integer
  AMOUNT: {type: 'number(9,2)', required: true}
  KIND: char(4)
  IBAN: {type: char(34), sensitive: true}
peoplecode:
  AMOUNT.FieldEdit: If AMOUNT.Value <= 0 Then Error "a claim is for more than nothing"; End-If;
  KIND.FieldEdit: If KIND.Value = "OLD" Then Error "there is no such kind; it is stopped for good"; End-If;
---
record: MARK
keys: [ID]
fields: {ID: integer, SENT_IN: integer}
---
program: PAY
params:
  DAYS: integer
  PIN: {type: text, sensitive: true, default: ''}
sections:
  MAIN:
    - {step: FIRST, log_message: first}
    - {step: SECOND, log_message: second, commit: after}
    - {step: MARK, sql: 'INSERT INTO MARK (ID) VALUES (%Bind(DAYS))'}
---
schedule: YEARLY
cron: 0 0 1 1 *
run: PAY
params: {DAYS: 365}
---
queue: ORDERS
payload: json
---
queue: MARKS
payload: json
retries: 0
read:
  N: {path: /n, type: integer}
handler:
  sql: INSERT INTO MARK (ID) VALUES (%Bind(N))
---
event: marked
---
subscription: ADD_MARK
event: marked
read:
  N: {path: /n, type: integer}
handler:
  sql: INSERT INTO MARK (ID) VALUES (%Bind(N))
---
agent: PURGE
criteria:
  BELOW: {type: integer, default: 0}
get_jobs:
  sql: SELECT ID FROM MARK WHERE ID < %Bind(BELOW)
  key: ID
execute_job:
  sql: DELETE FROM MARK WHERE ID = %Bind(ID)
---
agent: MARKER
execute_task:
  sql: INSERT INTO MARK (ID) VALUES (length(%Bind(DATA_KEY)))
---
extract: MARK_FILE
select_records:
  sql: SELECT ID FROM MARK WHERE SENT_IN IS NULL
  key: [ID]
file_integration: MARK_RECORDS
file: out/marks-%Bind(RUN_NUMBER).csv
format: csv
---
file_integration: MARK_RECORDS
records:
  - {sequence: 10, data_area: MARK_LINE}
---
data_area: MARK_LINE
fields: {ID: integer}
---
queue: MARKS_OUT
---
replication: MARK_COPY
structure:
  - {sequence: 10, view: MARK, columns: [ID]}
send: {queue: MARKS_OUT}
---
directory: STAFF
users: {clerk: clerk@example.com, lead: lead@example.com, deputy: deputy@example.com}
---
workflow: EXPENSE
attributes:
  AMOUNT: integer
  NOTE: text
  CARD: {type: text, sensitive: true}
lookups:
  DECISION: [APPROVE, REJECT]
messages:
  REQUEST: {subject: 'Expenses of %Bind(AMOUNT)', result: DECISION, respond: [NOTE]}
processes:
  MAIN:
    ASK: {notify: REQUEST, to: lead, next: {APPROVE: PAID, default: REFUSED}}
    PAID: {end: PAID}
    REFUSED: {end: REFUSED}
