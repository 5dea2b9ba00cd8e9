//! Statistics over launches. Every function takes its samples in ascending order.

mod bootstrap;
mod rank;

pub use bootstrap::{Bootstrap, Interval};
pub use rank::{holm, mann_whitney, smallest_p};

/// Interpolates between neighbours, as NumPy does by default.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    let place = share * (sorted.len() - 1) as f64;
    let (below, above) = (
        sorted[place.floor() as usize],
        sorted[place.ceil() as usize],
    );
    below * (1.0 - place.fract()) + above * place.fract()
}

pub fn median(sorted: &[f64]) -> f64 {
    quantile(sorted, 0.5)
}

/// The median of values in any order, if there are any.
pub fn median_of(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    (!values.is_empty()).then(|| median(&values))
}

/// `candidate ÷ baseline`, where two zeros, such as counts of page faults, are equal.
pub fn ratio(baseline: f64, candidate: f64) -> f64 {
    if baseline == candidate {
        1.0
    } else {
        candidate / baseline
    }
}
