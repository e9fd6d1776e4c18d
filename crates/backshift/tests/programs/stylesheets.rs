//! What a stylesheet can reach, and where its mistakes are reported.

use backshift::{Backshift, Error};
use backshift_testbed::{TestDb, each_database};

use crate::case::said;
use crate::common::{Project, assert_mentions};
use crate::transforms::{AS_TEXT, XSL, on, output, stylesheet};

const FROM_FILE: &str = "program: T\ntype: transform\nsections: {MAIN: [{step: S, xslt: {file: xsl/main.xsl}}]}";

fn project(db: &TestDb, main: &str) -> Project {
    let project = Project::new(db, FROM_FILE);
    project.write("xsl/main.xsl", main);
    project
}

#[track_caller]
fn assert_refused(project: &Project, clues: &[&str]) {
    for outcome in [project.engine().check().map(drop), project.engine().deploy().map(drop)] {
        let Err(Error::Invalid(found)) = outcome else { panic!("{outcome:?}") };
        assert_mentions(&found.to_string(), clues);
    }
}

#[test]
fn modules_and_documents_are_deployed_with_the_program() {
    each_database(|db| {
        let top = format!(r#"<xsl:import href="../lib/base.xsl"/>{AS_TEXT}"#);
        let project = project(db, &stylesheet(&top, r#"<xsl:call-template name="look-up"/>"#));
        project.write("lib/base.xsl", format!(r#"{XSL}<xsl:include href="deep/names.xsl"/></xsl:stylesheet>"#));
        let body = r#"<xsl:value-of select="concat(document('codes.xml')/c, document(string(n))/c)"/>"#;
        project.write(
            "lib/deep/names.xsl",
            format!(r#"{XSL}<xsl:template name="look-up">{body}</xsl:template></xsl:stylesheet>"#),
        );
        project.write("lib/deep/codes.xml", "<c>EUR</c>");
        project.write("lib/deep/private.xml", "<c>hidden</c>");
        project.deploy();
        for engine in [project.engine(), Backshift::without_project().database(db.url())] {
            assert_eq!(output(&engine.run("T", &on("<n>codes.xml</n>")).unwrap()), "EUREUR");
            for (href, clue) in
                [("private.xml", "not deployed"), ("../../../x.xml", "not in the project"), ("file:x.xml", "no URL")]
            {
                let error = engine.run("T", &on(&format!("<n>{href}</n>"))).unwrap().error.unwrap();
                assert_mentions(&error.to_string(), &[clue, "lib/deep/names.xsl:1"]);
            }
        }
    });
}

#[test]
fn check_refuses_files_that_cannot_be_deployed() {
    each_database(|db| {
        for (top, clue) in [
            (r#"<xsl:include href="gone.xsl"/>"#, "cannot read xsl/gone.xsl"),
            (r#"<xsl:import href="../../up.xsl"/>"#, "not in the project"),
            (r#"<xsl:variable name="v" select="document('file:codes.xml')"/>"#, "no URL"),
            (r#"<xsl:template name="t"><a b="{document ( 'gone.xml' )}"/></xsl:template>"#, "cannot read xsl/gone.xml"),
            (r#"<xsl:include href="main.xsl"/>"#, "itself"),
        ] {
            assert_refused(&project(db, &stylesheet(&format!("\n\n{top}\n"), "")), &[clue, "xsl/main.xsl:3"]);
        }
    });
}

/// The same stylesheet in the definition, in a file and in an included file, with the place of `line` in each.
fn in_each_place(line: &str, test: impl Fn(&Project, &str)) {
    let text = stylesheet("", &format!("\n\n{line}\n"));
    each_database(|db| {
        let indented = text.replace('\n', "\n        ");
        let inline = format!(
            "program: T\ntype: transform\nsections:\n  MAIN:\n    - step: S\n      xslt: |\n        {indented}"
        );
        test(&Project::new(db, &inline), "main.yaml:9");
        test(&project(db, &text), "xsl/main.xsl:3");
        let including = project(db, &format!(r#"{XSL}<xsl:include href="part.xsl"/></xsl:stylesheet>"#));
        including.write("xsl/part.xsl", &text);
        test(&including, "xsl/part.xsl:3");
    });
}

#[test]
fn a_mistake_is_reported_at_its_line() {
    for line in [r#"<xsl:value-of select="1 +"/>"#, "<a></b>", r#"<xsl:call-template name="gone"/>"#] {
        in_each_place(line, |project, place| assert_refused(project, &[place]));
    }
}

#[test]
fn a_failure_is_reported_at_its_line() {
    in_each_place(r#"<xsl:message terminate="yes">no rate</xsl:message>"#, |project, place| {
        project.deploy();
        assert_mentions(&project.run("T", &on("<n/>")).error.unwrap().to_string(), &["no rate", place, "T.MAIN.S"]);
    });
}

#[test]
fn parameters_come_from_fields_and_messages_go_to_the_log() {
    each_database(|db| {
        let names = ["rate", "NTH", "flag", "unset", "other", "pin"];
        let top = names.map(|name| format!(r#"<xsl:param name="{name}" select="'default'"/>"#)).concat() + AS_TEXT;
        let body = r#"<xsl:message>pin <xsl:value-of select="$pin"/></xsl:message>
            <xsl:value-of select="concat($rate, ' ', n/a[$NTH], ' ', not($flag), ' ', $unset, ' ', $other)"/>"#;
        let project = project(db, &stylesheet(&top, body));
        let fields = "params: {RATE: 'number(5,2)', PIN: {type: text, sensitive: true}}
state: {NTH: {type: integer, default: 2}, FLAG: {type: boolean, default: false}, UNSET: text}\nsections:";
        project.edit("main.yaml", "sections:", fields);
        project.deploy();
        let report = project.run("T", &on("<n><a>x</a><a>y</a></n>").param("RATE", "0.1").param("PIN", "4711"));
        assert_eq!(output(&report), "0.10 y true default default");
        assert_eq!(said(&project, report.run), ["pin ***"]);
    });
}
