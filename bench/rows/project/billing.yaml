program: BILLING
state:
  ORDER_ID: integer
  CUSTOMER_ID: integer
  AMOUNT: integer
  RATE: integer
sections:
  MAIN:
    - step: EACH_ORDER
      do_select:
        sql: |
          %Select(ORDER_ID, CUSTOMER_ID, AMOUNT)
          SELECT id, customer_id, amount FROM orders WHERE status = 'new'
        key: [id]
      commit_every: 1000
      call_section: CHARGE_ORDER

  CHARGE_ORDER:
    - step: FIND_RATE
      sql: |
        %Select(RATE)
        SELECT rate FROM customers WHERE id = %Bind(CUSTOMER_ID)
    - step: CHARGE
      sql: INSERT INTO charges (order_id, amount) VALUES (%Bind(ORDER_ID), %Bind(AMOUNT) * %Bind(RATE))
    - step: MARK_BILLED
      sql: UPDATE orders SET status = 'billed' WHERE id = %Bind(ORDER_ID)
