# Each message is booked exactly once. One for an unknown invoice is retried twice, and then kept.
queue: PAYMENTS
payload: json
retries: 2
retry_delay: 1m
read:
  REFERENCE: {path: /reference, type: char(35), required: true}
  INVOICE_ID: {path: /invoice, type: integer, required: true}
  AMOUNT: {path: /amount, type: "number(11,2)", required: true}
handler:
  - sql: UPDATE INVOICE SET PAID = PAID + %Bind(AMOUNT) WHERE INVOICE_ID = %Bind(INVOICE_ID)
    no_rows: abort
  - sql: INSERT INTO PAYMENT VALUES (%Bind(REFERENCE), %Bind(INVOICE_ID), %Bind(AMOUNT), %AsOfDate)
  - raise:
      event: payment.received
      key: "%Bind(REFERENCE)"
      data: "%Bind(PAYLOAD)"
---
event: payment.received
---
# In the transaction that books the payment.
subscription: SETTLE
event: payment.received
read:
  INVOICE_ID: {path: /invoice, type: integer}
handler:
  sql: |
    INSERT INTO SETTLED
    SELECT INVOICE_ID, %AsOfDate FROM INVOICE WHERE INVOICE_ID = %Bind(INVOICE_ID) AND PAID >= AMOUNT
    ON CONFLICT DO NOTHING
---
# Later, by a worker.
subscription: REVIEW_LARGE
event: payment.received
phase: 100
read:
  AMOUNT: {path: /amount, type: "number(11,2)"}
when: AMOUNT > 500
queue: TO_REVIEW
---
# With no handler, its messages wait for another system to receive them.
queue: TO_REVIEW
payload: json
