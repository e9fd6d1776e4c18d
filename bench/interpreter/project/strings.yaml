program: STRINGS
params: {ROUNDS: integer}
sections:
  MAIN:
    - step: COMPUTE
      peoplecode: |
        Local integer &rounds = ROUNDS.Value;
        Local integer &total = 0;
        Local integer &round;
        Local string &line, &name, &label;
        Local array of string &fields;
        For &round = 1 To &rounds
           &line = "INV-" | &round | ";  ada lovelace ;London";
           &fields = Split(&line, ";");
           &name = Upper(LTrim(RTrim(&fields [2])));
           &label = Substitute(&name, " ", "_") | "/" | Substring(&fields [1], 5, 4);
           &total = &total + Len(&label) + Find("London", &line);
        End-For;
        SQLExec("INSERT INTO ANSWER (TOTAL) VALUES (:1)", String(&total));
