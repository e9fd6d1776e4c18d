use crate::Bench;

const SHAPES: &[(&str, &str)] = &[
    ("GEO:Named", "interface Named method Describe() Returns string; end-interface;"),
    (
        "GEO:Shape",
        r#"import GEO:Named;
        class Shape implements GEO:Named
           method Shape(&label As string);
           method Describe() Returns string;
           method Split(&whole As number out, &unchanged As number);
           property string Label readonly;
           property number Scale get set;
           property GEO:Shape Next;
        protected
           method Area() Returns number abstract;
        private
           method Unit() Returns string;
           instance number &factor;
           Constant &UNIT = "m2";
        end-class;
        method Shape &factor = 1; %This.Label = &label; end-method;
        method Describe Return %This.Label | " " | %This.Area() * &factor | %This.Unit(); end-method;
        method Split &whole = &whole / 2; &unchanged = 0; end-method;
        method Unit Return &UNIT; end-method;
        get Scale Return &factor; end-get;
        set Scale &factor = &NewValue; end-set;"#,
    ),
    (
        "GEO:Flat:Square",
        r#"import GEO:*;
        class Square extends Shape
           method Square(&length As number);
           method Describe() Returns string;
           method Unit() Returns string;
        protected
           method Area() Returns number;
        private
           instance number &side;
        end-class;
        method Square %Super = create GEO:Shape("square"); &side = &length; end-method;
        method Describe Return "a " | %Super.Describe(); end-method;
        method Unit Return "own"; end-method;
        method Area Return &side * &side; end-method;"#,
    ),
    (
        "GEO:TooSmall",
        r#"class TooSmall extends Exception method TooSmall(&n As number); property number Size; end-class;
        method TooSmall %Super = CreateException(0, 0, "%1 is too small", &n); &Size = &n; end-method;"#,
    ),
    ("GEO:Base", "class Base method Base(); property number N; end-class; method Base &N = 7; end-method;"),
    ("GEO:Child", "class Child extends GEO:Base method Child(); end-class; method Child &N = &N + 1; end-method;"),
];

#[track_caller]
fn check(script: &str, expected: &str) {
    let said = Bench::new(SHAPES)
        .run(&format!("import GEO:*; import GEO:Flat:Square; Local Shape &s = create Square(3); {script}"));
    assert!(said.starts_with(expected), "{script}\n{said}");
}

#[test]
fn methods_are_virtual_unless_private() {
    check(
        "&s.Scale = 2; Local Named &n = &s; Say(&n.Describe() | &s.Scale | (&s As Square).Unit());",
        "a square 18m22own",
    );
    check("Say((create Child()).N | (&s As Base = Null));", "8True");
}

#[test]
fn a_when_may_be_followed_by_a_statement_in_parentheses() {
    check(
        r#"&two = 2; Evaluate 1 When 1 (&s As Shape).Scale = 2; When &two (create Child()).N = 1; End-Evaluate; Say(&s.Scale);"#,
        "2",
    );
}

#[test]
fn a_class_named_as_a_built_in_one_does_not_hide_it() {
    let class =
        "class XmlDoc method Empty() Returns XmlDoc; end-class; method Empty Return CreateXmlDoc(); end-method;";
    assert_eq!(Bench::new(&[("P:XmlDoc", class)]).run("import P:*; Say((create P:XmlDoc()).Empty().IsNull);"), "True");
}

#[test]
fn only_out_parameters_are_references() {
    check("&a = 8; &b = 8; &s.Split(&a, &b); Local any &same = &s; &same.Split(&a, &b); Say(&a | &b);", "28");
}

#[test]
fn a_subclass_of_exception_has_its_own_catch() {
    let catches =
        "catch TooSmall &small Say(&small.Size | &small.ToString(False)); catch Exception &e Say(\"other\"); end-try;";
    check(&format!("try throw create TooSmall(2); {catches} try Say(1 / 0); {catches}"), "22 is too small | other");
    check("throw create TooSmall(1);", "error: 1 is too small at script:1");
}

#[test]
fn classes_and_members_can_be_named_as_text() {
    let script = r#"&path = "GEO:Flat:Square"; &o = CreateObject(&path, 2); ObjectSetProperty(&o, "Scale", 5);
        Say(ObjectDoMethod(&o, "Describe") | ObjectGetProperty(&o, "Scale") | ObjectGetProperty(&o, "label"));"#;
    check(script, "a square 20m25square");
}

#[test]
fn misuse_is_refused_early_where_the_type_is_known_and_late_where_not() {
    for (misuse, error) in [
        (".Label = \"x\";", "the property `Label` of GEO:"),
        (".Area();", "`Area` is not public"),
        (".Split(1);", "`Split` takes 2 arguments, not 1"),
        (".Scal = 1;", "GEO:"),
    ] {
        check(&format!("Say(1); &s{misuse}"), &format!("error: {error}"));
        check(&format!("Say(1); Local any &a = &s; &a{misuse}"), &format!("1 | error: {error}"));
    }
    check("Local Base &b = &s;", "error: an object of the class GEO:Flat:Square cannot be stored");
    check("Say(&s.Next.Label);", "error: what stands before `.Label` is Null");
    check(
        "Say((create Shape(\"x\")).Describe());",
        "error: an object of the class GEO:Shape has no body for the method `Area`",
    );
}

#[test]
fn objects_in_globals_are_saved_with_their_cycles() {
    let (mut bench, declare) = (Bench::new(SHAPES), "import GEO:*; Global GEO:Shape &g;");
    bench.run(&format!("{declare} &g = create GEO:Flat:Square(2); &g.Next = &g; &g.Scale = 3;"));
    bench.restart();
    assert_eq!(bench.run(&format!("{declare} Say(&g.Next.Describe() | (&g.Next = &g));")), "a square 12m2True");
}

#[test]
fn wrong_classes_are_explained() {
    for (class, error) in [
        ("class B end-class;", "this must define the class `A`"),
        ("class A extends P:A end-class;", "descends from itself"),
        ("class A method M(); end-class;", "`M` has no body"),
        ("class A end-class; method M end-method;", "has not declared this body of `M`"),
        (
            "class A extends GEO:Shape method A(); end-class; method A end-method;",
            "`%Super = create GEO:Shape` takes 1 argument, not 0",
        ),
        (
            "class A extends GEO:Shape method Describe(&x As number) Returns string abstract; end-class;",
            "differs from the method",
        ),
    ] {
        let said = Bench::new(&[SHAPES, &[("P:A", class)]].concat()).run("Local P:A &a;");
        assert!(said.contains(error), "{class}\n{said}");
    }
}
