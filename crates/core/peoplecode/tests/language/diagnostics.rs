use backshift_peoplecode::library::{CLASSES, FUNCTIONS};
use backshift_peoplecode::types::Type;

use crate::{Bench, fails, output};

#[test]
fn mistakes_are_found_before_anything_runs() {
    for (script, words) in [
        ("Say(Substrng(1));", "there is no function `Substrng` (did you mean `Substring`?)"),
        ("Say(Len());", "`Len` takes 1 argument, not 0"),
        ("Say(1, 2);", "`Say` takes 1 argument, not 2"),
        ("Say(Say(1));", "`Say` gives no value"),
        ("Say(%Dat);", "did you mean `%Date`?"),
        ("Local strng &s;", "did you mean `string`?"),
        ("Local array of string &a; &a.Psh(1);", "did you mean `Push`?"),
        ("&a = 1; &a.Psh(1);", "no class has a method `Psh`"),
        ("Local string &s; Say(&s.Len);", "a string has no `Len`"),
        ("Local JavaObject &j = CreateJavaObject(\"x\"); &j.toString().length();", "needs Java"),
        ("GetLevel0()(1).Visible = False;", "works on PeopleSoft's pages"),
        ("Say(Lenb('a'));", "count characters, with `Len`"),
        ("Say(GetCwd());", "write a relative path"),
        ("Break;", "not inside a loop"),
        ("Constant &C = 1; &C = 2;", "a constant cannot be changed"),
        ("import NO:Such; Local Such &s;", "there is no type or class `NO:Such`"),
        ("Declare Function F PeopleCode A.B FieldFormula; F();", "there is no PeopleCode `A.B.FieldFormula`"),
        ("Global number &g; Global string &g;", "another type"),
        ("If \"yes\" Then End-If;", "not True or False"),
    ] {
        fails(script, words);
        assert!(output(script).starts_with("error: "), "{script}");
    }
}

#[test]
fn one_mistake_gives_one_message_and_all_come_in_one_pass() {
    let said = output("Local Nope &n;\n&n.A().B();\nMissing(Other());");
    assert_eq!(said.matches("error: ").count(), 3, "{said}");
}

#[test]
fn a_variable_that_is_never_set_is_pointed_out() {
    let mut bench = Bench::new(&[]);
    assert_eq!(bench.run("Local number &total = 1; Say(&totl + 1);"), "1");
    assert!(bench.warnings.concat().contains("did you mean `&total`?"), "{:?}", bench.warnings);
}

#[test]
fn the_library_names_real_types_and_no_name_twice() {
    let functions: Vec<_> = FUNCTIONS.iter().flat_map(|(_, group)| *group).collect();
    let methods = CLASSES.iter().map(|class| class.methods.iter().collect::<Vec<_>>());
    for group in methods.chain([functions]) {
        for builtin in &group {
            assert!(builtin.returns.is_empty() || Type::built_in(builtin.returns).is_some(), "{}", builtin.name);
            assert_eq!(
                group.iter().filter(|other| other.name.eq_ignore_ascii_case(builtin.name)).count(),
                1,
                "{}",
                builtin.name
            );
        }
    }
}

#[test]
fn with_secrets_an_error_keeps_its_cause_and_quotes_no_value() {
    let setup = "&a = CreateArray(1); &r = CreateXmlDoc('<r/>').DocumentElement; &s = 'x5432';";
    for (statement, cause) in [
        ("Say(&a[5432])", "the array has no element ***: its length is 1"),
        ("Say(&a[-5432])", "starts at 1, so it has no element ***"),
        ("ObjectGetProperty(&r, &s)", "has no property `***`"),
        ("ObjectDoMethod(Null, &s)", "`.***` is Null"),
        ("&r.FindNode('b[1 ' | &s)", "*** is not a path: expected `]`, found ***"),
        ("&r.FindNode(&s | '()')", "there is no function ***()"),
        ("&r.AddElement('` ' | &s)", "*** is not an XML name"),
        ("CreateXmlDoc('<' | &s | '></a>')", "expected </***>, found </***> (XML, line 1"),
        ("CreateXmlDoc('<' | &s | '>')", "<***> is never closed"),
        ("CreateXmlDoc('<' | &s | ':a/>')", "the prefix *** is not declared"),
        ("CreateXmlDoc('<!DOCTYPE a [<!ENTITY e ''<' | &s | '>''>]><a>&e;</a>')", "entity ***: <***> is never closed"),
        ("CreateXmlDoc(Rept('<a>', 100000))", "elements nest more than"),
    ] {
        let said = Bench::new(&[]).with_secrets().run(&format!("{setup} {statement};"));
        assert!(said.contains(cause) && !said.contains("5432"), "{statement}\n{said}");
    }
}
