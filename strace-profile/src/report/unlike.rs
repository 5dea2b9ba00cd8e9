//! Finds ranks unlike the rest.

use std::collections::{BTreeMap, BTreeSet};

use osu_model::stats::median_of;
use serde::Serialize;

use super::merge;
use crate::load::Trace;
use crate::profile::Profile;
use crate::tally::{Count, Stage};

/// A rank stands out at this multiple or fraction of the median rank.
const FACTOR: f64 = 3.0;
/// Each measure, and the gap below which start-up and polling differ between healthy ranks.
type Measure = (&'static str, f64, fn(&Count) -> f64);
const MEASURES: [Measure; 3] = [
    ("calls", 50.0, |count| count.calls as f64),
    ("errors", 10.0, |count| count.errors as f64),
    ("seconds", 0.1, Count::seconds),
];

#[derive(Debug, Serialize)]
pub struct Unlike {
    pub rank: u32,
    /// The size of the runs in which it was compared.
    pub ranks: usize,
    pub phase: Stage,
    pub syscall: String,
    pub measure: &'static str,
    /// The rank's mean over those runs.
    pub value: f64,
    pub median: f64,
}

/// Ranks are compared within runs of one size, which needs three of them. The largest gap is first.
pub fn find(profile: &Profile) -> Vec<Unlike> {
    let mut jobs = BTreeMap::<usize, BTreeMap<u32, Vec<&Trace>>>::new();
    for run in profile.runs.iter().filter(|run| run.traces.len() >= 3) {
        for trace in &run.traces {
            let job = jobs.entry(run.traces.len()).or_default();
            job.entry(trace.rank.unwrap_or(0)).or_default().push(trace);
        }
    }
    let measures = &MEASURES[..if merge::clock(profile.traces()).is_some() {
        3
    } else {
        2
    }];
    let mut found = Vec::new();
    for (&size, job) in &jobs {
        let sums: Vec<_> = job.values().map(|traces| sum_over_sizes(traces)).collect();
        for key in sums
            .iter()
            .flat_map(BTreeMap::keys)
            .collect::<BTreeSet<_>>()
        {
            for &(measure, floor, read) in measures {
                let values: Vec<f64> = (sums.iter().zip(job.values()))
                    .map(|(sum, traces)| sum.get(key).map_or(0.0, read) / traces.len() as f64)
                    .collect();
                let median = median_of(values.iter().copied()).unwrap_or_default();
                let stands_out = |&(_, value): &(&u32, f64)| {
                    (value - median).abs() >= floor
                        && value.max(median) >= FACTOR * value.min(median)
                };
                let odd: Vec<_> = job.keys().zip(values).filter(stands_out).collect();
                // Two equal camps, such as senders and receivers, have no "rest".
                if odd.len() * 2 < job.len() {
                    found.extend(odd.into_iter().map(|(&rank, value)| {
                        let syscall = key.1.to_owned();
                        let gap = (value - median).abs() / floor;
                        (
                            gap,
                            Unlike {
                                rank,
                                ranks: size,
                                phase: key.0,
                                syscall,
                                measure,
                                value,
                                median,
                            },
                        )
                    }));
                }
            }
        }
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    found.into_iter().map(|(_, unlike)| unlike).collect()
}

fn sum_over_sizes<'a>(traces: &[&'a Trace]) -> BTreeMap<(Stage, &'a str), Count> {
    let mut sums = BTreeMap::<_, Count>::new();
    for section in traces.iter().flat_map(|trace| &trace.tally.sections) {
        for (name, count) in &section.syscalls {
            sums.entry((section.phase, name.as_str()))
                .or_default()
                .add(count);
        }
    }
    sums
}
