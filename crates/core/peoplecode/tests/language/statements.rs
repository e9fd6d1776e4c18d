use crate::{Bench, check, fails};

#[test]
fn operators_follow_their_precedence() {
    for (expression, expected) in [
        ("1 + 2 * 3 - 4 / 8", "6.5"),
        ("7 / 2", "3.5"),
        ("10 - 2 - 3", "5"),
        ("2 ** 3 ** 2", "64"),
        ("2 ** -2", "0.25"),
        ("1.1 ** 2", "1.21"),
        ("9 ** 0.5", "3"),
        ("0.1 + 0.2 = 0.3", "True"),
        ("9223372036854775807 + 1", "9223372036854775808"),
        ("1 + 2 | 3 * 1.50", "34.5"),
        ("1 / 3", "0.3333333333333333333333333333333333"),
        ("Not 1 = 2 And 2 Not < 1 Or 1 / 0 = 1", "True"),
        ("False And 1 / 0 = 1", "False"),
        (r#""a" < "B""#, "False"),
        (r#""10" > 9"#, "True"),
        ("%Date + 1 | \" \" | (%Date - (%Date - 31))", "2026-02-01 31"),
        ("%Date + (%Time + 90)", "2026-01-31-09.31.30.000000"),
        ("%Datetime - (%Datetime - 1.5)", "1.5"),
        ("%Date < %Datetime", "True"),
        ("@(\"Record.\" | \"X\") = Record.X", "True"),
    ] {
        check(&format!("Say({expression});"), expected);
    }
}

#[test]
fn variables_hold_their_declared_type() {
    check(
        "Local string &s; Local number &n; Local boolean &b; Local date &d; Say(&s | &n | &b | &d | (&a = Null));",
        "0FalseTrue",
    );
    check("Local integer &i = 7 / 2; Local string &s = 12; Local number &n = \" 1.50\"; Say(&i | &s | &n);", "3121.5");
    check("Local date &d = \"2026-03-01\"; Say(&d - 1);", "2026-02-28");
    check("For &i = 1 To 2 Local number &sum; &sum = &sum + &i; Say(&sum); End-For;", "1 | 2");
    check("Constant &RATE = -1.5; Say(&RATE * 2);", "-3");
    check("Local string &s = \"a\"; Local string &t = &s; &s = &s | &s | 1; Say(&s | &t);", "aa1a");
    fails("Local number &n = \"ten\";", "'ten' is not a number at script:1");
    fails("Local date &d; Say(&d + 1);", "an empty date cannot take part in arithmetic");
}

#[test]
fn loops_count_and_leave() {
    check("For &i = 5 To 1 Step -2 Say(&i); End-For; Say(&i);", "5 | 3 | 1 | -1");
    check("&by = -0.5; For &i = 1 To 0 Step &by Say(&i); End-For;", "1 | 0.5 | 0");
    check("&n = 3; For &i = 1 To &n &n = 2; Say(&i); End-For;", "1 | 2");
    check("For &i = 1 To 9 If &i = 2 Then Continue; End-If; If &i = 4 Then Break; End-If; Say(&i); End-For;", "1 | 3");
    check("&i = 0; While &i < 2 &i = &i + 1; Say(&i); End-While; Repeat Say(\"once\"); Until True;", "1 | 2 | once");
    fails("Local integer &k; For &k = 1 To 2 Step 0.5 End-For;", "would never end");
    fails("Local integer &k; &by = -0.5; For &k = 1 To -1 Step &by End-For;", "would never end");
    fails("&by = 0; For &i = 1 To 2 Step &by End-For;", "would never end");
}

#[test]
fn evaluate_runs_every_when_that_holds() {
    let script = r#"For &i = 1 To 5 Evaluate &i
        When 1 When = 2 Say("low");
        When < 3 Say("small"); Break;
        When <= 3 Say("three");
        When 4 Continue;
        When-Other Say("other");
        End-Evaluate; Say(&i); End-For;"#;
    check(script, "low | small | 1 | low | small | 2 | three | 3 | other | 5");
}

#[test]
fn functions_take_variables_by_reference() {
    let swap = "Function Swap(&a, &b) Local any &t = &a; &a = &b; &b = &t; End-Function; Function Twice(&a, &b) Swap(&b, &a); End-Function;";
    check(&format!("{swap} &x = 1; &y = 2; Twice(&x, &y); Swap(&x, 7); Say(&x | &y);"), "71");
    check(
        "Function Bump(&n As number) Returns number &n = &n + 1; Return &n; End-Function; Local integer &i = 1; Say(&i + Bump(&i) + &i);",
        "5",
    );
    check(
        "Function Fail(&n) &n = 2; Say(1 / 0); End-Function; try Fail(&n); catch Exception &e Say(&n); end-try;",
        "2",
    );
    check(
        "Local number &total; Function Add(&n) &total = &total + &n; End-Function; Add(2); Add(&total); Say(&total);",
        "4",
    );
    check(
        "Function Fact(&n) Returns number If &n < 2 Then Return 1; End-If; Return &n * Fact(&n - 1); End-Function; Say(Fact(25));",
        "15511210043330985984000000",
    );
    fails("Function F() Returns number End-Function; Say(F());", "ended with no `Return`");
}

#[test]
fn libraries_are_declared() {
    let library = "Declare Function Half PeopleCode FUNCLIB.B FieldFormula;\nFunction Quarter(&n) Returns number\nReturn Half(Half(&n)); End-Function;";
    let other = "Function Half(&n As number) Returns number\nReturn &n / 2; End-Function;";
    let mut bench = Bench::new(&[("FUNCLIB.A.FieldFormula", library), ("FUNCLIB.B.FieldFormula", other)]);
    let declare = "Declare Function Quarter PeopleCode FUNCLIB.A FieldFormula;";
    assert_eq!(
        bench.run(&format!("{declare} Say(Quarter(10));\nQuarter(\"x\");")),
        "2.5 | error: 'x' is not a number at FUNCLIB.B.FieldFormula:2, in Half < FUNCLIB.A.FieldFormula:3, in Quarter < script:2"
    );
}

#[test]
fn exit_ends_the_action_from_any_depth() {
    check("Function Stop() Exit(1); End-Function; Stop(); Say(1);", "exited");
    check("Say(1); Exit(0); Say(2);", "1");
    check("Return True;", "exited");
    check("Exit;", "");
}

#[test]
fn exceptions_go_to_the_nearest_catch() {
    check("try Say(1 / 0); catch Exception &e Say(&e.ToString()); end-try;", "division by zero at script:1");
    check(
        r#"try throw CreateException(20000, 1, "no", 5, "Ann"); catch Exception &e Say(&e.ToString(False) | &e.MessageSeverity | &e.GetSubstitution(2)); end-try;"#,
        "Ann owes 5 (20000,1)WAnn",
    );
    check(
        "try\ntry\nSay(1 / 0);\ncatch Exception &e throw &e; end-try; catch Exception &f\nthrow &f; end-try;",
        "error: division by zero at script:3",
    );
    check(r#"try Error "stop"; catch Exception &e Say("caught"); end-try;"#, "error: stop at script:1");
    check(
        "For &i = 1 To 2 try Continue; catch Exception &e end-try; End-For; Warning(\"w\"); Say(1 / 0);",
        "w | error: division by zero at script:1",
    );
    fails("throw 5;", "5 is not an exception");
}

#[test]
fn state_fields_are_rounded_and_never_cut() {
    check(
        "Say(AMOUNT.Value + 1 | CODE.Value | None(DUE.Value)); MY_AET.AMOUNT = 1.005; Say(MY_AET.AMOUNT.Value);",
        "1True | 1.01",
    );
    check(
        r#"@("MY_AET." | "CODE") = "AB"; DUE.Value = "2026-02-01"; Say(@("CODE").Value | (DUE.Value - %Date));"#,
        "AB1",
    );
    fails(r#"CODE.Value = "toolong";"#, "'toolong' does not fit CODE (char(4))");
}

#[test]
fn messages_come_from_the_catalog() {
    check(
        r#"MessageBox(0, "", 20000, 1, "unused", 5, "Ann"); MessageBox(0, "", 0, 0, "100%1"); Say(MsgGet(1, 2, "a %1", True));"#,
        "Ann owes 5 (20000,1) | 100%1 | a True (1,2)",
    );
}

#[test]
fn globals_outlive_actions_and_restarts() {
    let mut bench = Bench::new(&[]);
    let declare = "Global array of number &a, &same; Component any &x; Global date &d; Local number &own;";
    bench.run(&format!(r#"{declare} &a = CreateArray(1.50, 2); &same = &a; &x = CreateArrayAny("null", True, %Time); &x[4] = &x; &d = %Date; &own = 1;"#));
    bench.restart();
    bench.run("Say(1);");
    bench.restart();
    let said = bench
        .run(&format!(r#"{declare} &a.Push("3"); Say(&same.Join() | &x[4][1] | &x[2] | &x[3] | (&d + 1) | &own);"#));
    assert_eq!(said, "(1.5,2,3)nullTrue09.30.00.0000002026-02-010");
}

#[test]
fn an_undone_savepoint_takes_back_what_globals_hold() {
    let mut bench = Bench::new(&[]);
    let declare = "Global array of array of number &a; Global number &n;";
    bench.run(&format!("{declare} &a = CreateArray(CreateArray(3, 1, 2)); &n = 1;"));
    let outer = bench.session.savepoint();
    bench.run(&format!("{declare} &a[1][1] = 9; &a[1].Shift(); &n = 2;"));
    let inner = bench.session.savepoint();
    bench.run(&format!("{declare} &a[1].Sort(\"D\"); &a[1].Pop(); &a[1][4] = 4; &a.Push(CreateArray(5));"));
    bench.session.release(inner);
    bench.session.undo(outer);
    assert_eq!(bench.run(&format!("{declare} Say(&a.Len | &a[1].Join() | &n);")), "1(3,1,2)1");
}

#[test]
fn an_integer_variable_refuses_what_outgrows_it() {
    for declared in ["Local", "Global"] {
        for sum in ["&j * 4", "&j + &j", "-&j - &j - 1", "Mod(&j * 4, &j * 8)"] {
            fails(&format!("{declared} integer &j; &j = 2**62; &j = {sum};"), "too large for an integer");
        }
        check(&format!("{declared} integer &j; &j = 2**62; &j = &j * 4 - &j * 3; Say(&j);"), "4611686018427387904");
    }
}
