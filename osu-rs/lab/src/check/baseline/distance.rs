//! What the distance between two ranks' cores accounts for. A hypervisor changes it unseen.

use osu_model::{metric, stats};

use crate::check::measured::Measured;
use crate::load::facts::CPUS_OF_A_RANK;

/// Readings on the same cores differ by less than this factor.
const MOVED: f64 = 1.5;

/// By how many times the cores were farther apart than in the baseline.
pub struct Distances<'a> {
    tables: [&'a Measured; 2],
    /// Of the median size, for the few that have no reading.
    typical: Option<f64>,
}

impl<'a> Distances<'a> {
    pub fn new(saved: &'a Measured, found: &'a Measured) -> Self {
        let mut distances = Self {
            tables: [saved, found],
            typical: None,
        };
        // A binding that has changed is the user's doing, and no noise.
        let [old, new] = distances
            .tables
            .map(|table| table.facts.value(CPUS_OF_A_RANK));
        let sizes = found
            .metrics
            .get(metric::CORE_DISTANCE)
            .filter(|_| old == new);
        let sizes = sizes.into_iter().flat_map(|cells| cells.keys());
        distances.typical = stats::median_of(sizes.filter_map(|size| distances.growth(*size)));
        distances
    }

    fn growth(&self, size: Option<u64>) -> Option<f64> {
        let median =
            |table: &Measured| table.values(metric::CORE_DISTANCE, size).map(stats::median);
        let [old, new] = self.tables.map(median);
        Some(new? / old?).filter(|growth| growth.is_normal())
    }

    /// The slowdown that is no fault at this size, or 1. A message is part transfer and part
    /// work on its own core, so cores that are four times as far apart make it twice as slow.
    pub fn excuse(&self, size: Option<u64>) -> f64 {
        let growth = (self.typical).map(|typical| self.growth(size).unwrap_or(typical));
        growth
            .filter(|growth| *growth >= MOVED)
            .map_or(1.0, f64::sqrt)
    }
}
