//! No text makes a parser or a transform panic, every error has a place, and all XML that is written is well-formed.

use backshift_documents::Error;
use backshift_documents::xml::Document;
use backshift_documents::xpath::XPath;
use backshift_documents::xslt::Options;
use proptest::prelude::*;

use crate::{at_root, markup, seeded, transform, value_of};

const SOURCE: &str = "<a xmlns:p='u' b='1'>é<p:b xmlns='v' p:b='2'><a/></p:b><!--c--><?d e?><b>-2.5</b></a>";
const XML: &str =
    "<a>¦</a>¦<a ¦<b/>¦p:b¦xmlns:p¦b¦='u'¦=¦'¦\"¦>¦/>¦ ¦\r¦é🙂¦&¦&e;¦&#¦x41;¦<!--¦-->¦<![CDATA[¦]]>¦<?¦?>¦xml¦\u{FFFF}";
const DTD: &str = "<!ENTITY e ¦<!ENTITY % e ¦<!ATTLIST a b ¦<!ELEMENT ¦'x'>¦'&e;'>¦'<a>'>¦'&#37;e;'>¦%e;¦SYSTEM ¦'s' ¦NDATA n>\
    ¦ID ¦(é)¦#IMPLIED¦>¦]¦'¦é";
const XPATH: &str = "a¦p:b¦p:*¦*¦/¦/¦//¦.¦..¦@¦[¦]¦[1]¦(¦)¦|¦,¦$v¦1¦.5¦-¦ div ¦ or ¦=¦&lt;¦'é'¦'¦::¦namespace::¦preceding::\
    ¦node()¦text()¦last()¦id(¦key('k',¦é¦ ¦:";
const FUNCTIONS: &str = "substring¦substring-after¦translate¦format-number¦lang¦round¦sum¦id¦name¦document¦key¦generate-id\
    ¦system-property¦element-available¦exsl:node-set¦str:align¦str:split¦set:trailing¦math:lowest";
const VALUES: &str =
    "''¦'é🙂x'¦'k'¦'#,##0.0;(#)'¦'0%'¦',.'¦0¦2¦-1.5¦1 div 0¦0 div 0¦99999999999999999999¦/¦//@*¦//namespace::*¦$v";
const ELEMENTS: &str = "a¦p:a xmlns:p='w'¦a xmlns='w' b='{.}'¦xsl:copy¦xsl:copy¦xsl:comment¦xsl:message¦xsl:variable name='w'\
    ¦xsl:for-each select='//node()|//@*|//namespace::*'¦xsl:element name='{name()}' namespace='{.}'¦xsl:if test='$v'\
    ¦xsl:attribute name='p:b' namespace='x'¦xsl:attribute name='{name()}' namespace=''¦xsl:processing-instruction name='p'\
    ¦xsl:choose¦xsl:fallback¦xsl:new xsl:version='2'";
const LEAVES: &str = "-¦?>¦ ¦<xsl:copy-of select='.'/>¦<xsl:copy-of select='//namespace::*'/>¦<xsl:copy-of select='$v|/'/>\
    ¦<xsl:copy-of select='$v'/>¦<xsl:number level='any' format='{.}'/>¦<xsl:number level='multiple' count='node()|@*'/>\
    ¦<xsl:apply-templates/>¦<xsl:apply-imports/>¦<xsl:sort/>¦<xsl:text/>¦<xsl:value-of select='..'/>";

fn one_of(pieces: &'static str) -> impl Strategy<Value = &'static str> {
    prop::sample::select(pieces.split('¦').collect::<Vec<_>>())
}

fn text(pieces: &'static str, longest: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(one_of(pieces), 0..longest).prop_map(|pieces| pieces.concat())
}

fn bodies() -> impl Strategy<Value = String> {
    text(LEAVES, 2).prop_recursive(4, 12, 3, |inner| {
        (one_of(ELEMENTS), prop::collection::vec(inner, 0..3))
            .prop_map(|(tag, inner)| format!("<{tag}>{}</{}>", inner.concat(), tag.split(' ').next().unwrap()))
    })
}

fn assert_sound(written: Result<String, Error>) {
    match written {
        Ok(text) => assert_eq!(Document::parse(&format!("<all>{text}</all>")).err(), None, "{text}"),
        Err(error) => assert!(error.position().is_some(), "{error}"),
    }
}

fn assert_runs(declarations: &str) {
    let shared = "<xsl:key name='k' match='*' use='.'/><xsl:variable name='v'><b xmlns:p='y'/>1</xsl:variable>";
    assert_sound(transform(&format!("{shared}{declarations}"), SOURCE, &Options::default()).and_then(markup));
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn documents(prolog in text(XML, 2), dtd in text(DTD, 5), content in text(XML, 6), noise in any::<[u8; 3]>()) {
        for text in [format!("{prolog}<a>{content}</a>"), format!("<!DOCTYPE a [{dtd}]><a b='&e;'>{content}</a>")] {
            let written = |document: Document| document.node_to_xml(document.root());
            assert_sound(Document::parse(&text).and_then(written));
            assert_sound(Document::parse_bytes(&[&noise[..text.len() % 3], text.as_bytes(), &noise].concat()).and_then(written));
        }
    }

    #[test]
    fn expressions_and_patterns(text in text(XPATH, 7)) {
        let source = Document::parse(SOURCE).unwrap();
        match XPath::compile(&text, &[("p", "u")]) {
            Ok(path) => prop_assert!(path.evaluate(&source, source.root()).is_ok()),
            Err(error) => prop_assert!(text.is_char_boundary(error.position().unwrap().offset)),
        }
        assert_runs(&format!("<xsl:template xmlns:p='u' match=\"{text}\"><a b=\"{{{text}}}\"/></xsl:template>"));
    }

    #[test]
    fn functions(function in one_of(FUNCTIONS), arguments in prop::collection::vec(one_of(VALUES), 1..4)) {
        assert_runs(&value_of(&format!("{function}({})", arguments.join(", "))));
    }

    #[test]
    fn stylesheets(body in bodies()) {
        assert_runs(&at_root(&format!("<o>{body}</o>")));
    }
}
