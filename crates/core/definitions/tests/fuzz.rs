//! No text makes the loader panic, or report a place that it cannot show.

use backshift_definitions::{Conventions, Diagnostics, Fields, OneOrMany, Source, Text, expand_fields, parse};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::Deserialize;

#[derive(Deserialize)]
struct Sample {
    #[serde(default)]
    fields: Fields,
    #[serde(default)]
    sql: OneOrMany<Text>,
}

const PIECES: &str = "fields: ¦sql: ¦A: ¦type: ¦default: ¦char(2)¦number(3,1)¦é🙂¦x¦ ¦\n¦\n  ¦\n---\n¦\n...\n¦- ¦{¦}¦[¦]¦, ¦|\n  ¦>¦'¦\"¦\\¦ #¦&a ¦*a¦!¦%¦? ¦\t¦~";

fn yaml() -> impl Strategy<Value = String> {
    let piece = prop::sample::select(PIECES.split('¦').collect::<Vec<_>>());
    (prop::sample::select(vec!["", "sql: ", "fields:\n  A: ", "fields: {A: "]), prop::collection::vec(piece, 0..16))
        .prop_map(|(start, pieces)| format!("{start}{}", pieces.concat()))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 10_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_finding_can_be_shown(text in prop_oneof![9 => yaml(), 1 => "\\PC{0,40}"]) {
        let mut found = Diagnostics::default();
        for document in parse(&Source::new("a.yaml", text.as_str()), &mut found) {
            prop_assert!(text.contains(document.text()));
            let Some(sample) = document.decode::<Sample>(&mut found) else { continue };
            expand_fields(&sample.fields, Conventions::Standard, &mut |_, _| Vec::new(), &mut found);
            for sql in sample.sql.iter() {
                found.take(sql.check_code());
                found.error(&sql.span_of(1..sql.value.len()), "here");
            }
        }
        for diagnostic in found.iter() {
            prop_assert!(diagnostic.to_string().contains("a.yaml"));
        }
    }
}
