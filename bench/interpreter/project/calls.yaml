package: BANK
classes:
  Account: |
    class Account
       method Deposit(&amount As integer);
       method Balance() Returns integer;
    private
       instance integer &balance;
    end-class;

    method Deposit
       &balance = &balance + &amount;
    end-method;

    method Balance
       Return &balance;
    end-method;
---
program: CALLS
params: {ROUNDS: integer}
sections:
  MAIN:
    - step: COMPUTE
      peoplecode: |
        import BANK:Account;

        Function Fee(&amount As integer) Returns integer
           If &amount > 600 Then
              Return 5;
           End-If;
           Return 2;
        End-Function;

        Function Net(&amount As integer) Returns integer
           Return &amount - Fee(&amount);
        End-Function;

        Local integer &rounds = ROUNDS.Value;
        Local BANK:Account &account = create BANK:Account();
        Local integer &total = 0;
        Local integer &round;
        For &round = 1 To &rounds
           &account.Deposit(Net(100 + Mod(&round, 1000)));
           &total = &total + Mod(&account.Balance(), 10);
        End-For;
        SQLExec("INSERT INTO ANSWER (TOTAL) VALUES (:1)", String(&total));
