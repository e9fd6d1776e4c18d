//! Choosing among a section's variants.

use backshift::RunOptions;

use crate::case::{said, sections};

fn options(market: &str, as_of: &str) -> RunOptions {
    RunOptions { market: market.into(), as_of: Some(as_of.parse().unwrap()), ..RunOptions::default() }
}

#[test]
fn the_market_beats_the_platform_which_beats_the_date() {
    sections(
        "
        MAIN:
          steps: [{step: SAY, log_message: plain}]
          variants:
            - {effective: 2020-01-01, steps: [{step: SAY, log_message: from 2020}]}
            - {effective: 2021-01-01, active: false, steps: [{step: SAY, log_message: never}]}
            - {effective: 2022-01-01, platform: sqlite, steps: [{step: SAY, sql: SELECT sqlite_version(), log_message: own}]}
            - {effective: 2022-01-01, platform: postgres, steps: [{step: SAY, sql: SELECT version(), log_message: own}]}
            - {effective: 2023-01-01, steps: [{step: SAY, log_message: never}]}
            - {effective: 2020-06-01, market: USF, steps: [{step: SAY, log_message: federal}]}",
    )
    .deployed(|_, project| {
        for (market, as_of, log) in [
            ("GBL", "2019-12-31", &["plain"][..]),
            ("GBL", "2020-01-01", &["from 2020"]),
            ("GBL", "2021-05-05", &[]),
            ("GBL", "2024-01-01", &["own"]),
            ("USF", "2020-05-31", &["from 2020"]),
            ("usf", "2024-01-01", &["federal"]),
        ] {
            assert_eq!(said(project, project.run("P", &options(market, as_of)).run), log, "{market} {as_of}");
        }
    });
}

#[test]
fn a_section_with_no_variant_for_the_run_is_refused() {
    sections(
        "
        MAIN: [{step: CALL, call_section: LATER}]
        LATER: {variants: [{effective: 2030-01-01, steps: []}]}",
    )
    .with(options("GBL", "2029-12-31"))
    .is_invalid(&["no steps for", "2029-12-31"]);
}

#[test]
fn a_restart_keeps_the_runs_market_and_date() {
    sections(
        "
        MAIN:
          steps: []
          variants:
            - market: USF
              auto_commit: true
              steps: [{step: FIRST, log_message: first}, $BROKEN, {step: SAY, log_message: '%AsOfDate'}]
            - {market: USF, effective: 2002-01-01, steps: []}",
    )
    .with(options("USF", "2001-02-03"))
    .logs(&["first", "2001-02-03"])
    .restarts();
}
