//! The MPI library that a job would run on.

use osu_chooser::handover;
use osu_model::known_fault;
use osu_model::library::Mpi;

use super::Report;
use crate::job::library;
use crate::sys::has_call;

/// What newer libraries add, and a call that proves each.
const FEATURES: [(&str, &str); 4] = [
    ("persistent collectives", "MPI_Allreduce_init"),
    ("partitioned messages", "MPI_Psend_init"),
    ("sessions", "MPI_Session_init"),
    ("large counts", "MPI_Send_c"),
];

pub fn examine(report: &mut Report) -> Option<&'static Mpi> {
    if let Some(refusal) = handover::refusal() {
        report.note("Library", "none was chosen".into());
        report.problems.push(refusal);
        return None;
    }
    let loaded = library::loaded();
    let path = library::describe(&osu_host::MemoryMap::read())
        .path
        .unwrap_or("linked into osu".into());
    report.note("Library", format!("{loaded}, {path}"));
    report.note(
        "Library",
        match handover::reason() {
            Some(reason) => format!("It was chosen because {reason}."),
            None => "This osu was built for it.".into(),
        },
    );
    for (verb, is_there) in [("has", true), ("lacks", false)] {
        let features = FEATURES
            .iter()
            .filter(|(_, call)| has_call(call) == is_there);
        let names = Vec::from_iter(features.map(|(name, _)| *name));
        if !names.is_empty() {
            report.note("Library", format!("It {verb} {}.", names.join(", ")));
        }
    }
    let variable = |name: &str| std::env::var(name).ok();
    for fault in known_fault::ALL {
        let strikes = known_fault::find(loaded, fault.benchmarks[0], None, variable);
        if strikes.is_some_and(|found| std::ptr::eq(found, fault)) {
            report.warnings.push(format!(
                "{} would be refused, because on {loaded} {}; {}",
                fault.benchmarks.join(", "),
                fault.effect,
                fault.remedy()
            ));
        }
    }
    Some(loaded)
}
