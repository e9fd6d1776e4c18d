program: DECIMALS
params: {ROUNDS: integer}
sections:
  MAIN:
    - step: COMPUTE
      peoplecode: |
        Local integer &rounds = ROUNDS.Value;
        Local number &sum = 0;
        Local number &principal, &interest, &tax;
        Local integer &round;
        For &round = 1 To &rounds
           &principal = 1000.25 + Mod(&round, 1000) * 12.34;
           &interest = Round(&principal * 0.0375 * 30 / 365, 2);
           &tax = Round(&interest * 0.19, 2);
           &sum = &sum + &interest - &tax;
        End-For;
        Local integer &total = &sum * 100;
        SQLExec("INSERT INTO ANSWER (TOTAL) VALUES (:1)", String(&total));
