//! Adds up sections over whatever a view does not tell apart.

use std::collections::{BTreeMap, BTreeSet};

use crate::load::Trace;
use crate::profile::Profile;
use crate::tally::{Clock, Count, Counts, FailedOpen, Section, Stage, add_counts};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Dimension {
    Run,
    Rank,
    Pass,
    Phase,
    Size,
}

/// `None` where a dimension was merged away or has no value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub run: Option<u32>,
    pub rank: Option<u32>,
    pub pass: Option<u32>,
    pub phase: Option<Stage>,
    pub size: Option<u64>,
}

#[derive(Debug, Default)]
pub struct Merged {
    pub syscalls: Counts,
    /// Summed over ranks, so a rate is for one rank. Loops that were cut short are left out of
    /// this and of `iterated_calls`.
    pub iterations: u64,
    iterated_calls: BTreeMap<String, f64>,
}

impl Merged {
    pub fn add(&mut self, section: &Section) {
        add_counts(&mut self.syscalls, &section.syscalls);
        let Some(iterations @ 1..) = section.iterations else {
            return;
        };
        self.iterations = self.iterations.saturating_add(iterations);
        for (name, count) in &section.syscalls {
            *self.iterated_calls.entry(name.clone()).or_default() += count.calls as f64;
        }
    }

    pub fn per_iteration(&self, syscall: &str) -> Option<f64> {
        Some(self.iterated_calls.get(syscall)? / self.iterations as f64)
    }

    pub fn total(&self) -> Count {
        let mut total = Count::default();
        self.syscalls.values().for_each(|count| total.add(count));
        total
    }

    pub fn most_called_first(&self) -> Vec<(&String, &Count)> {
        let mut syscalls: Vec<_> = self.syscalls.iter().collect();
        syscalls.sort_by_key(|(_, count)| std::cmp::Reverse(count.calls));
        syscalls
    }
}

pub fn by(profile: &Profile, dimensions: &[Dimension]) -> BTreeMap<Key, Merged> {
    let keeps = |dimension| dimensions.contains(&dimension);
    let mut merged = BTreeMap::<Key, Merged>::new();
    for (run, trace) in profile.traces() {
        let sections = match keeps(Dimension::Pass) {
            true => trace.tally.passes_apart(),
            false => &trace.tally.sections,
        };
        for section in sections {
            let key = Key {
                run: keeps(Dimension::Run).then_some(run),
                rank: trace.rank.filter(|_| keeps(Dimension::Rank)),
                pass: section.pass,
                phase: keeps(Dimension::Phase).then_some(section.phase),
                size: section.size.filter(|_| keeps(Dimension::Size)),
            };
            merged.entry(key).or_default().add(section);
        }
    }
    merged
}

pub fn everything(profile: &Profile) -> Merged {
    by(profile, &[]).into_values().next().unwrap_or_default()
}

/// The clock that all traces share. Without one, their seconds must not be added.
pub fn clock<'a>(traces: impl Iterator<Item = (u32, &'a Trace)>) -> Option<Clock> {
    let clocks: BTreeSet<_> = traces.map(|(_, trace)| trace.tally.clock).collect();
    clocks
        .first()
        .copied()
        .flatten()
        .filter(|_| clocks.len() == 1)
}

/// Those in the loops first, then the most frequent.
pub fn failed_opens(profile: &Profile) -> Vec<FailedOpen> {
    let mut sums = BTreeMap::<_, u64>::new();
    for open in (profile.traces()).flat_map(|(_, trace)| &trace.tally.failed_opens) {
        let sum = sums
            .entry((open.phase, &open.path, &open.errno))
            .or_default();
        *sum = sum.saturating_add(open.calls);
    }
    let mut opens: Vec<_> = (sums.into_iter())
        .map(|((phase, path, errno), calls)| FailedOpen {
            phase,
            path: path.clone(),
            errno: errno.clone(),
            calls,
        })
        .collect();
    opens.sort_by_key(|open| std::cmp::Reverse((open.phase.iterates(), open.calls)));
    opens
}
