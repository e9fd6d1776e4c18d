//! Tables of expressions, for the tests of the library.

use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;

use crate::{check, fails};

/// After the statements of `setup`, each expression gives its text.
#[track_caller]
pub fn give(setup: &str, table: &[(&str, &str)]) {
    for (expression, expected) in table {
        check(&format!("{setup} Say({expression});"), expected);
    }
}

/// After the statements of `setup`, each statement fails with its words.
#[track_caller]
pub fn refuse(setup: &str, table: &[(&str, &str)]) {
    for (statement, words) in table {
        fails(&format!("{setup} {statement};"), words);
    }
}

/// A literal for any text.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub fn seeded() -> ProptestConfig {
    ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}
