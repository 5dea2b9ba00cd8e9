//! Statistics over launches. Every function takes its samples in ascending order.

mod bootstrap;
mod rank;

pub use bootstrap::{Bootstrap, Interval};
pub use osu_model::stats::{median, median_of, quantile};
pub use rank::{holm, mann_whitney, smallest_p};

/// `candidate ÷ baseline`, where two zeros, such as counts of page faults, are equal.
pub fn ratio(baseline: f64, candidate: f64) -> f64 {
    if baseline == candidate {
        1.0
    } else {
        candidate / baseline
    }
}
