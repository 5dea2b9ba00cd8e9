//! Finds what differs between two profiles.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::profile::Profile;
use crate::report::merge::{self, Merged};
use crate::run::Filter;
use crate::tally::{Clock, Count, Stage};

/// The least change in calls or errors of one rank that is reported, as a ratio and as a number.
const LEAST_RATIO: f64 = 1.5;
const LEAST_CALLS: f64 = 10.0;
/// The same for time, which is noisier.
const LEAST_TIME_RATIO: f64 = 2.0;
const LEAST_SECONDS: f64 = 0.05;
/// Rarer calls in a loop come from timers and progress threads, and come and go.
const LEAST_PER_ITERATION: f64 = 0.02;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum Change {
    Vanished,
    Appeared,
    MoreErrors,
    FewerErrors,
    More,
    Fewer,
    Slower,
    Faster,
    Same,
}

impl From<Change> for &str {
    fn from(change: Change) -> Self {
        match change {
            Change::Vanished => "vanished",
            Change::Appeared => "appeared",
            Change::MoreErrors => "more errors",
            Change::FewerErrors => "fewer errors",
            Change::More => "more",
            Change::Fewer => "fewer",
            Change::Slower => "slower",
            Change::Faster => "faster",
            Change::Same => "same",
        }
    }
}

/// One side's share of a syscall, in the row's unit.
#[derive(Debug, Serialize)]
pub struct Amount {
    pub calls: f64,
    pub errors: f64,
    pub seconds: Option<f64>,
    pub errnos: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Difference {
    pub phase: Stage,
    pub size: Option<u64>,
    pub syscall: String,
    pub change: Change,
    /// `iteration` (of one rank) or `rank` (in one run).
    pub per: &'static str,
    pub a: Amount,
    pub b: Amount,
}

pub struct Comparison {
    pub clock: Option<Clock>,
    pub differences: Vec<Difference>,
    pub notes: Vec<String>,
}

/// Sizes are told apart only in the loops.
type Place = (Stage, Option<u64>);

/// One run's calls in one place.
#[derive(Default)]
struct Sample {
    merged: Merged,
    ranks: u64,
    lacks_iterations: bool,
}

fn has_phases(profile: &Profile) -> bool {
    (profile
        .traces()
        .flat_map(|(_, trace)| &trace.tally.sections))
    .any(|part| part.phase != Stage::All)
}

fn samples(profile: &Profile, by_phase: bool) -> BTreeMap<Place, BTreeMap<u32, Sample>> {
    let mut places = BTreeMap::<Place, BTreeMap<u32, Sample>>::new();
    for (run, trace) in profile.traces() {
        let mut visited = BTreeSet::new();
        for section in &trace.tally.sections {
            let phase = if by_phase { section.phase } else { Stage::All };
            let place = (phase, section.size.filter(|_| phase.iterates()));
            let sample = places.entry(place).or_default().entry(run).or_default();
            sample.merged.add(section);
            sample.ranks += u64::from(visited.insert(place));
            sample.lacks_iterations |= section.iterations.is_none();
        }
    }
    places
}

/// One side's runs in one place, each with what its counts are divided by.
struct Side<'a>(Vec<(&'a Sample, f64)>);

impl<'a> Side<'a> {
    /// A loop that was cut short has no rate, so its run is left out of a comparison of rates.
    fn new(runs: &'a BTreeMap<u32, Sample>, per_iteration: bool) -> Self {
        let weighed = |sample: &'a Sample| match per_iteration {
            true => (!sample.lacks_iterations && sample.merged.iterations > 0)
                .then_some((sample, sample.merged.iterations as f64)),
            false => Some((sample, sample.ranks as f64)),
        };
        Self(runs.values().filter_map(weighed).collect())
    }

    fn units(&self) -> f64 {
        self.0.iter().map(|(_, units)| units).sum()
    }

    fn units_per_rank(&self) -> f64 {
        self.units()
            / self
                .0
                .iter()
                .map(|(sample, _)| sample.ranks as f64)
                .sum::<f64>()
    }

    fn amount(&self, syscall: &str, clock: Option<Clock>) -> Amount {
        let mut sum = Count::default();
        (self
            .0
            .iter()
            .filter_map(|(sample, _)| sample.merged.syscalls.get(syscall)))
        .for_each(|count| sum.add(count));
        Amount {
            calls: sum.calls as f64 / self.units(),
            errors: sum.errors as f64 / self.units(),
            seconds: clock.map(|_| sum.seconds() / self.units()),
            errnos: sum.errnos.into_keys().collect(),
        }
    }

    /// The lowest and highest of the runs.
    fn range(&self, syscall: &str, read: fn(&Count) -> f64) -> (f64, f64) {
        (self.0.iter())
            .map(|(sample, units)| sample.merged.syscalls.get(syscall).map_or(0.0, read) / units)
            .fold((f64::INFINITY, 0.0), |(low, high), value| {
                (low.min(value), high.max(value))
            })
    }
}

