//! The default rule: a table is judged by its run of sizes, its samples and its tails.
//!
//! Noise lifts a size or two, or everything for a few seconds. A fault lifts a whole table, or all
//! sizes beyond some size. So the fewer sizes a slowdown covers, the larger it must be.
//! `scripts/bench/gate` measures what these limits pass and catch.

use osu_model::metric;

use super::curve::{Curve, Point};
use crate::check::measured::{Measured, SUMMARIES, TAILS};
use crate::check::noise::{LEAST_LIMIT, Noise, STEADY_SIZES};
use crate::{stats, words};

/// From this many tables on, chance has so many tries that some limits are wider.
const MANY_TABLES: usize = 10;
/// The tables on either side that show how fast the machine was at the time.
const NEIGHBOURS: usize = 2;
/// No limit is closer than this to a launch of the baseline, which was healthy.
const ROOM_ABOVE_HEALTHY: f64 = 1.15;
/// A table is too noisy to judge if its launches differ this many times more than noise may.
const TOO_NOISY: f64 = 1.15;
/// The longest iteration is so erratic that only the median of this many sizes tells anything.
const SIZES_FOR_LONGEST: usize = 8;
/// Logarithms must not make a slowdown of exactly the limit pass.
const ROUNDING: f64 = 1e-9;

/// What a metric says about a table.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// How fast it usually is.
    Usual,
    /// The mean beside a median, which shows rare stalls.
    Mean,
    Tail,
    /// One interruption sets it, so it is judged only on request.
    Longest,
}

impl Role {
    /// Of a metric that is judged alone.
    pub fn of(name: &str) -> Self {
        match name {
            metric::MAX => Self::Longest,
            _ if TAILS.contains(&name) => Self::Tail,
            _ => Self::Usual,
        }
    }
}

/// The metrics of `saved` that are judged by default, starting with the usual figure.
pub fn roles(saved: &Measured, with_median: bool) -> Vec<(&str, Role)> {
    let usual = saved.usual_figures(with_median);
    let means = saved.main_figures().into_iter();
    let means = means.filter(|name| !usual.contains(name));
    let others = [metric::P99].into_iter().chain(SUMMARIES);
    let others = others.filter(|name| saved.has(name) && !usual.contains(name));
    (usual.iter().map(|name| (*name, Role::Usual)))
        .chain(means.map(|name| (name, Role::Mean)))
        .chain(others.map(|name| (name, Role::of(name))))
        .collect()
}

/// Where a slowdown must show.
#[derive(Clone, Copy)]
enum Extent {
    /// In most of the table's sizes.
    Table,
    /// In each of this many neighbouring sizes.
    Run(usize),
    /// In this many sizes anywhere, or in all of a shorter table.
    Scattered(usize),
}

/// What the judgement of one table needs to know of the others.
pub struct Rule<'a> {
    noise: &'a Noise,
    /// The slowdown of each table's usual figure, in the order in which they ran.
    slowdowns: Vec<Option<f64>>,
}

#[derive(Default)]
pub struct Judgement {
    pub faults: Vec<String>,
    /// The slowdown and the limit of the table as a whole.
    pub summary: Option<String>,
    /// Why a large slowdown could have passed.
    pub weakness: Option<String>,
}

impl<'a> Rule<'a> {
    pub fn new(noise: &'a Noise, slowdowns: Vec<Option<f64>>) -> Self {
        Self { noise, slowdowns }
    }

    /// The slowdowns that fail on a noisy machine.
    fn limits(&self, saved: &Measured, curve: &Curve<'_>, role: Role) -> Vec<(Extent, f64)> {
        use Extent::{Run, Scattered, Table};
        let is_suite = self.slowdowns.len() >= MANY_TABLES;
        let is_median = curve.metric == metric::P50;
        let of_table = if is_suite { 2.2 } else { 2.0 };
        let one_stall = if is_suite { 200.0 } else { 50.0 };
        let sizes = curve.points.len();
        match role {
            Role::Usual if saved.computes() => vec![
                (Table, of_table),
                (Run(8), 4.0),
                (Run(4), 15.0),
                (Run(1), one_stall),
            ],
            Role::Usual => vec![
                (Table, of_table),
                (Run(8), 2.6),
                (Run(4), 4.0),
                (Scattered(3), 15.0),
                (Run(1), if is_median { 6.0 } else { one_stall }),
            ],
            Role::Mean if sizes < 3 => vec![(Table, 15.0), (Run(1), one_stall)],
            Role::Mean if saved.computes() => vec![(Table, 8.0), (Run(1), one_stall)],
            Role::Mean => vec![(Table, 8.0), (Scattered(3), 15.0), (Run(1), one_stall)],
            Role::Tail => vec![(Table, 10.0), (Run(4), 20.0)],
            Role::Longest if sizes < SIZES_FOR_LONGEST => Vec::new(),
            Role::Longest => vec![(Table, 20.0)],
        }
    }

    /// Below 1 if the tables around the one at `place` ran faster than in the baseline. That much
    /// of a slowdown would be hidden. Slower neighbours excuse nothing, since faults spread too.
    fn pace(&self, place: usize) -> f64 {
        let near = self.slowdowns.iter().enumerate();
        let near = near.filter(|(other, _)| (1..=NEIGHBOURS).contains(&other.abs_diff(place)));
        let near = Vec::from_iter(near.filter_map(|(_, slowdown)| *slowdown));
        let enough = Some(near).filter(|near| near.len() >= NEIGHBOURS);
        enough
            .and_then(stats::median_of)
            .map_or(1.0, |pace| pace.min(1.0))
    }

