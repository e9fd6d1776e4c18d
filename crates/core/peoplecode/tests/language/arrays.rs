use proptest::prelude::*;

use crate::expressions::{give, refuse, seeded};
use crate::{Bench, check};

const SETUP: &str = "Local array of number &a = CreateArray(3, 1, 2);
    Local array of array of string &t = CreateArray(CreateArray('b', 'x'), CreateArray('a'), 'c');";

#[test]
fn arrays_are_made_and_read() {
    give(
        SETUP,
        &[
            ("&t.Join() | &a.Join('-') | &a.Join('', '', '') | CreateArrayAny().Join()", "((b,x),(a),(c))(3-1-2)312()"),
            (
                "CreateArrayRept('é', 2).Join() | CreateArrayRept(0, 0).Len | CreateArray(1, &a).Join()",
                "(é,é)0(1,3,1,2)",
            ),
            ("Split('a  b').Join() | Split(',a,,', ',').Join() | Split('', ',').Len", "(a,,b)(,a,)0"),
            ("Split('aé', '').Join() | Split('a::b', '::').Join()", "(a,é)(a,b)"),
            ("&a.Find(2.0) | &a.Find(9) | &a.Find('x') | &t.Find('a')", "3002"),
            ("&a.Get(1) | &a.Dimension | &t.Dimension", "312"),
            ("&a.Subarray(2).Join() | &a.Subarray(1, 2).Join() | &a.Subarray(9, 1).Join()", "(1,2)(3,1)()"),
            ("&a.Sort().Join() | &a.Sort('D').Join() | &t.Sort().Join()", "(1,2,3)(3,2,1)((a),(b,x),(c))"),
            ("&a.Reverse().Join() | &a.Pop() | &a.Shift() | &a.Join()", "(2,1,3)32(1)"),
        ],
    );
}

#[test]
fn arrays_are_changed() {
    for (statements, shown, expected) in [
        ("&a.Push('4', &a)", "&a", "(3,1,2,4,3,1,2)"),
        ("&t.Push('d'); &t.Push(&a.Clone().Join())", "&t", "((b,x),(a),(c),(d),((3,1,2)))"),
        ("&u = CreateArray(); &u.Push(&a); &u.Push(4)", "&u", "((3,1,2),(4))"),
        ("&a.Unshift(8, 9)", "&a", "(8,9,3,1,2)"),
        ("&a.Replace(2, 1, 7, 8); &a.Replace(-1, 0, 9); &a.Replace(1, 1)", "&a", "(7,8,2,9)"),
        ("&a.Set(5, 1); &a.Substitute(1, 6)", "&a", "(3,6,2,0,6)"),
        ("&t[4][2] = 'd'", "&t", "((b,x),(a),(c),(,d))"),
        ("&t.Len = 0; &t[2][1] = 1; &t[1][1] = &t.Len", "&t", "((2),(1))"),
        ("&u = CreateArray(); &u[1][1][1] = 7; &u[1][0 + 1][1 + 1] = &u[0 + 1][2 - 1][3 - 2] + 1", "&u", "(((7,8)))"),
        ("try &t[4][1] = 1 / 0 catch Exception &e end-try", "&t", "((b,x),(a),(c))"),
        ("&a.Len = 1; &a.Len = 2", "&a", "(3,0)"),
        ("Local array of array of string &c = &t.Clone(); &c[1][1] = 'z'", "&t", "((b,x),(a),(c))"),
        ("try &a.Push(4, 'x') catch Exception &e end-try", "&a", "(3,1,2)"),
        ("&u = CreateArray(); &i = 0; While &a.Next(&i) &u.Push(&i * &a[&i]) End-While", "&u", "(3,2,6)"),
    ] {
        check(&format!("{SETUP} {statements}; Say({shown}.Join());"), expected);
    }
}

#[test]
fn misuse_and_huge_arrays_are_refused() {
    refuse(
        SETUP,
        &[
            ("CreateArray().Pop()", "the array is empty"),
            ("&u = &t[4][1]", "has no element 4"),
            ("&a[1][1] = 2", "3 is not an array"),
            ("&a.Next(&a[4])", "has no such element"),
            ("&a.Get(4)", "past the end"),
            ("&a.Replace(5, 0, 1)", "outside an array of length 3"),
            ("&a.Sort('up')", "is not an order"),
            ("CreateArray('10', 9.5, '9').Sort()", "mixes string and number"),
            ("&u = CreateArray(1); &u[1] = &u; &u.Join()", "holds itself"),
            ("&u = CreateArray(1); &u[1] = &u; &u.Clone()", "holds itself"),
            ("CreateArrayRept(0, 1000000000000)", "more than the limit"),
            ("&a.Len = 1000000000000", "more than the limit"),
            ("Split(Rept('a', 20000001), '')", "more than the limit"),
            ("CreateArrayRept(Rept('a', 100000000), 3).Join()", "longer than the limit"),
        ],
    );
}

#[test]
fn an_empty_array_of_arrays_keeps_its_dimension_through_a_restart() {
    let (mut bench, global) = (Bench::new(&[]), "Global array of array of string &t;");
    assert_eq!(bench.run(&format!("{global} &t = CreateArrayRept(CreateArray(''), 0);")), "");
    bench.restart();
    assert_eq!(bench.run(&format!("{global} &t.Push(CreateArray('a', 'b')); Say(&t.Join());")), "((a,b))");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn replace_matches_a_splice(length in 0..8_usize, start in 0..8_usize, removed in 0..9_usize, added in 0..4_usize) {
        let (mut items, start): (Vec<_>, _) = ((0..length).map(|item| item.to_string()).collect(), start.min(length));
        let script = format!("&a = CreateArray({}); &a.Replace({}, {removed}{}); Say(&a.Join());", items.join(","), start + 1, ", 9".repeat(added));
        items.splice(start..length.min(start + removed), vec!["9".to_owned(); added]);
        check(&script, &format!("({})", items.join(",")));
    }

    #[test]
    fn sorting_is_stable_in_both_directions(keys in prop::collection::vec(0..5_i32, 1..40), descending: bool) {
        let mut rows: Vec<_> = keys.iter().zip(0..).collect();
        let written = |rows: &[(&i32, i32)], maker: &str| {
            rows.iter().map(|(key, place)| format!("{maker}({key},{place})")).collect::<Vec<_>>().join(",")
        };
        let script = format!("Say(CreateArray({}).Sort('{}').Join());", written(&rows, "CreateArray"), if descending { "D" } else { "A" });
        rows.sort_by_key(|(key, _)| if descending { -**key } else { **key });
        check(&script, &format!("({})", written(&rows, "")));
    }
}
