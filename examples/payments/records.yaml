record: INVOICE
keys: [INVOICE_ID]
fields:
  INVOICE_ID: integer
  CUSTOMER: char(40)
  AMOUNT: number(11,2)
  PAID: number(11,2)
---
record: PAYMENT
keys: [REFERENCE]
fields:
  REFERENCE: char(35)
  INVOICE_ID: integer
  AMOUNT: number(11,2)
  RECEIVED: date
---
record: SETTLED
keys: [INVOICE_ID]
fields:
  INVOICE_ID: integer
  SETTLED_ON: date
---
record: DAY_TOTAL
keys: [DAY]
fields:
  DAY: date
  AMOUNT: number(13,2)