    /// Judges one metric of the table that ran at `place`.
    pub fn judge(
        &self,
        place: usize,
        saved: &Measured,
        curve: &Curve<'_>,
        role: Role,
    ) -> Judgement {
        let limits = self.limits(saved, curve, role);
        let quantity = curve.quantity();
        let Some(&(_, of_table)) = limits.first() else {
            return Judgement {
                weakness: Some(format!(
                    "{quantity} takes {SIZES_FOR_LONGEST} sizes to judge"
                )),
                ..Judgement::default()
            };
        };
        let mut limit = of_table;
        let mut steady_fault = None;
        if role == Role::Usual {
            limit = (limit * self.pace(place)).max(LEAST_LIMIT);
            let length = STEADY_SIZES.min(curve.points.len());
            let steady = |run: &[Point]| {
                self.steady_limit(saved, curve, run)
                    .filter(|steady| *steady < of_table)
            };
            steady_fault = in_runs(curve, length, steady);
            if length == curve.points.len() {
                limit = steady(&curve.points).map_or(limit, |steady| steady.min(limit));
            }
        }
        let limit = limit.max(curve.median(Point::healthy_slowdown) * ROOM_ABOVE_HEALTHY);
        let fault = limits
            .iter()
            .find_map(|&(extent, other_limit)| match extent {
                Extent::Table => in_table(curve, limit),
                // One pause of the whole machine can lift one short row's mean to any height.
                Extent::Run(length) => in_runs(curve, length, |run| {
                    Some(other_limit).filter(|_| !(role == Role::Mean && run[0].was_stolen))
                }),
                Extent::Scattered(count) => scattered(curve, count, other_limit),
            });
        let range = curve.median(|point| (point.saved.slowest - point.saved.fastest).exp());
        let slowdown = curve.slowdown();
        Judgement {
            faults: fault.or(steady_fault).unwrap_or_default(),
            summary: Some(format!("slowdown of {quantity}: {slowdown:.2}×, with a limit of {limit:.2}×")),
            weakness: (range.max(limit) > of_table * TOO_NOISY).then(|| {
                format!("too noisy to judge: the baseline's launches differ {range:.1}× in {quantity}; save it again on a quiet machine")
            }),
        }
    }

    fn steady_limit(&self, saved: &Measured, curve: &Curve<'_>, run: &[Point]) -> Option<f64> {
        if run.iter().any(Point::has_moved) {
            return None;
        }
        let sizes = Vec::from_iter(run.iter().map(|point| point.size));
        self.noise.limit(saved, curve.metric, &sizes)
    }
}

fn exceeds(point: &Point, limit: f64) -> bool {
    point.slowdown() + ROUNDING >= limit.max(point.healthy_slowdown() * ROOM_ABOVE_HEALTHY)
}

fn in_table(curve: &Curve<'_>, limit: f64) -> Option<Vec<String>> {
    let slowdown = curve.slowdown();
    if slowdown + ROUNDING < limit {
        return None;
    }
    let extent = format!("most of {}", words::count(curve.points.len(), "size"));
    Some(fault(
        curve,
        &Vec::from_iter(&curve.points),
        slowdown,
        &extent,
        limit,
    ))
}

/// `limit_of` gives the limit of `length` neighbouring sizes, if they have one.
fn in_runs(
    curve: &Curve<'_>,
    length: usize,
    limit_of: impl Fn(&[Point]) -> Option<f64>,
) -> Option<Vec<String>> {
    let (mut is_slow, mut widest) = (vec![false; curve.points.len()], None::<f64>);
    for (start, run) in curve.points.windows(length).enumerate() {
        if let Some(limit) =
            limit_of(run).filter(|limit| run.iter().all(|point| exceeds(point, *limit)))
        {
            is_slow[start..start + length].fill(true);
            widest = Some(widest.map_or(limit, |known| known.max(limit)));
        }
    }
    let slow = curve.points.iter().zip(is_slow);
    let slow = Vec::from_iter(slow.filter_map(|(point, is_slow)| is_slow.then_some(point)));
    at_sizes(curve, &slow, widest?)
}

fn scattered(curve: &Curve<'_>, count: usize, limit: f64) -> Option<Vec<String>> {
    let slow = Vec::from_iter(curve.points.iter().filter(|point| exceeds(point, limit)));
    at_sizes(curve, &slow, limit).filter(|_| slow.len() >= count.min(curve.points.len()))
}

fn at_sizes(curve: &Curve<'_>, slow: &[&Point], limit: f64) -> Option<Vec<String>> {
    let slowdown = stats::median_of(slow.iter().map(|point| point.slowdown()))?;
    let [first, last] = [slow.first()?, slow.last()?].map(|point| words::row_size(point.size));
    let extent = format!("{} sizes from {first} to {last}", slow.len());
    Some(fault(curve, slow, slowdown, &extent, limit))
}

/// The slowdown of `points`, and the figures of the worst of them.
fn fault(
    curve: &Curve<'_>,
    points: &[&Point],
    slowdown: f64,
    extent: &str,
    limit: f64,
) -> Vec<String> {
    let worst = points
        .iter()
        .max_by(|a, b| a.slowdown().total_cmp(&b.slowdown()));
    let worst = curve.describe(worst.expect("a fault has a size"));
    match points {
        [_] => vec![format!("{worst}; the limit is {limit:.2}×")],
        _ => vec![
            format!(
                "{} is {slowdown:.2}× slower at {extent}; the limit is {limit:.2}×",
                curve.quantity()
            ),
            format!("worst {worst}"),
        ],
    }
}
