program: TICK
sections:
  MAIN:
    - step: TICK
      sql: INSERT INTO ticks (tick) VALUES (1)
