//! Runs a workload's contenders in turns.

use super::rig::Rig;
use super::workload::{Contender, Sample};

pub struct Entry {
    pub contender: &'static Contender,
    pub outcome: Outcome,
}

pub enum Outcome {
    Measured(Vec<Sample>),
    Skipped(String),
    Failed(String),
}

/// Goes A B A B rather than A A B B, so that a drift in the machine's speed hits all alike.
pub fn hold(rig: &Rig, contenders: &[&'static Contender], size: u64, repeat: u32) -> Vec<Entry> {
    let mut entries: Vec<_> = contenders.iter().map(|contender| enter(rig, contender)).collect();
    for round in 1..=repeat {
        for Entry { contender, outcome } in &mut entries {
            let Outcome::Measured(samples) = outcome else { continue };
            match (contender.trial)(rig, size) {
                Ok(sample) => {
                    eprintln!("{round}/{repeat} {}: {:.3} s", contender.name, sample.seconds);
                    samples.push(sample);
                }
                Err(error) => {
                    eprintln!("{round}/{repeat} {}: failed", contender.name);
                    *outcome = Outcome::Failed(format!("{error:#}"));
                }
            }
        }
    }
    entries
}

fn enter(rig: &Rig, contender: &'static Contender) -> Entry {
    let missing: Vec<_> =
        contender.needs.iter().filter(|tool| !rig.has(**tool)).map(|tool| tool.what_to_install()).collect();
    let outcome = if missing.is_empty() {
        Outcome::Measured(Vec::new())
    } else {
        Outcome::Skipped(format!("install {}", missing.join(" and ")))
    };
    Entry { contender, outcome }
}
