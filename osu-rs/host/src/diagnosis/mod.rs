//! From counters to causes: warnings in plain words, each with its evidence and a remedy.

mod placement;
mod words;

use std::collections::BTreeMap;

use osu_model::metric;
use osu_model::record::{Counters, Row, Run, Table, Warning};
pub use placement::placement;

/// Adds the whole job's counters to the row's metrics.
pub fn summarize(run: &Run, row: &mut Row) {
    let counters = || row.ranks.iter().map(|rank| &rank.counters);
    let sum = |count: fn(&Counters) -> u64| Some(counters().map(count).sum::<u64>() as f64);
    let throttled = counters()
        .any(|counters| counters.throttled_us.is_some())
        .then(|| throttling(run, row).values().fold(0.0, |sum, us| sum + us));
    let metrics = [
        (metric::PAGE_FAULTS_WARMUP, sum(|c| c.page_faults_warmup)),
        (metric::PAGE_FAULTS_TIMED, sum(|c| c.page_faults_timed)),
        (
            metric::INVOLUNTARY_SWITCHES,
            sum(|c| c.involuntary_switches),
        ),
        (metric::THROTTLED, throttled),
    ];
    for (name, value) in metrics {
        row.metrics
            .extend(value.map(|value| (name.to_owned(), value)));
    }
}

/// Microseconds of throttling by node and cgroup. Ranks of one cgroup all saw the same count.
fn throttling<'a>(run: &Run, row: &'a Row) -> BTreeMap<(u32, &'a str), f64> {
    let mut groups = BTreeMap::new();
    for (rank, result) in run.ranks.iter().zip(&row.ranks) {
        for (id, &us) in &result.counters.throttled_by_cgroup_us {
            let longest = groups.entry((rank.node, id.as_str())).or_insert(us);
            *longest = us.max(*longest);
        }
    }
    groups
}

/// Watches a job's rows, and keeps the worst size of each cause.
#[derive(Debug, Default)]
pub struct Diagnosis {
    worst: Option<(f64, Warning)>,
}

impl Diagnosis {
    pub fn observe(&mut self, run: &Run, table: &Table, row: &Row) {
        let throttled_us: f64 = throttling(run, row).values().sum();
        if throttled_us > self.worst.as_ref().map_or(0.0, |worst| worst.0) {
            let message = format!(
                "the cgroup was throttled for {} s; raise the CPU limit",
                words::figure(throttled_us / 1e6)
            );
            let mut warning = Warning::new("cpu_quota", message);
            (warning.table, warning.size) = (Some(table.table), row.size);
            self.worst = Some((throttled_us, warning));
        }
    }

    /// One warning for each cause.
    pub fn warnings(&self) -> Vec<Warning> {
        self.worst.iter().map(|worst| worst.1.clone()).collect()
    }
}
