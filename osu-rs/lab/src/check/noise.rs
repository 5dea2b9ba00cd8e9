//! How much healthy launches of a table differ, and what that allows of another launch.

use osu_model::metric::{self, Unit};

use super::measured::Measured;
use crate::stats;

/// However steady the launches are, this slowdown passes.
pub const LEAST_LIMIT: f64 = 1.25;
/// The same within a node, where other tenants of a core slow it by up to half for a while.
const LEAST_WITHIN_NODE: f64 = 1.5;
/// The neighbouring sizes that must be steady together. Single sizes agree by chance.
pub const STEADY_SIZES: usize = 3;
/// A few launches show only a part of the noise, so a limit is this power of their spread.
const SPREAD_POWER: f64 = 6.0;
/// One launch shows a size to be steady only if its p90 is at most this many times its median.
const STEADY_SAMPLES: f64 = 1.05;
/// From this share of the line rate on, the wire sets the pace.
const WIRE_BOUND_PCT: f64 = 80.0;

/// The logarithm of a value's cost, so that a difference is a slowdown whatever the unit.
pub fn cost(name: &str, value: f64) -> f64 {
    // A printed 0.00 hides up to half a hundredth, and one event more than none is no slowdown.
    let least = if metric::unit_of(name) == Unit::Count {
        1.0
    } else {
        0.005
    };
    let log = if value > 0.0 {
        value.ln()
    } else {
        f64::ln(least)
    };
    if metric::higher_is_better(name) {
        -log
    } else {
        log
    }
}

/// The value that has this [`cost`].
pub fn value_of(name: &str, cost: f64) -> f64 {
    if metric::higher_is_better(name) {
        -cost
    } else {
        cost
    }
    .exp()
}

/// The costs of one size's launches.
#[derive(Clone, Copy)]
pub struct Launches {
    pub count: usize,
    pub fastest: f64,
    pub median: f64,
    pub slowest: f64,
}

impl Launches {
    /// `values` is not empty.
    pub fn of(name: &str, values: &[f64]) -> Self {
        let mut costs = Vec::from_iter(values.iter().map(|value| cost(name, *value)));
        costs.sort_by(f64::total_cmp);
        Self {
            count: costs.len(),
            fastest: costs[0],
            median: stats::median(&costs),
            slowest: costs[costs.len() - 1],
        }
    }

    /// `None` for one launch. The range of two is about half that of more.
    fn spread(self) -> Option<f64> {
        let range = self.slowest - self.fastest;
        (self.count > 1).then_some(if self.count == 2 { 2.0 * range } else { range })
    }
}

/// What a set of healthy launches tells about the noise of each of its tables.
pub struct Noise {
    /// The spread of the median row of all tables.
    overall: Option<f64>,
}

impl Noise {
    pub fn of(tables: &[Measured]) -> Self {
        let spreads = tables.iter().flat_map(|table| {
            table.usual_figures(true).into_iter().flat_map(|name| {
                let cells = table.metrics[name].values();
                cells.filter_map(move |cell| Launches::of(name, &cell.values).spread())
            })
        });
        Self {
            overall: stats::median_of(spreads),
        }
    }

    /// The slowdown that these neighbouring sizes do not reach by noise, if the launches show it.
    pub fn limit(&self, table: &Measured, name: &str, sizes: &[Option<u64>]) -> Option<f64> {
        let has_samples = table.has(metric::P90);
        let is_time = metric::unit_of(name) == Unit::Microseconds;
        // An impact is the ratio of two measurements, and its row has the samples of one at most.
        if name == metric::IMPACT_P50 || (!has_samples && is_time && sizes.len() < STEADY_SIZES) {
            return None;
        }
        let spreads = sizes.iter().map(|size| self.spread(table, name, *size));
        let spreads: Vec<_> = spreads.collect::<Option<_>>()?;
        // Without samples, the launches' agreement is the only evidence, so every size must show it.
        let spread = match has_samples {
            true => stats::median_of(spreads)?,
            false => spreads.into_iter().reduce(f64::max)?,
        };
        let least = match table.is_within_node() {
            true => LEAST_WITHIN_NODE,
            false => LEAST_LIMIT,
        };
        Some((SPREAD_POWER * spread).exp().max(least))
    }

    /// The largest of the spreads between and within the launches.
    fn spread(&self, table: &Measured, name: &str, size: Option<u64>) -> Option<f64> {
        let median = |name| table.values(name, size).map(stats::median);
        let between = Launches::of(name, table.values(name, size)?).spread();
        let within = median(metric::P90).zip(median(metric::P50));
        let within = within.map(|(p90, p50)| cost(metric::P90, p90) - cost(metric::P50, p50));
        if table.is_within_node() {
            // Within a node, the pace is that of the cores, which changes for seconds at a time.
            // Neither one launch nor one table shows that.
            return Some(between?.max(self.overall?).max(within.unwrap_or(0.0)));
        }
        let is_wire_bound = median(metric::LINE_RATE).is_some_and(|share| share >= WIRE_BOUND_PCT);
        let of_wire = (is_wire_bound && metric::unit_of(name).is_rate()).then_some(0.0);
        let spreads = [between, within, of_wire].into_iter().flatten();
        let spread = spreads.reduce(f64::max)?;
        (between.is_some() || spread <= STEADY_SAMPLES.ln()).then_some(spread)
    }
}
