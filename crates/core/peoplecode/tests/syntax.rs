//! What the parser makes of scripts, what it says of mistakes, and that no text makes it panic.

use backshift_definitions::{Diagnostics, Severity, Source, Text};
use backshift_peoplecode::syntax::parse;
use backshift_peoplecode::syntax::tree::{Expression, ExpressionKind, Member, StatementKind, Unit};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn read(script: &str) -> (Unit, Diagnostics) {
    parse(&Text::of(&Source::new("a.pc", script)))
}

fn sound(script: &str) -> Unit {
    let (unit, diagnostics) = read(script);
    assert!(diagnostics.is_empty(), "{diagnostics}");
    unit
}

fn shape(expression: &Expression) -> String {
    use ExpressionKind::*;
    let all = |items: &[Expression], joint: &str| items.iter().map(shape).collect::<Vec<_>>().join(joint);
    match &expression.kind {
        Null => "Null".into(),
        Boolean(flag) => flag.to_string(),
        Number(number) => number.to_string(),
        Text(text) => format!("«{text}»"),
        Variable(word) | System(word) | Name(word) => word.name.to_string(),
        Member(subject, word) => format!("{}.{}", shape(subject), word.name),
        Call(word, arguments) => format!("{}({})", word.name, all(arguments, ",")),
        Method(subject, word, arguments) => format!("{}.{}({})", shape(subject), word.name, all(arguments, ",")),
        Index(subject, index) => format!("{}[{}]", shape(subject), shape(index)),
        Apply(subject, arguments) => format!("{}<{}>", shape(subject), all(arguments, ",")),
        Create(word, arguments) => format!("(new {} {})", word.name, all(arguments, ",")),
        Cast(subject, target) => format!("({} as {})", shape(subject), target.name.name),
        Reference(inner) => format!("(@{})", shape(inner)),
        Negate(inner) => format!("(-{})", shape(inner)),
        Not(inner) => format!("(not {})", shape(inner)),
        Arithmetic(first, rest) => {
            let rest: String = rest.iter().map(|(operator, next)| format!(" {operator:?} {}", shape(next))).collect();
            format!("({}{rest})", shape(first))
        }
        Compare(left, comparison, right) => format!("({} {comparison:?} {})", shape(left), shape(right)),
        Concatenate(items) => format!("({})", all(items, " | ")),
        And(items) => format!("({})", all(items, " and ")),
        Or(items) => format!("({})", all(items, " or ")),
    }
}

#[test]
fn expressions_group_by_precedence() {
    for (written, expected) in [
        ("1 + 2 * 3 - .5", "(1 Add (2 Multiply 3) Subtract 0.5)"),
        ("-2 ** -3 ** 4", "((-2) Power (-3) Power 4)"),
        ("'a''b' | 1 + 2 | \"c\"\"'\"", "(«a'b» | (1 Add 2) | «c\"'»)"),
        ("Not &a = 1 And &b Or &c Not < 2", "(((not (&a Equal 1)) and &b) or (&c AtLeast 2))"),
        ("&a = &b != True", "((&a Equal &b) NotEqual true)"),
        ("&a[1, 2].get(3)(4).JOB.STEP", "&a[1][2].get(3)<4>.JOB.STEP"),
        ("(create A:Class:B(1, Null)).M()", "(new A:Class:B 1,Null).M()"),
        ("(&1st As A:B).Error", "(&1st as A:B).Error"),
        ("@(\"R.\" | &f).Value | @&names[1]", "((@(«R.» | &f)).Value | (@&names[1]))"),
        (
            "F(Record.\"A B\", Component.X, REMARK.Value, A#$.REM, %This,)",
            "F(Record.A B,Component.X,REMARK.Value,A#$.REM,%This)",
        ),
        ("1 /* a */ + <* <* b *> *> /+ c +/ rem d; &é", "(1 Add &é)"),
        ("#If #ToolsRel >= \"8.55\" && #ToolsRel < \"8.62\" #Then 1 #Else { #End-If", "1"),
        (
            "#If #ToolsRel < \"8.9\" || #ToolsRel <> \"8.61\" #Then #If #ToolsRel = \"8.61\" #Then 1 #End-If #Else 2 #End-If",
            "2",
        ),
        ("0.1234567890123456789012345678901234", "0.1234567890123456789012345678901234"),
    ] {
        let unit = sound(&format!("&x = {written}"));
        let StatementKind::Assign(_, value) = &unit.statements[0].kind else { panic!("{written}") };
        assert_eq!(shape(value), expected);
    }
}

