//! How far a table's slow iterations lie above its median.

use osu_model::metric;
use serde::Serialize;

use super::figures::{highest, medians};
use crate::data::Row;
use crate::load::survey::Sweep;

/// With fewer iterations, p99 is the longest one.
const FEWEST_FOR_TAIL: f64 = 100.0;
/// On any machine, one interruption can fill a loop that is shorter than this.
const SHORTEST_LOSS_US: f64 = 50e3;

/// The size at which a figure lies furthest above the median.
#[derive(Serialize)]
pub struct Tail {
    pub size: Option<u64>,
    pub p50_us: f64,
    /// The figure over the median.
    pub factor: f64,
}

impl Tail {
    pub fn of_p99(sweeps: &[Sweep]) -> Option<Self> {
        tail(sweeps, p99)
    }

    /// Of the mean, where stalls have at least doubled it.
    pub fn of_stalls(sweeps: &[Sweep]) -> Option<Self> {
        tail(sweeps, telling_mean).filter(|mean| mean.factor >= 2.0)
    }
}

fn p99(row: &Row) -> Option<f64> {
    let iterations = row.value(metric::ITERATIONS);
    (row.value(metric::P99)).filter(|_| iterations.is_none_or(|count| count >= FEWEST_FOR_TAIL))
}

/// The mean, or the median if what lies above it took too little time to count.
fn telling_mean(row: &Row) -> Option<f64> {
    let mean = row.value(metric::MEAN).or(row.value(metric::LATENCY))?;
    let median = row.value(metric::P50)?;
    let iterations = row.value(metric::ITERATIONS);
    let is_short = iterations.is_some_and(|count| (mean - median) * count < SHORTEST_LOSS_US);
    Some(if is_short { median } else { mean })
}

fn tail(sweeps: &[Sweep], figure: fn(&Row) -> Option<f64>) -> Option<Tail> {
    let p50 = |row: &Row| row.value(metric::P50);
    let (size, factor) = highest(&medians(sweeps, |row| Some(figure(row)? / p50(row)?)))?;
    let (_, p50_us) = (medians(sweeps, p50).into_iter()).find(|(own, _)| *own == size)?;
    Some(Tail {
        size,
        p50_us,
        factor,
    })
}
