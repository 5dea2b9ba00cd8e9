//! Every benchmark and every family's flags, on real MPI.

mod bad_input;
mod collectives;
mod damage;
mod doctor;
mod formulas;
mod installation;
mod one_sided;
mod options;
mod point_to_point;
mod reference;
#[path = "../support/mod.rs"]
mod support;

use osu_model::catalog::{self, Family};
use support::{Finished, Record};

fn names(families: &[Family]) -> impl Iterator<Item = &'static str> {
    let entries = catalog::BENCHMARKS
        .iter()
        .filter(|entry| families.contains(&entry.family));
    entries.map(|entry| entry.name)
}

/// Demands that a job with `-c --output record` passed in every row, and gives its record.
#[track_caller]
fn validated(job: &Finished) -> Record {
    let record = Record::parse(&job.read("record"));
    let passed = record.column("validation_passed");
    assert!(
        !passed.is_empty() && passed.iter().all(|passed| *passed == 1.0),
        "{job}"
    );
    record
}

/// Demands that a rank's calls begin so. Those of `-c` follow them.
#[track_caller]
fn begins_with(job: &Finished, rank: u32, expected: &str) {
    let found = job.sequence(rank);
    assert!(
        found.starts_with(expected),
        "rank {rank}\nwanted {expected}\n found {found}\n{job}"
    );
}

/// How often rank 0 made a call whose name ends so, bookkeeping included.
fn count(job: &Finished, ending: &str) -> usize {
    job.log(0)
        .iter()
        .filter(|call| call.name.ends_with(ending))
        .count()
}
