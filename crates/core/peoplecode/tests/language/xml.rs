use proptest::prelude::*;

use crate::expressions::{give, quoted, refuse, seeded};
use crate::{Bench, check, fails};

const SETUP: &str = r#"Local XmlDoc &d = CreateXmlDoc('<pay xmlns="urn:pay" xmlns:b="urn:bank">
      <row id="1" kind="or"><or>10.50</or></row>
      <row id="2">note<b:iban>DE<![CDATA[<1>]]></b:iban></row>
      <!--end-->
    </pay>'); Local XmlNode &r = &d.DocumentElement; Local XmlNode &n = &r.GetChildNode(2);"#;

#[test]
fn nodes_are_found_and_read() {
    give(
        SETUP,
        &[
            ("&r.NodeName | &r.ChildNodeCount | &r.NamespaceURI | &r.NodeValue | &n.NodeValue", "pay3urn:paynote"),
            ("&r.FindNode('row/or').NodeValue | &n.FindNode('/pay//b:iban').NodeValue", "10.50DE<1>"),
            ("&r.FindNode('row[@kind = \"or\" and or * 2 > 20 or false()]/attribute::id').NodeValue", "1"),
            (
                "&r.FindNodes('child::row | */*').Len | &d.GetElementsByTagName('*').Len | &n.GetElementsByTagName('b:iban').Len",
                "451",
            ),
            ("&r.FindNode('nothing').IsNull | &r.GetChildNode(4).IsNull | &r.IsNull | &d.IsNull", "TrueTrueFalseFalse"),
            ("&n.GetChildNode(2).Prefix | &n.GetChildNode(2).LocalName | &n.GetChildNode(1).NodeName", "biban#text"),
            (
                "&n.GetAttributeValue('id') | &n.GetAttributeValue('x') | &n.GetAttributeName(1) | &n.GetAttributeValue(1) | &r.AttributesCount",
                "2id20",
            ),
            (
                "&n.NextSibling.NodeType = %CommentNode And &n.PreviousSibling = &r.GetChildNode(1) And &n.ParentNode = &r",
                "True",
            ),
        ],
    );
}

