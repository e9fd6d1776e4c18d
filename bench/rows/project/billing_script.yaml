program: BILLING_SCRIPT
state:
  ORDER_ID: integer
  CUSTOMER_ID: integer
  AMOUNT: integer
sections:
  MAIN:
    - step: EACH_ORDER
      do_select:
        sql: |
          %Select(ORDER_ID, CUSTOMER_ID, AMOUNT)
          SELECT id, customer_id, amount FROM orders WHERE status = 'new'
        key: [id]
      commit_every: 1000
      peoplecode: |
        Local integer &rate;
        SQLExec("SELECT rate FROM customers WHERE id = :1", CUSTOMER_ID.Value, &rate);
        SQLExec("INSERT INTO charges (order_id, amount) VALUES (:1, :2)", ORDER_ID.Value, AMOUNT.Value * &rate);
        SQLExec("UPDATE orders SET status = 'billed' WHERE id = :1", ORDER_ID.Value);
