//! What holds for every document.

use backshift_documents::xml::{Document, NodeId, NodeKind};
use backshift_documents::xpath::XPath;
use proptest::prelude::*;
use proptest::sample::select;

use crate::{run, seeded};

const NAMES: &[&str] = &["a", "b", "p:a", "q:b"];
const NAMESPACES: &[Option<&str>] = &[None, Some(""), Some("u"), Some("v")];
const TEXTS: &[&str] = &["", " ", "x", "]]", "]]>", "<&\"'>", "\r\n\t", "é🙂", "--", "?>", "u"];
const AXES: &[&str] = &[
    "child",
    "attribute",
    "self",
    "parent",
    "descendant",
    "descendant-or-self",
    "ancestor",
    "ancestor-or-self",
    "following-sibling",
    "preceding-sibling",
    "following",
    "preceding",
];
/// Each predicate, and one that means the same but has to be tried on every node.
const PREDICATES: &[(&str, &str)] = &[
    ("", ""),
    ("", ""),
    ("[*]", "[*]"),
    ("[1]", "[position() + 0 = 1]"),
    ("[2]", "[position() + 0 = 2]"),
    ("[last()]", "[position() + 0 = last()]"),
    ("[position() < 2.5]", "[position() + 0 < 2.5]"),
    ("[1 < position()][node()][1]", "[position() + 0 > 1][node()][position() + 0 = 1]"),
];

/// Made by edits, of which some are refused.
fn documents() -> impl Strategy<Value = Document> {
    let edit = (0..12, any::<usize>(), any::<usize>(), select(NAMES), select(NAMESPACES), select(TEXTS));
    prop::collection::vec(edit, 0..40).prop_map(|edits| {
        let mut document = Document::parse("<a xmlns:p='u' xmlns:q='w'><b/><a><b/></a></a>").unwrap();
        let top = document.document_element().unwrap();
        for (kind, first, second, name, namespace, text) in edits {
            let nodes: Vec<_> = document.descendants(document.root()).collect();
            let (target, other) = (nodes[first % nodes.len()], nodes[second % nodes.len()]);
            // No markup can keep a carriage return in a comment.
            let text = if kind == 5 || document.kind(target) == NodeKind::Comment { text.trim_start() } else { text };
            let d = &mut document;
            let placed = match kind {
                0..=2 => d.create_element(name, namespace),
                3 => d.create_text(text),
                4 => d.create_cdata(text),
                5 => d.create_comment(text),
                6 => d.copy(other),
                7 if other != top => Ok(other),
                8 => d.set_attribute_in(target, name, namespace.unwrap_or(""), text),
                9 => d.set_attribute(target, "xmlns", namespace.unwrap_or("")),
                _ => {
                    _ = if kind == 10 { d.rename(target, name, namespace) } else { d.set_text(target, text) };
                    continue;
                }
            };
            _ = placed.and_then(|node| d.insert(target, node, d.first_child(target).filter(|_| second % 2 == 0)));
        }
        document
    })
}

fn select_nodes(path: &str, document: &Document, context: NodeId) -> Vec<NodeId> {
    XPath::compile(path, &[]).unwrap().nodes(document, context).unwrap()
}

/// Every node's kind, depth, expanded name and value.
fn outline(document: &Document) -> Vec<String> {
    let value = XPath::compile(".", &[]).unwrap();
    let describe = |node| {
        let kind = Some(document.kind(node)).filter(|kind| !kind.is_text()).unwrap_or(NodeKind::Text);
        let name = document.name(node).map(|name| (name.local(), name.namespace()));
        format!("{kind:?} {} {name:?} {:?}", document.ancestors_and_self(node).count(), value.string(document, node))
    };
    select_nodes("//node() | //@*", document, document.root()).into_iter().map(describe).collect()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn writing_and_copying_lose_nothing(document in documents()) {
        let text = document.to_xml().unwrap();
        prop_assert_eq!(outline(&Document::parse(&text).unwrap()), outline(&document), "{}", text);
        for body in ["<xsl:copy-of select='.'/>", "<xsl:copy><xsl:apply-templates select='@* | node()'/></xsl:copy>"] {
            let copied = run(&format!("<xsl:template match='@* | node()'>{body}</xsl:template>"), &text).unwrap();
            prop_assert_eq!(outline(&Document::parse(&copied).unwrap()), outline(&document), "{}", copied);
        }
    }

    #[test]
    fn a_path_selects_what_its_steps_do_one_by_one(
        document in documents(),
        steps in prop::collection::vec((select(AXES), select(&["*", "node()", "node()", "b"][..]), select(PREDICATES)), 1..4),
    ) {
        let all = select_nodes("/ | //node() | //@*", &document, document.root());
        let path: Vec<_> = steps.iter().map(|(axis, test, predicate)| format!("{axis}::{test}{}", predicate.0)).collect();
        let path = XPath::compile(&path.join("/"), &[]).unwrap();
        for &context in all.iter().take(6) {
            let expected = steps.iter().fold(vec![context], |from, (axis, test, predicate)| {
                let step = format!("{axis}::{test}{}", predicate.1);
                let reached: Vec<_> = from.iter().flat_map(|&node| select_nodes(&step, &document, node)).collect();
                all.iter().copied().filter(|node| reached.contains(node)).collect()
            });
            prop_assert_eq!(path.first(&document, context).unwrap(), expected.first().copied());
            prop_assert_eq!(path.boolean(&document, context).unwrap(), !expected.is_empty());
            prop_assert_eq!(path.nodes(&document, context).unwrap(), expected);
        }
    }

    #[test]
    fn sums_are_exact_to_the_cent(cents in prop::collection::vec(-99_999_999_999i64..99_999_999_999, 0..50)) {
        let amount = |cents: i64| format!("{}{}.{:02}", if cents < 0 { "-" } else { "" }, cents.abs() / 100, cents.abs() % 100);
        let source: String = cents.iter().map(|&cents| format!("<b>{}</b>", amount(cents))).collect();
        let total = run(&crate::value_of("format-number(sum(//b), '0.00')"), &format!("<a>{source}</a>"));
        prop_assert_eq!(total.unwrap(), amount(cents.iter().sum()));
    }
}
