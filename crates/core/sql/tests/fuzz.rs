//! No text makes the splitter, the meta-SQL parser or the rewriter panic.

use backshift_definitions::{Source, Text};
use backshift_sql::meta::{Expansion, Place, Scope, Template};
use backshift_sql::{Dialect, exact, script};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const DIALECTS: [Dialect; 2] = [Dialect::Sqlite, Dialect::Postgres];
const LEXICAL: &str =
    "CREATE ¦TRIGGER ¦TABLE ¦BEGIN ¦END¦INTO ¦a¦é🙂¦ ¦\n¦;¦.¦,¦(¦)¦[¦]¦'¦\"¦`¦E'¦\\¦$¦$é$¦$1¦--¦/*¦*/¦%";
const META: &str = "%Bind(¦%Select(¦%Execute(¦%Cast(¦%Like(¦%Round(¦%InsertSelect(¦%Join(¦%List(¦%SQL(¦%P(¦%Test(¦%Table(\
    ¦%ExecuteEdits(¦%ClearCursor(¦%CurrentDateOut¦%Comma¦%Abs(¦DISTINCT¦Date¦NOQUOTES¦é¦1¦{0}¦'x'¦\"y\"¦,¦,¦)¦)¦)¦/¦;¦ ¦=¦$";
const OPERANDS: &str = "a¦1¦- 1.5¦$1¦$9¦'x'¦sum(a)¦sum()¦round(a, 900)¦coalesce()¦1e99¦0.12345678901234567890¦(SELECT * FROM t)\
    ¦(SELECT a + 1 AS b)¦CAST(a AS numeric(99,9))¦CASE WHEN a THEN 1.5 END¦backshift_fit(a, 101)";

fn one_of(pieces: &'static str) -> impl Strategy<Value = &'static str> {
    prop::sample::select(pieces.split('¦').collect::<Vec<_>>())
}

fn text(pieces: &'static str) -> impl Strategy<Value = String> {
    prop::collection::vec(one_of(pieces), 0..12).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn statements_are_apart_and_in_order(sql in text(LEXICAL)) {
        for dialect in DIALECTS {
            let ranges = script::split(&sql, dialect);
            prop_assert!(ranges.windows(2).all(|pair| pair[0].end < pair[1].start));
            for statement in ranges.into_iter().map(|range| &sql[range]) {
                prop_assert!(!statement.trim().is_empty());
                _ = (script::verb(statement, dialect), script::target(statement, dialect));
                prop_assert!(script::column_definition(statement, "a").is_none_or(|range| statement.get(range).is_some()));
            }
        }
    }

    #[test]
    fn meta_sql_expands_or_says_where_it_is_wrong(sql in prop_oneof![4 => text(META), 1 => text(LEXICAL)]) {
        let (text, scope) = (Text::of(&Source::new("a.sql", sql)), Scope { open: true, ..Scope::default() });
        let place = Place { program: "P".into(), section: "MAIN".into(), step: "S".into() };
        for dialect in DIALECTS {
            let expand = |template: &Template| template.expand(Expansion { dialect, scope: &scope, place: Some(&place), runtime: None });
            let errors = match Template::parse_script(&text, dialect) {
                Ok(templates) => templates.iter().filter_map(|template| expand(template).err()).collect(),
                Err(error) => vec![error.into()],
            };
            prop_assert!(errors.iter().all(|error| error.to_string().contains("a.sql")));
        }
    }

    #[test]
    fn a_rewritten_statement_is_still_one(terms in prop::collection::vec((one_of(OPERANDS), one_of("+¦-¦*¦/¦%¦||¦->>¦=¦,")), 1..5)) {
        let terms: String = terms.iter().map(|(operand, operator)| format!("{operand} {operator} ")).collect();
        let rewritten = exact::rewrite(&format!("SELECT {terms} 1 FROM t"), &[None], &mut |_| None).unwrap();
        prop_assert!(backshift_sql::Parsed::new(&rewritten, Dialect::Sqlite).is_ok(), "{}", rewritten);
    }
}