/// A change counts only if every run of one side lies beyond every run of the other.
fn judge(
    sides: &[Side<'_>; 2],
    syscall: &str,
    a: &Amount,
    b: &Amount,
    per_iteration: bool,
) -> Change {
    let apart = |read: fn(&Count) -> f64| {
        let [(a_low, a_high), (b_low, b_high)] =
            sides.each_ref().map(|side| side.range(syscall, read));
        a_high < b_low || b_high < a_low
    };
    let units = sides[0].units_per_rank().min(sides[1].units_per_rank());
    let large = |a: f64, b: f64, ratio: f64, least: f64| {
        a.max(b) >= ratio * a.min(b) && (a - b).abs() * units >= least
    };
    let frequent = |a: f64, b: f64| !per_iteration || (a - b).abs() >= LEAST_PER_ITERATION;
    let pick = |a: f64, b: f64, up, down| if b > a { up } else { down };

    let calls_differ = apart(|count| count.calls as f64) && frequent(a.calls, b.calls);
    let (a_seconds, b_seconds) = a.seconds.zip(b.seconds).unwrap_or_default();
    let never_failed = |x: &Amount, y: &Amount| x.errors == 0.0 && y.errors == y.calls;
    if calls_differ && a.calls.min(b.calls) == 0.0 {
        pick(a.calls, b.calls, Change::Appeared, Change::Vanished)
    } else if apart(|count| count.errors as f64)
        && a.calls.min(b.calls) > 0.0
        && (never_failed(a, b)
            || never_failed(b, a)
            || (frequent(a.errors, b.errors)
                && large(a.errors, b.errors, LEAST_RATIO, LEAST_CALLS)))
    {
        pick(a.errors, b.errors, Change::MoreErrors, Change::FewerErrors)
    } else if calls_differ
        && (large(a.calls, b.calls, LEAST_RATIO, LEAST_CALLS)
            || (per_iteration && large(a.calls, b.calls, LEAST_RATIO, units / 2.0)))
    {
        pick(a.calls, b.calls, Change::More, Change::Fewer)
    } else if apart(Count::seconds) && large(a_seconds, b_seconds, LEAST_TIME_RATIO, LEAST_SECONDS)
    {
        pick(a_seconds, b_seconds, Change::Slower, Change::Faster)
    } else {
        Change::Same
    }
}

/// Whether every trace of the profile would have shown the syscall, had it been made.
fn watches(filters: &[Filter], syscall: &str) -> bool {
    filters
        .iter()
        .all(|filter| filter.includes(syscall) == Some(true))
}

pub fn compare(a: &Profile, b: &Profile) -> Comparison {
    let mut notes = Vec::new();
    let by_phase = has_phases(a) && has_phases(b);
    if has_phases(a) != has_phases(b) {
        notes.push("only one side has phase marks, so whole runs are compared".to_owned());
    }
    let same_filters = a.filters() == b.filters();
    if !same_filters {
        notes.push(
            "the sides have different filters; a syscall that one may not have traced is left out"
                .to_owned(),
        );
    }
    let filters = [a, b].map(|profile| -> Vec<Filter> {
        (profile.filters().into_iter().flatten())
            .filter_map(|text| Filter::parse(text).ok())
            .collect()
    });
    let clock = merge::clock(a.traces().chain(b.traces()));
    if clock.is_none()
        && a.traces()
            .chain(b.traces())
            .any(|(_, trace)| trace.tally.clock.is_some())
    {
        notes.push(
            "times are not compared: the traces mix wall time, CPU time or no time".to_owned(),
        );
    }
    let places = [samples(a, by_phase), samples(b, by_phase)];
    for (label, own, other) in [("A", &places[0], &places[1]), ("B", &places[1], &places[0])] {
        let lone: Vec<_> = (own.keys().filter(|place| !other.contains_key(place)))
            .map(|(phase, size)| {
                size.map_or(phase.name().to_owned(), |size| {
                    format!("{} {size}", phase.name())
                })
            })
            .collect();
        if !lone.is_empty() {
            notes.push(format!(
                "only {label} ran these, so they are not compared: {}",
                lone.join(", ")
            ));
        }
    }
    let mut differences = Vec::new();
    for (&(phase, size), a_runs) in &places[0] {
        let Some(b_runs) = places[1].get(&(phase, size)) else {
            continue;
        };
        let sides_with =
            |per_iteration| [a_runs, b_runs].map(|runs| Side::new(runs, per_iteration));
        let per_iteration =
            phase.iterates() && sides_with(true).iter().all(|side| !side.0.is_empty());
        let sides = sides_with(per_iteration);
        let syscalls: BTreeSet<&String> = (sides.iter().flat_map(|side| &side.0))
            .flat_map(|(sample, _)| sample.merged.syscalls.keys())
            .collect();
        for syscall in syscalls {
            let [a, b] = sides.each_ref().map(|side| side.amount(syscall, clock));
            let known = |amount: &Amount, filters| amount.calls > 0.0 || watches(filters, syscall);
            if same_filters || (known(&a, &filters[0]) && known(&b, &filters[1])) {
                differences.push(Difference {
                    phase,
                    size,
                    syscall: syscall.clone(),
                    change: judge(&sides, syscall, &a, &b, per_iteration),
                    per: if per_iteration { "iteration" } else { "rank" },
                    a,
                    b,
                });
            }
        }
    }
    if !places[0].keys().any(|place| places[1].contains_key(place)) {
        notes.push("the sides have no phase and size in common".to_owned());
    }
    differences.sort_by_key(|row| {
        (
            row.phase != Stage::Timed,
            row.phase != Stage::Warmup,
            row.phase,
            row.size,
            row.change,
        )
    });
    Comparison {
        clock,
        differences,
        notes,
    }
}
