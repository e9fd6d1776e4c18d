program: ARRAYS
params: {ROUNDS: integer}
sections:
  MAIN:
    - step: COMPUTE
      peoplecode: |
        Local integer &rounds = ROUNDS.Value;
        Local integer &total = 0;
        Local integer &round, &rank;
        Local array of integer &scores = CreateArrayRept(0, 0);
        Local array of integer &counts = CreateArrayRept(0, 10);
        For &round = 1 To &rounds
           &scores.Push(Mod(&round * 7919, 10007));
           If &scores.Len = 100 Then
              &scores.Sort("A");
              For &rank = 1 To &scores.Len
                 &total = &total + &rank * &scores [&rank];
              End-For;
              While &scores.Len > 0
                 &rank = Mod(&scores.Pop(), 10) + 1;
                 &counts [&rank] = &counts [&rank] + 1;
              End-While;
           End-If;
        End-For;
        &total = &total + &counts [1];
        SQLExec("INSERT INTO ANSWER (TOTAL) VALUES (:1)", String(&total));
