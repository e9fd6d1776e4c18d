//! `interpreter`: five small programs with no SQL in their loops, in PeopleCode and in Python.

use anyhow::Result;
use serde::Deserialize;

use crate::bench::process;
use crate::bench::rig::{self, Rig};
use crate::bench::tool::Tool::{Backshift, Python};
use crate::bench::workload::Target::RateAtLeast;
use crate::bench::workload::{Contender, Sample, Workload, check};

const PROJECT: &str = "interpreter/project";

/// Each program is named after the function below that works out its total.
macro_rules! contenders {
    ($($program:ident),*) => {
        &[$(
            Contender::new(concat!("peoplecode-", stringify!($program)), &[Backshift], |rig, size| {
                peoplecode(rig, stringify!($program), size, $program(size))
            })
            .aiming_at(&[RateAtLeast { times: 2.0, peer: concat!("python-", stringify!($program)) }]),
            Contender::new(concat!("python-", stringify!($program)), &[Python], |_, size| {
                python(stringify!($program), size, $program(size))
            }),
        )*]
    };
}

pub const WORKLOAD: Workload = Workload {
    name: "interpreter",
    items: "rounds",
    size: 2_000_000,
    repeat: 3,
    contenders: contenders!(loops, calls, strings, arrays, decimals),
};

fn peoplecode(rig: &Rig, program: &str, size: u64, total: u64) -> Result<Sample> {
    let db = rig.sqlite(&[], size)?;
    rig.backshift(PROJECT, &db, &["deploy"])?;
    let sample = rig.backshift(PROJECT, &db, &["run", program, "--param", &format!("ROUNDS={size}")])?;
    check("the total", db.one("select total from answer"), total.to_string())?;
    Ok(sample)
}

fn python(program: &str, size: u64, total: u64) -> Result<Sample> {
    #[derive(Deserialize)]
    struct Answer {
        total: u64,
    }

    let finished = process::run(rig::python_command("interpreter/programs.py").args([program, &size.to_string()]))?;
    check("the total", finished.printed::<Answer>()?.total, total)?;
    finished.self_timed()
}

fn loops(rounds: u64) -> u64 {
    let days = (1..=rounds).flat_map(|round| (1..=5).map(move |day| (day, (round + day) % 7 < 5)));
    let (worked, off) = days.fold((0, 0), |(worked, off), (day, works)| match works {
        true => (worked + day * 8, off),
        false => (worked, off + 1),
    });
    worked - off
}

fn calls(rounds: u64) -> u64 {
    let mut balance = 0;
    let last_digits = (1..=rounds).map(|round| {
        let amount = 100 + round % 1000;
        balance += amount - if amount > 600 { 5 } else { 2 };
        balance % 10
    });
    last_digits.sum()
}

fn strings(rounds: u64) -> u64 {
    let fixed = ("ADA_LOVELACE/".len() + "INV-;  ada lovelace ;L".len()) as u64;
    (1..=rounds).map(|round| u64::from(round.ilog10()) + 1).map(|digits| fixed + digits.min(4) + digits).sum()
}

fn arrays(rounds: u64) -> u64 {
    let hundred = |before: u64| {
        let mut scores: Vec<_> = (before + 1..=before + 100).map(|round| round * 7919 % 10_007).collect();
        scores.sort_unstable();
        (1..).zip(scores).map(|(rank, score)| rank * score + u64::from(score % 10 == 0)).sum::<u64>()
    };
    (0..rounds / 100).map(|index| hundred(index * 100)).sum()
}

/// In cents.
fn decimals(rounds: u64) -> u64 {
    let rounded = |dividend: u64, divisor: u64| (2 * dividend + divisor) / (2 * divisor);
    let interest = |round: u64| rounded((100_025 + round % 1000 * 1234) * 375 * 30, 10_000 * 365);
    (1..=rounds).map(interest).map(|interest| interest - rounded(interest * 19, 100)).sum()
}
