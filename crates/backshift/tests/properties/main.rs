//! Seeded property tests over generated programs. `BACKSHIFT_SEEDS=FIRST..LAST` tries other seeds.

mod batching;
#[path = "../common/mod.rs"]
mod common;
mod crashes;
mod generator;
mod hazards;
mod script_tiers;
mod tiers;
mod world;

use std::ops::Range;

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("BACKSHIFT_SEEDS") else { return usual };
    let (first, last) = text.split_once("..").expect("FIRST..LAST");
    first.parse().unwrap()..last.parse::<u64>().unwrap() + 1
}