#[test]
fn documents_are_built_and_changed() {
    let setup = "&d = CreateXmlDoc(''); &r = &d.CreateDocumentElement('r'); &a = &r.AddElement('a');";
    for (statements, expected) in [
        ("&a.AddText('<b>&'); &a.AddAttribute('q', '\"<')", r#"<r><a q="&quot;&lt;">&lt;b&gt;&amp;</a></r>"#),
        ("&a.NodeValue = 1.50; &r.NodeValue = 'x'; &r.NodeValue = 'y'; &a.NodeName = 'b'", "<r>y<b>1.5</b></r>"),
        (
            "&r.InsertElement('z', 1); &r.AddComment('c'); &r.AddProcessInstruction('p', 'q'); &a.AddCDataSection('<')",
            "<r><z/><a><![CDATA[<]]></a><!--c--><?p q?></r>",
        ),
        (
            "&r.AddElementNS('urn:x', 'x:b').AddAttributeNS('urn:x', 'x:c', 1)",
            r#"<r><a/><x:b xmlns:x="urn:x" x:c="1"/></r>"#,
        ),
        ("&a.CopyNode(&r); &r.AddNode(CreateXmlDoc('<o>1</o>').DocumentElement)", "<r><a><r><a/></r></a><o>1</o></r>"),
        ("&r.AddElement('b').AddNode(&r.RemoveChildNode(1))", "<r><b><a/></b></r>"),
        ("&r.RemoveAllChildNode()", "<r/>"),
        ("&d.ParseXmlString('<n/>')", "<n/>"),
    ] {
        check(&format!("{setup} {statements}; Say(&d.DocumentElement.GenXmlString());"), expected);
    }
    check(&format!("{setup} Say(&d.GenXmlString());"), r#"<?xml version="1.0"?><r><a/></r>"#);
    check(&format!("{setup} Say(Find(Char(10) | '  <a/>', &d.GenFormattedXmlString()) > 0);"), "True");
}

#[test]
fn misuse_is_refused() {
    refuse(
        SETUP,
        &[
            ("&d.ParseXmlString('<a><b></a>')", "expected </b>, found </a> (XML, line 1"),
            ("&x = &r.FindNode('amount').NodeValue", "nothing was found"),
            ("&d.ParseXmlString('<a/>'); &x = &n.NodeName", "its document has been replaced"),
            ("&r.AddElement('a><b')", "is not an XML name"),
            ("&r.AddText(Char(1))", "U+0001"),
            ("&r.FindNode('row[')", "is not a path"),
            ("&r.RemoveChildNode(4)", "past the last of the node's 3 children"),
            ("&r.InsertElement('a', 5)", "past the last"),
            ("&d.CreateDocumentElement('second')", "(XML)"),
            ("&d.ParseXmlFromURL('https://example.com/a.xml')", "only from files"),
        ],
    );
}

#[test]
fn a_loop_over_many_children_is_linear_and_sees_changes() {
    let script = "&r = CreateXmlDoc('<r>' | Rept('<a>1</a> ', 30000) | '</r>').DocumentElement; &sum = 0;
        For &i = 1 To &r.ChildNodeCount
           &sum = &sum + Value(&r.GetChildNode(&i).NodeValue); &r.GetChildNode(&i).NodeValue = 2;
        End-For;
        &r.AddElement('b'); Say(&sum | ' ' | &r.ChildNodeCount);";
    check(script, "30000 30001");
}

#[test]
fn a_stylesheet_transforms_text_and_logs_its_messages() {
    let script = |body: &str| {
        format!(
            r#"Say(TransformEx('<r><p>1</p><p>2</p></r>', '<x:stylesheet version="1.0" xmlns:x="http://www.w3.org/1999/XSL/Transform">
               <x:output method="text"/><x:template match="/">{body}</x:template></x:stylesheet>'));"#
        )
    };
    check(&script(r#"<x:message>adding</x:message><x:value-of select="sum(//p)"/>"#), "adding | 3");
    fails(&script("<x:value-of/>"), "(stylesheet, line 2");
    fails(&script(r#"<x:message terminate="yes">no rows</x:message>"#), "no rows");
}

const GLOBALS: &str = "Global XmlDoc &d, &empty; Global XmlNode &b, &id, &text, &miss, &gone;";

#[test]
fn globals_are_restored_in_their_places_and_undone_with_a_savepoint() {
    let mut bench = Bench::new(&[]);
    let made = r#"&empty = CreateXmlDoc(''); &d = CreateXmlDoc('<r><x/><a/></r>'); &r = &d.DocumentElement;
        &r.AddText('1'); &r.AddText('2'); &b = &r.AddElement('b'); &b.AddAttribute('id', 7); &id = &b.FindNode('@id');
        &text = &b.AddText('t'); &miss = &r.FindNode('z'); &gone = &r.RemoveChildNode(1);"#;
    assert_eq!(bench.run(&format!("{GLOBALS} {made}")), "");
    bench.restart();
    assert_eq!(bench.run(&format!("{GLOBALS} Say(&empty.IsNull And &miss.IsNull);")), "True");
    assert!(bench.run(&format!("{GLOBALS} Say(&gone.NodeName);")).contains("had no place in its document"));
    let changed = "&id.NodeValue = &id.NodeValue | 8; &text.NodeValue = 'u'; &b.AddElement('c');
        Say(&d.DocumentElement.GenXmlString()); &d.ParseXmlString('<other/>');";
    for _ in 0..2 {
        let savepoint = bench.session.savepoint();
        assert_eq!(bench.run(&format!("{GLOBALS} {changed}")), r#"<r><a/>12<b id="78">u<c/></b></r>"#);
        bench.session.undo(savepoint);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn text_stays_text(text in "([a<>&\"' \t\r\né]|]]>|<!--){0,8}") {
        let script = format!(
            "&s = {}; &r = CreateXmlDoc('<r/>').DocumentElement; &r.AddAttribute('a', &s); &r.AddElement('t').NodeValue = &s;
             &r = CreateXmlDoc(&r.GenXmlString()).DocumentElement;
             Say(&r.GetAttributeValue('a') = &s And &r.FindNode('t').NodeValue = &s And &r.ChildNodeCount = 1);",
            quoted(&text)
        );
        check(&script, "True");
    }

    #[test]
    fn any_path_is_followed_or_refused(path in "(row|or|b:|é|[\\[\\]()/@*.:'\" |=1-]){0,8}") {
        let output = crate::output(&format!("{SETUP} Say(&r.FindNodes({}).Len);", quoted(&path)));
        prop_assert!(output.parse::<usize>().is_ok() || output.contains("is not a path") || output.contains("(XML"), "{}", output);
    }
}