const PROGRAM: &str = r#"import A:B; import A:C:*;
Declare Function F PeopleCode FUNCLIB_X.FIELD FieldFormula;
Declare Function G Library "k" Alias "g" (long Value As number, string Ref) Returns long As number;
Global array of array of string &g, &h,; ComponentLife array &c; Constant &K = -1;
Function H(&a As A:B, &b,) Returns array of number Doc "Help"; Return End-Function;
Function I SetNextPage; Exit(1); Error ("x"); Warning "y" End-Function;
Local number &n = 1;;
For &i = 1 To 9 Step 2; If &i > 1 Then Break Else Continue End-If End-For;
While True; Repeat &n = 1 Until &n = 1 End-While;
Evaluate &n When 1 When Not = 2; F() When-Other Exit End-Evaluate;
try throw &e catch A:B &e catch Exception &e; end-try"#;

const CLASS: &str = "class T extends A:B implements A:C
   method T(); method Add(&n As number, &sum As number out) Returns boolean;
   property number Total get set; property array of string Error readonly;
protected method Hook() abstract;
private instance number &a, &b; Constant &MAX = 10;
end-class;
Global string &g;
method T %Super = create A:B(); end-method;
get Total /+ Returns Number +/ Return &a end-get;
set Total &a = &NewValue; end-set;";

#[test]
fn every_part_of_a_script_lands_in_its_place() {
    let unit = sound(PROGRAM);
    let imports: Vec<_> = unit.imports.iter().map(|import| (&*import.path.name, import.whole_package)).collect();
    assert_eq!(imports, [("A:B", false), ("A:C", true)]);
    let libraries: Vec<_> = unit.declared.iter().map(|function| Some(&*function.library.as_ref()?.name)).collect();
    assert_eq!(libraries, [Some("FUNCLIB_X.FIELD.FieldFormula"), None]);
    assert_eq!((unit.functions[0].signature.parameters.len(), unit.functions[1].body.len()), (2, 4));
    let first_words: Vec<_> = unit.statements.iter().map(|statement| &PROGRAM[statement.at.clone()]).collect();
    assert_eq!(first_words, ["Global", "ComponentLife", "Constant", "Local", "For", "While", "Evaluate", "try"]);

    let unit = sound(CLASS);
    let class = unit.class.unwrap();
    assert_eq!((class.parents.len(), class.members.len(), unit.bodies.len(), unit.statements.len()), (2, 7, 3, 1));
    assert!(matches!(&class.members[1].1, Member::Method { signature, .. } if signature.parameters[1].out));
    assert!(matches!(&class.members[2].1, Member::Property(total) if total.get && total.set && !total.readonly));
    assert!(sound("interface I method M(); end-interface;").class.unwrap().is_interface);
}

#[test]
fn a_mistake_gives_one_error_with_its_place_and_next_step() {
    for (script, place, said) in [
        ("If &a Then F(); ElseIf &b Then G(); Else H(); End-If;", "ElseIf", "use `Evaluate`"),
        ("&a += 1;", "+=", "`&x = &x + …`"),
        ("&a++;", "++", "`&x = &x + 1`"),
        ("If &a == 1 Then End-If", "==", "compare with `=`"),
        ("If &a && &b Then End-If", "&&", "write `And`"),
        ("F(); // it's done\nG();", "// it's done", "/* … */"),
        ("-- note\n;", "-", "/* … */"),
        ("If &a Then F(); EndIf;", "EndIf", "write `End-If`"),
        ("While &a F(); End While;", "End While", "write `End-While`"),
        ("F();\nWhile &a\n If &b Then\n  G();\nEnd-While;", "If", "`If` on line 3 has no `End-If`"),
        ("If &a Then\n  If &b Then\n    G();\nEnd-If;", "If", "`If` on line 2 has no `End-If`"),
        ("Function F() G(); Function G() End-Function;", "Function", "before the `Function` on line 1"),
        ("&a = 1\n&b = 2;", "1", "`;` is missing"),
        ("If &a\n F();\nEnd-If;", "&a", "`Then` is missing"),
        ("If &a > Then F(); End-If;", "Then", "expected a value"),
        ("For &i = 1 &n; F(); End-For;", "&n", "expected `To`"),
        ("If &a Then Else Else End-If;", "Else", "must be the last"),
        ("F(); End-If;", "End-If", "belongs to no `If`"),
        ("Evaluate &a When 1, 2; F(); End-Evaluate;", ",", "a `When` of its own"),
        ("&a = “x”;", "“x”", "straight quotes"),
        ("&a\u{a0}= 1;", "\u{a0}", "U+00A0"),
        ("&a = 1;\u{a0}\n#If #ToolsRel > '8' #Then\n&b = 2;\n#End-If", "\u{a0}", "U+00A0"),
        ("If &a Then &a = \"x;\nEnd-If;", "\"x;\nEnd-If;", "never closed"),
        ("<* <* *> F();", "<* <* *> F();", "end it with `*>`"),
        ("Rem note", "Rem note", "end it with `;`"),
        ("&a = 7 % 2;", "%", "Mod(a, b)"),
        ("&a = 1e5;", "1e5", "no exponent"),
        ("&a = 1.2345678901234567890123456789012345;", "1.2345678901234567890123456789012345", "35 significant"),
        ("string &a;", "string", "write `Local`"),
        ("Global number &a = 1;", "=", "a statement of its own"),
        ("Constant &a = 1 + 1;", "1 + 1", "use a variable"),
        ("F(1, 2;", ";", "`,` or `)`"),
        ("class A method M(); end-class; method M(&a As string) end-method;", "(", "does not repeat"),
        ("#If #ToolsRel > \"8\" #Then F();", "#If", "no `#End-If`"),
        ("#If True #Then F(); #End-If", "#If", "#ToolsRel >="),
    ] {
        let (_, diagnostics) = read(script);
        assert_eq!(diagnostics.iter().count(), 1, "{script}\n{diagnostics}");
        assert!(diagnostics.to_string().contains(said), "{diagnostics}");
        let span = diagnostics.iter().next().unwrap().span.as_ref().unwrap();
        assert_eq!(span.text(), place, "{diagnostics}");
    }
}

