//! Which benchmarks matter most when time is short.

use osu_model::catalog::{self, Entry, Family};

/// What an acceptance test looks at first. They get larger sizes than the others.
const KEY: [&str; 10] = [
    "latency",
    "bw",
    "allreduce",
    "alltoall",
    "mbw_mr",
    "barrier",
    "bcast",
    "allgather",
    "bibw",
    "multi_lat",
];
/// Each shows a pattern or a part of the library that none before it does.
const DISTINCT: [&str; 12] = [
    "reduce",
    "reduce_scatter",
    "gather",
    "scatter",
    "bw_fan_in",
    "iallreduce",
    "ialltoall",
    "put_latency",
    "get_latency",
    "put_bw",
    "neighbor_alltoall",
    "allreduce_persistent",
];

/// The lower, the more it matters.
pub fn place(entry: &Entry) -> usize {
    let others = catalog::BENCHMARKS.iter().map(|entry| entry.name);
    let mut all = KEY.into_iter().chain(DISTINCT).chain(others);
    all.position(|name| name == entry.name)
        .expect("a suite's benchmarks are in the catalog")
}

pub fn is_key(entry: &Entry) -> bool {
    KEY.contains(&entry.name)
}

/// Sorts a budgeted suite. The families that use non-blocking collectives or make communicators
/// slow Open MPI's small messages for good, so they come last, and in the order that they have
/// without a budget.
pub fn turn(entry: &Entry) -> (usize, usize) {
    let stage = match entry.family {
        Family::PointToPoint | Family::Blocking => 0,
        Family::NonBlocking => 1,
        Family::Persistent => 2,
        Family::Neighborhood => 3,
        _ => 4,
    };
    (stage, place(entry))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lists_name_benchmarks_and_the_key_ones_run_first() {
        assert!(DISTINCT.iter().all(|name| catalog::find(name).is_some()));
        let mut all = Vec::from_iter(catalog::BENCHMARKS);
        all.sort_by_key(|entry| turn(entry));
        let names = Vec::from_iter(all.iter().map(|entry| entry.name));
        assert_eq!(names[..KEY.len()], KEY);
        let at = |name| names.iter().position(|other| *other == name);
        assert!(at("scatterv") < at("iallreduce") && at("iallreduce") < at("iallgather"));
    }
}
