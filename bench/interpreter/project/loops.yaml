program: LOOPS
params: {ROUNDS: integer}
sections:
  MAIN:
    - step: COMPUTE
      peoplecode: |
        Local integer &rounds = ROUNDS.Value;
        Local integer &total = 0;
        Local integer &round, &day;
        For &round = 1 To &rounds
           &day = 1;
           While &day <= 5
              If Mod(&round + &day, 7) < 5 Then
                 &total = &total + &day * 8;
              Else
                 &total = &total - 1;
              End-If;
              &day = &day + 1;
           End-While;
        End-For;
        SQLExec("INSERT INTO ANSWER (TOTAL) VALUES (:1)", String(&total));
