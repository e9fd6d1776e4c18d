use crate::{Bench, check, fails};

#[test]
fn endless_recursion_is_an_error_that_no_catch_takes() {
    fails("Function F() try F(); catch Exception &e F(); end-try; End-Function; F();", "more than 10000 levels deep");
}

#[test]
fn an_endless_loop_can_be_interrupted() {
    let said = Bench::new(&[]).interrupted().run("While True try &n = 1; catch Exception &e end-try; End-While;");
    assert!(said.starts_with("error: interrupted"), "{said}");
}

#[test]
fn runaway_memory_is_an_error() {
    fails("Local string &s = \"x\"; While True &s = &s | &s; End-While;", "longer than the limit");
    fails("&a = CreateArray(0); &a[999999999999] = 1;", "more than the limit");
}

#[test]
fn a_long_chain_is_freed_and_saved_without_recursion() {
    let mut bench = Bench::new(&[]);
    bench.run("Global any &head; For &i = 1 To 100000 &head = CreateArrayAny(&head); End-For;");
    bench.restart();
    assert_eq!(
        bench.run("Global any &head; While &head <> Null &head = &head[1]; &n = &n + 1; End-While; Say(&n);"),
        "100000"
    );
}

#[test]
fn collecting_cycles_keeps_those_in_use() {
    let script = "&kept = CreateArrayAny(7); &kept[2] = CreateArrayAny(&kept);
        For &i = 1 To 20000 &a = CreateArrayAny(&i); &a[2] = &a; End-For; Say(&kept[2][1][1] | &a[2][1]);";
    check(script, "720000");
}

#[test]
fn a_long_expression_compiles() {
    check(&format!("Say(Len({}\"\") + {}0);", "\"ab\" | ".repeat(5000), "1 + ".repeat(5000)), "15000");
}
