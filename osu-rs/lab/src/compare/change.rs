//! How much a table changed, in one sense for every metric: above 1 is slower, or worse.

use osu_model::metric::{self, Unit};

use super::judge::{Curve, Point, Verdict};
use crate::load::Cell;
use crate::stats::{self, Interval};
use crate::words;

/// A gap that no test has shown is named if this many neighbouring sizes all have it.
const GAP: f64 = 1.5;
const GAP_SIZES: usize = 3;
/// A gap of this many times is named even at one size.
pub(super) const PLAIN_GAP: f64 = 5.0;

/// Neighbouring sizes at which the sides lie far apart, although the verdict is inconclusive.
pub struct Gap {
    /// The median over those sizes.
    pub slowdown: f64,
    /// The first and the last.
    pub sizes: [Option<u64>; 2],
    is_long: bool,
}

impl Gap {
    /// Sorts the wider first. Those at a size or two come last, since noise makes such gaps.
    pub fn order(&self) -> (bool, i64) {
        (!self.is_long, largest_first(self.slowdown))
    }
}

/// A key that sorts slowdowns by falling [`magnitude`].
pub fn largest_first(slowdown: f64) -> i64 {
    (-1e6 * magnitude(slowdown)) as i64
}

/// How far a slowdown is from 1, in either direction.
pub(super) fn magnitude(slowdown: f64) -> f64 {
    slowdown.max(1.0 / slowdown)
}

/// A [`magnitude`] as `2.3%`, `12%` or `2.50×`.
pub(super) fn factor_text(factor: f64, decimals: usize) -> String {
    match factor {
        ..1.1 => format!("{:.1}%", (factor - 1.0) * 100.0),
        ..1.5 => format!("{:.0}%", (factor - 1.0) * 100.0),
        ..100.0 => format!("{factor:.decimals$}×"),
        _ => format!("{factor:.0}×").replace("inf", "∞"),
    }
}

impl<'a> Curve<'a> {
    /// A ratio of candidate to baseline, turned so that above 1 is worse.
    pub fn slowdown(&self, ratio: f64) -> f64 {
        match metric::higher_is_better(&self.kind().metric) {
            true => 1.0 / ratio,
            false => ratio,
        }
    }

    /// An interval of ratios, turned likewise.
    pub fn slowdowns(&self, interval: Interval) -> Interval {
        let [one, other] = [interval.low, interval.high].map(|ratio| self.slowdown(ratio));
        Interval {
            low: one.min(other),
            high: one.max(other),
        }
    }

    /// Whether its metric is a time or a rate.
    pub(super) fn is_speed(&self) -> bool {
        let unit = metric::unit_of(&self.kind().metric);
        unit == Unit::Microseconds || unit.is_rate()
    }

    /// The words for a slowdown above 1 and below it.
    pub fn directions(&self) -> [&'static str; 2] {
        match self.is_speed() {
            true => ["slower", "faster"],
            false => ["worse", "better"],
        }
    }

    /// Such as `12% slower` or `2.50× faster`.
    pub fn change(&self, slowdown: f64) -> String {
        let direction = self.directions()[usize::from(slowdown < 1.0)];
        match magnitude(slowdown) {
            ..1.0005 => "equal".to_owned(),
            factor => format!("{} {direction}", factor_text(factor, 2)),
        }
    }

    /// Among the sizes with `verdict`, the one that changed most, and its slowdown.
    pub fn extreme(&self, verdict: Verdict) -> Option<(&Point, f64)> {
        self.tests()
            .filter(|(point, _)| point.verdict == verdict)
            .map(|(point, test)| (point, self.slowdown(test.ratio)))
            .max_by(|a, b| magnitude(a.1).total_cmp(&magnitude(b.1)))
    }

    /// The [`extreme`](Self::extreme) of the worse sizes, and then that of the better ones.
    pub fn changes(&self) -> impl Iterator<Item = (&Point, f64)> {
        [Verdict::Worse, Verdict::Better]
            .into_iter()
            .filter_map(|verdict| self.extreme(verdict))
    }

    /// The baseline's launches at `size` and the candidate's, if both have some.
    pub fn cells(&self, size: Option<u64>) -> Option<[&'a Cell; 2]> {
        let [one, other] = self.sides.map(|side| side?.1.cells.get(&size));
        Some([one?, other?])
    }

    /// The slowdown of the median iteration, where that can stand in for the compared figure. A
    /// stall moves a mean, and leaves this as it is.
    pub fn p50_slowdown(&self, point: &Point) -> Option<f64> {
        metric::find(&self.kind().metric)?.main?;
        let cells = self.cells(point.size).filter(|_| self.is_speed())?;
        let [one, other] = cells.map(|cell| cell.companions.median(metric::P50));
        Some(stats::ratio(one?, other?))
    }

    /// Its widest gap, by p50 where both sides have that.
    pub fn gap(&self) -> Option<Gap> {
        let slowdown = |point: &Point| {
            let test = point.test.as_ref()?;
            let slowdown = (self.p50_slowdown(point)).unwrap_or_else(|| self.slowdown(test.ratio));
            (point.verdict == Verdict::Inconclusive && magnitude(slowdown) >= GAP)
                .then_some(slowdown)
        };
        let slowdowns = Vec::from_iter(
            self.points
                .iter()
                .map(|point| (point.size, slowdown(point))),
        );
        let direction = |own: Option<f64>| own.map(|slowdown| slowdown > 1.0);
        let runs = slowdowns.chunk_by(|a, b| direction(a.1) == direction(b.1));
        let gaps = runs.filter_map(|run| {
            let slowdown = stats::median_of(run.iter().filter_map(|(_, slowdown)| *slowdown))?;
            let is_long = run.len() >= GAP_SIZES.min(self.points.len());
            let sizes = [run[0].0, run[run.len() - 1].0];
            let weight = magnitude(slowdown).ln() * run.len() as f64;
            (is_long || magnitude(slowdown) >= PLAIN_GAP).then_some((
                weight,
                Gap {
                    slowdown,
                    sizes,
                    is_long,
                },
            ))
        });
        gaps.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, gap)| gap)
    }

    /// Such as `p50 2.10× slower from 4 B to 1 KiB`.
    pub fn gap_text(&self, gap: &Gap) -> String {
        let first = self.points.iter().find(|point| point.size == gap.sizes[0]);
        let figure = match first.and_then(|point| self.p50_slowdown(point)) {
            Some(_) => "p50 ",
            None => "",
        };
        let place = match gap.sizes {
            [Some(first), Some(last)] if first != last => {
                format!(" from {} to {}", words::size(first), words::size(last))
            }
            [size, _] => words::at_size(size),
        };
        format!("{figure}{}{place}", self.change(gap.slowdown))
    }
}
