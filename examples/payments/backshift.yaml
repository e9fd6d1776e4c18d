project: payments
database: backshift.db
seed: [invoice.csv]
# A mail catcher on this machine. A real server also needs `user` and `password: "%Env(SMTP_PASSWORD)"`.
mail:
  host: localhost
  port: 1025
  from: Payments <payments@example.com>