#[test]
fn several_mistakes_are_found_in_one_pass_up_to_a_limit() {
    let (unit, diagnostics) = read("&a = ;\nIf &b Then\n F(;\nEnd-If;\n&c = 1 2;\nG();");
    assert_eq!(diagnostics.iter().map(|error| error.span.as_ref().unwrap().line()).collect::<Vec<_>>(), [1, 3, 5]);
    assert_eq!(unit.statements.len(), 3);
    assert_eq!(read(&"&a = ;".repeat(20_000)).1.count(Severity::Error), 50);
}

#[test]
fn depth_is_bounded_and_length_is_not() {
    let small_stack = std::thread::Builder::new().stack_size(2 << 20);
    let checks = small_stack.spawn(|| {
        for (start, before, middle, after) in [
            ("&x = ", "(", "1", ")"),
            ("&x = ", "F(", "1", ")"),
            ("&x = ", "- ", "1", ""),
            ("&x = ", "Not ", "1", ""),
            ("&x = ", "@", "&a", ""),
            ("&x = ", "", "&a", ".b"),
            ("&x = ", "", "&a", "[1]"),
            ("&x = ", "", "1", " = 1"),
            ("", "If &a Then ", "F()", " End-If"),
            ("", "try ", "F()", " end-try"),
        ] {
            let script = |depth| format!("{start}{}{middle}{}", before.repeat(depth), after.repeat(depth));
            sound(&script(190));
            let (_, diagnostics) = read(&script(20_000));
            assert!(
                diagnostics.iter().count() == 1 && diagnostics.to_string().contains("200 levels"),
                "{before}{after}"
            );
        }
        // Neither the parentheses nor any one chain is too deep, but together they are.
        assert!(read(&format!("&x = {}&a{}", "(".repeat(20), ".b.c.d.e.f.g.h.i.j.k.l)".repeat(20))).1.has_errors());
        for link in [" | &a.b", " + 1 * 2", " And &a = 1", " Or Not &a"] {
            sound(&format!("&x = 1{}", link.repeat(20_000)));
        }
    });
    checks.unwrap().join().unwrap();
}

const PIECES: &str = "If ¦Then ¦Else ¦ElseIf ¦End-If ¦For ¦To ¦End-For ¦Repeat ¦Until ¦Evaluate ¦When ¦When-Other ¦try ¦catch \
    ¦Function ¦End-Function ¦Declare ¦class ¦end-class ¦method ¦end-method ¦get ¦property ¦Local ¦array ¦of ¦As ¦create ¦Not \
    ¦import ¦Rem¦End¦a¦&é¦%¦&¦1¦.¦,¦:¦;¦;¦(¦)¦[¦]¦=¦-¦*¦/¦+¦<¦>¦|¦@¦\"¦'¦“¦’¦\u{a0}¦🙂¦ ¦\n¦#If ¦#ToolsRel¦#Then ¦#Else ¦#End-If ";

fn pieces() -> impl Strategy<Value = String> {
    let piece = prop::sample::select(PIECES.split('¦').collect::<Vec<_>>());
    prop::collection::vec(piece, 0..16).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_is_read_or_told_where_it_is_wrong(
        base in prop::sample::select(vec!["", PROGRAM, CLASS]), at in 0..700_usize, cut in 0..30_usize, inserted in pieces(),
    ) {
        let script = format!("{}{inserted}{}", &base[..at.min(base.len())], &base[(at + cut).min(base.len())..]);
        let (unit, diagnostics) = read(&script);
        prop_assert!(unit.statements.iter().all(|statement| script.get(statement.at.clone()).is_some()));
        prop_assert!(diagnostics.iter().all(|error| error.span.is_some() && error.help.is_some()));
    }
}
