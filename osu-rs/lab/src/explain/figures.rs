//! One figure of a table at each size, over all its launches and rounds.

use std::collections::BTreeMap;

use crate::data::Row;
use crate::load::survey::Sweep;
use crate::stats;

pub type Figures = Vec<(Option<u64>, f64)>;

/// The median of a figure at each size, in rising order of size.
pub fn medians(sweeps: &[Sweep], figure: impl Fn(&Row) -> Option<f64>) -> Figures {
    let mut sizes: BTreeMap<_, Vec<f64>> = BTreeMap::new();
    for row in sweeps.iter().flat_map(|sweep| &sweep.rows) {
        let value = figure(row).filter(|value| value.is_normal() && *value > 0.0);
        sizes.entry(row.size).or_default().extend(value);
    }
    let median = |(size, values)| Some((size, stats::median_of(values)?));
    sizes.into_iter().filter_map(median).collect()
}

pub fn highest(figures: &Figures) -> Option<(Option<u64>, f64)> {
    (figures.iter().copied().rev()).max_by(|a, b| a.1.total_cmp(&b.1))
}
