//! One metric of a table beside the baseline's, size by size.

use osu_model::metric::{self, Unit};

use super::distance::Distances;
use crate::check::measured::Measured;
use crate::check::noise::{Launches, value_of};
use crate::{stats, words};

pub struct Curve<'a> {
    pub metric: &'a str,
    /// The sizes that both sides have. There is at least one.
    pub points: Vec<Point>,
    computes: bool,
}

/// The figures are costs: logarithms that grow as a run slows down.
pub struct Point {
    pub size: Option<u64>,
    pub saved: Launches,
    /// Of the median launch.
    found: f64,
    /// The slowdown that the distance between the cores accounts for, or 1.
    excuse: f64,
    pub was_stolen: bool,
}

impl Point {
    /// Against the baseline's median launch, and beyond what is excused.
    pub fn slowdown(&self) -> f64 {
        (self.found - self.saved.median).exp() / self.excuse
    }

    pub fn has_moved(&self) -> bool {
        self.excuse > 1.0
    }

    /// The slowdown of the baseline's own slowest launch.
    pub fn healthy_slowdown(&self) -> f64 {
        (self.saved.slowest - self.saved.median).exp()
    }
}

impl<'a> Curve<'a> {
    pub fn new(saved: &Measured, found: &Measured, metric: &'a str) -> Option<Self> {
        let distances = Distances::new(saved, found);
        let is_speed = matches!(metric::unit_of(metric), Unit::Microseconds)
            || metric::unit_of(metric).is_rate();
        let points = saved
            .metrics
            .get(metric)?
            .iter()
            .filter_map(|(size, cell)| {
                Some(Point {
                    size: *size,
                    saved: Launches::of(metric, &cell.values),
                    found: Launches::of(metric, found.values(metric, *size)?).median,
                    was_stolen: found.was_stolen(*size),
                    excuse: if is_speed {
                        distances.excuse(*size)
                    } else {
                        1.0
                    },
                })
            });
        let points = Vec::from_iter(points);
        (!points.is_empty()).then_some(Self {
            metric,
            points,
            computes: saved.computes(),
        })
    }

    /// A figure of the median size.
    pub fn median(&self, figure: impl Fn(&Point) -> f64) -> f64 {
        stats::median_of(self.points.iter().map(figure)).expect("a curve has a point")
    }

    /// Of the median size. Beside a computation, a stall slows whole sizes, so the lower quartile counts.
    pub fn slowdown(&self) -> f64 {
        let mut slowdowns = Vec::from_iter(self.points.iter().map(Point::slowdown));
        slowdowns.sort_by(f64::total_cmp);
        match self.computes {
            true => stats::quantile(&slowdowns, 0.25),
            false => stats::median(&slowdowns),
        }
    }

    pub fn quantity(&self) -> String {
        words::quantity(self.metric).0
    }

    /// Such as `at 8 B: p50 is 3.000 µs against 1.000 µs, 3.00× slower`.
    pub fn describe(&self, point: &Point) -> String {
        let [new, old] = [point.found, point.saved.median]
            .map(|cost| words::amount(value_of(self.metric, cost), self.metric));
        format!(
            "{}{} is {new} against {old}, {:.2}× slower",
            super::place(point.size),
            self.quantity(),
            point.slowdown() * point.excuse
        ) + &match point.has_moved() {
            true => format!(
                ", of which the cores' distance accounts for {:.2}×",
                point.excuse
            ),
            false => String::new(),
        }
    }

    /// Says so if a part of the slowdown was put down to the cores.
    pub fn allowance(&self) -> Option<String> {
        let moved = Vec::from_iter(self.points.iter().filter(|point| point.has_moved()));
        let excuse = stats::median_of(moved.iter().map(|point| point.excuse))?;
        Some(format!(
            "at {} the ranks' cores were {:.1}× as far apart as in the baseline, so a slowdown of {excuse:.2}× is not counted there",
            words::count(moved.len(), "size"),
            excuse * excuse
        ))
    }
}
