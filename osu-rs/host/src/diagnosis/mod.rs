//! From counters to causes: warnings in plain words, each with its evidence and a remedy.

mod evidence;
mod network;
mod placement;
mod quota;
mod rules;
mod slow_rank;
#[cfg(test)]
mod tests;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use osu_model::cause::{self, Cause};
use osu_model::metric;
use osu_model::record::{Counters, Row, Run, Table, Warning};

use evidence::{Evidence, Finding};
pub use network::{NetworkDiagnosis, causes_by_host, rdma_access};
pub use placement::{crowded_threads, placement};
pub(crate) use quota::too_low as low_quota;

/// Adds the whole job's counters to the row's metrics.
pub fn summarize(run: &Run, row: &mut Row) {
    let counters = || row.ranks.iter().map(|rank| &rank.counters);
    let sum = |count: fn(&Counters) -> u64| Some(counters().map(count).sum::<u64>() as f64);
    let throttled = counters()
        .any(|counters| counters.throttled_us.is_some())
        .then(|| {
            quota::throttling(run, row)
                .values()
                .fold(0.0, |sum, us| sum + us)
        });
    let metrics = [
        (metric::PAGE_FAULTS_WARMUP, sum(|c| c.page_faults_warmup)),
        (metric::PAGE_FAULTS_TIMED, sum(|c| c.page_faults_timed)),
        (
            metric::INVOLUNTARY_SWITCHES,
            sum(|c| c.involuntary_switches),
        ),
        (metric::THROTTLED, throttled),
        (
            metric::STEAL,
            counters().filter_map(|c| c.steal_us).reduce(f64::max),
        ),
    ];
    for (name, value) in metrics {
        row.metrics
            .extend(value.map(|value| (name.to_owned(), value)));
    }
}

/// A single hiccup can fill a short loop on any machine. A size that lost less than this is
/// reported only if the job as a whole was disturbed.
const NOTABLE_LOSS_US: f64 = 50_000.0;
/// The least that a whole job must lose to count as disturbed.
const NOTABLE_JOB_LOSS_US: f64 = 2_000.0;

/// Watches a job's rows, and keeps the worst size of each cause.
#[derive(Debug, Default)]
pub struct Diagnosis {
    causes: BTreeMap<Cause, Case>,
    timed_us: f64,
    /// What follows from the run alone, and so is worked out once.
    setup: Option<Setup>,
}

#[derive(Debug)]
struct Setup {
    crowded_ranks: BTreeSet<u32>,
    low_quota: Option<Warning>,
}

#[derive(Debug, Default)]
struct Case {
    worst: Warning,
    /// Of the worst size: whether its loss is notable, and its share of the time.
    severity: (bool, f64),
    rows: u64,
    lost_us: f64,
}

impl Diagnosis {
    pub fn observe(&mut self, run: &Run, table: &Table, row: &Row) {
        let setup = self.setup.get_or_insert_with(|| Setup {
            crowded_ranks: placement::crowded_ranks(run),
            low_quota: quota::too_low(run),
        });
        let Some(evidence) = Evidence::gather(run, table, row) else {
            return;
        };
        self.timed_us += evidence.timed_us;
        for finding in rules::findings(&evidence, &setup.crowded_ranks) {
            let Finding { cause, lost_us, .. } = finding;
            let severity = (
                finding.certain || lost_us >= NOTABLE_LOSS_US,
                lost_us / evidence.timed_us,
            );
            let known = self.causes.entry(cause).or_default();
            known.rows += 1;
            known.lost_us += lost_us;
            if known.rows == 1 || severity > known.severity {
                known.severity = severity;
                known.worst = Warning::of(cause, finding.message);
                (known.worst.table, known.worst.size) = (Some(table.table), row.size);
            }
        }
    }

    /// One warning for each cause, the costliest first.
    pub fn warnings(&self) -> Vec<Warning> {
        let disturbed_us = (rules::NOTABLE_SHARE * self.timed_us).max(NOTABLE_JOB_LOSS_US);
        let mut causes: Vec<&Case> = self.causes.values().collect();
        causes.retain(|cause| cause.severity.0 || cause.lost_us >= disturbed_us);
        causes.sort_by(|a, b| b.lost_us.total_cmp(&a.lost_us));
        let mut warnings: Vec<Warning> = causes.into_iter().map(Case::warning).collect();
        if warnings
            .iter()
            .all(|warning| warning.cause != cause::CPU_QUOTA.name)
        {
            warnings.extend(self.setup.iter().flat_map(|setup| setup.low_quota.clone()));
        }
        warnings
    }
}

impl Case {
    fn warning(&self) -> Warning {
        let mut warning = self.worst.clone();
        if self.rows > 1 {
            warning.message += &format!(" (the worst of {} rows)", self.rows);
        }
        warning
    }
}
