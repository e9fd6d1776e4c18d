use proptest::prelude::*;
use serde_json::Value;

use crate::expressions::{give, quoted, refuse, seeded};
use crate::{Bench, check};

const SETUP: &str = r#"Local JsonParser &p = CreateJsonParser();
    &p.Parse('{"pay": 1234567890123456789.10, "long": 0.12345678901234567890123456789012345, "no": null, "ok": true,
        "at": "2024-01-31T10:00:00+01:00", "list": [1e2, "\u00e9", {"a": []}]}');
    Local JsonObject &o = &p.GetRootObject(); Local JsonArray &a = &o.GetJsonArray('list');
    Local JsonBuilder &b = CreateJsonBuilder();"#;

#[test]
fn parsed_values_are_read_exactly() {
    give(
        SETUP,
        &[
            ("&o.GetNumber('pay') + 0.01 | ' ' | &o.GetString('pay')", "1234567890123456789.11 1234567890123456789.10"),
            ("&o.GetAsString('ok') | &a.GetAsString(2) | &a.GetAsString(3)", r#"Trueé{"a":[]}"#),
            ("&o.GetJsonNode('long').ToString()", "0.12345678901234567890123456789012345"),
            (
                "&o.GetString('no') | &o.GetNumber('no') | (&o.GetJsonObject('no') = Null) | &o.GetBoolean('ok')",
                "0TrueTrue",
            ),
            ("&o.GetDateTime('at') | ' ' | &o.GetDate('at')", "2024-01-31-09.00.00.000000 2024-01-31"),
            (
                "&o.IsExist('no') | &o.IsExist('NO') | &o.IsNullProperty('no') | &o.IsJsonArray('list')",
                "TrueFalseTrueTrue",
            ),
            ("&o.GetChildCount() | &o.GetPropertyNameAt(2) | &o.GetType('no') | &o.GetProperty('ok')", "6long7True"),
            ("&a.Length() | &a.GetInteger(1) | &a.GetElement(2) | &a.GetJsonObject(3).ToString()", r#"3100é{"a":[]}"#),
            ("&a = &o.GetProperty('list')", "True"),
            (
                "&p.Parse('[1]') | &p.GetRootObject().GetJsonArray('').ToString() | &p.GetRootNode().IsJsonArray()",
                "True[1]True",
            ),
            ("&p.Parse('{\"a\": 1,}') | ' ' | (Find('line 1', &p.GetParseError()) > 0)", "False True"),
            (
                "&p.Parse('{\"a\": 1, \"a\": 2}') | &p.GetParseError()",
                "False'a' names two properties of one JSON object",
            ),
            ("&p.Parse('\"\\ud800\"') | &p.Parse('') | &p.Parse('1 2')", "FalseFalseFalse"),
            ("&p.Parse(Rept('[', 128) | Rept(']', 128)) | &p.Parse(Rept('[', 5000) | Rept(']', 5000))", "TrueFalse"),
        ],
    );
}

#[test]
fn json_is_built_and_changed() {
    for (statements, shown, expected) in [
        (
            "Local date &d; &n = CreateJsonObject(); &n.AddProperty('a\"', '\",\"x\":1'); &n.AddProperty('n', 1);
             &n.AddProperty('d', &d); &n.AddProperty('t', %Datetime); &n.AddProperty('n', 0.10 * 3)",
            "&n",
            r#"{"a\"":"\",\"x\":1","n":0.3,"d":null,"t":"2026-01-31T09:30:00"}"#,
        ),
        (
            "&a.Remove(1); &a.Pop(); &a.AddNullElement(); &a.AddJsonObjectElement('k', CreateJsonObject())",
            "&a",
            r#"["é",null,{"k":{}}]"#,
        ),
        (
            "&n = CreateJsonObject(); &n.AddJsonArray('x', &a); &a.GetJsonNode(3).SetString(5)",
            "&n",
            r#"{"x":[1e2,"é","5"]}"#,
        ),
        (
            "If &b.StartArrayReturnsTrue('rows') Then &b.StartObject(''); &b.AddProperty('id', 1); &b.EndObject('');
             &b.AddElement(True); &b.EndArray('rows'); End-If; &b.AddNullProperty('more')",
            "&b",
            r#"{"rows":[{"id":1},true],"more":null}"#,
        ),
        ("&b.StartArray(''); &b.AddNullElement(); &b.EndArray()", "&b", "[null]"),
        (
            "&b.AddProperty('a', 1); &g = CreateJsonGenerator(); &g.SetRootNode(&b.GetRootNode()); &g.SetPrettyMode(True)",
            "&g",
            "{\n  \"a\": 1\n}",
        ),
    ] {
        check(&format!("{SETUP} {statements}; Say({shown}.ToString());"), expected);
    }
}

#[test]
fn misuse_is_refused() {
    refuse(
        SETUP,
        &[
            ("&o.GetString('nothing')", "is not a property"),
            ("&o.GetNumber('long')", "more than the 34 digits"),
            ("&o.GetInteger('pay')", "is not an integer"),
            ("&o.GetJsonObject('list')", "is not a JSON object"),
            ("&a.GetElement(4)", "past the last of 3"),
            ("&a.AddElement(CreateArray())", "has no form in JSON"),
            ("&a.AddElement(&a)", "cannot hold itself"),
            ("&a.GetJsonObject(3).GetJsonNode('a').SetJsonObject(&o)", "cannot hold itself"),
            ("For &i = 1 To 200 &n = CreateJsonArray(); &n.AddElement(&a); &a = &n; End-For", "more than 128 levels"),
            ("For &i = 1 To 200 &b.StartObject('a'); End-For", "more than 128 levels"),
            ("&p.Parse('{'); &p.GetRootObject()", "the parser holds no JSON"),
            ("&b.AddElement(1)", "not directly inside an array"),
            ("&b.StartObject('a'); &b.EndObject('b')", "is not the name of what was started last"),
            ("&b.AddProperty('a', 1); &b.AddProperty('a', 2)", "already"),
        ],
    );
}

const GLOBALS: &str = "Global JsonObject &o; Global JsonArray &a; Global JsonParser &p; Global JsonBuilder &b;
    Global JsonNode &n; Global JsonValue &v; Global JsonGenerator &g;";

#[test]
fn globals_are_restored_with_what_they_share_and_undone_with_a_savepoint() {
    let mut bench = Bench::new(&[]);
    let made = r#"&p = CreateJsonParser(); &p.Parse('{"a": [1.10, "2"], "n": 0}'); &o = &p.GetRootObject();
        &a = &o.GetJsonArray('a'); &n = &o.GetJsonNode('n'); &v = CreateJsonValue(); &v.SetDate(%Date);
        &b = CreateJsonBuilder(); &b.StartArray('rows'); &g = CreateJsonGenerator(); &g.SetRootNode(&a);"#;
    assert_eq!(bench.run(&format!("{GLOBALS} {made}")), "");
    bench.restart();
    let changed = "&a.AddElement(&v); &n.SetInteger(&n.GetInteger() + 1); &o.AddProperty('z', &v.ValueType);
        &b.AddElement(1); Say(&p.GetRootObject().ToString() | &b.ToString() | &g.ToString());";
    let expected = r#"{"a":[1.10,"2","2026-01-31"],"n":1,"z":8}{"rows":[1]}[1.10,"2","2026-01-31"]"#;
    assert_eq!(bench.run(GLOBALS), "");
    for _ in 0..2 {
        let savepoint = bench.session.savepoint();
        assert_eq!(bench.run(&format!("{GLOBALS} {changed}")), expected);
        bench.session.undo(savepoint);
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    const TEXT: &str = "[a\"'\\\\\n\u{1}é🙂]{0,4}";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        TEXT.prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 20, 4, |inner| {
        let members = prop::collection::vec((TEXT, inner.clone()), 0..4).prop_map(Value::from_iter);
        prop_oneof![prop::collection::vec(inner, 0..4).prop_map(Value::from), members]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_json_survives_reading_a_restart_and_writing(value in any_json()) {
        let mut bench = Bench::new(&[]);
        let script = format!("{GLOBALS} &p = CreateJsonParser(); Say(&p.Parse({}));", quoted(&format!("{value:#}")));
        prop_assert_eq!(bench.run(&script), "True");
        bench.restart();
        prop_assert_eq!(bench.run(&format!("{GLOBALS} Say(&p.GetRootNode().ToString());")), value.to_string());
    }
}
