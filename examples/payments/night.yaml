schedule: NIGHTLY
cron: 55 23 * * *
run: CLOSE_DAY
---
# A day can be closed only once: a second run fails on the key.
program: CLOSE_DAY
sections:
  MAIN:
    - step: TOTAL
      sql: INSERT INTO DAY_TOTAL SELECT %AsOfDate, coalesce(sum(AMOUNT), 0) FROM PAYMENT WHERE RECEIVED = %AsOfDate
---
subscription: MAIL_FAILURES
event: backshift.run.failed
read: {NAME: /name, ERROR: /error}
handler:
  mail: {to: operations@example.com, subject: "%Bind(NAME) has failed", text: "%Bind(ERROR)"}
