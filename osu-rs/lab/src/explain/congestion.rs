//! What a congestion test found.

use osu_model::metric;
use serde::Serialize;

use crate::load::Side;
use crate::stats;
use crate::words::{self, at_size, figure};

#[derive(Serialize)]
pub struct Impact {
    /// `latency`, `bandwidth` or `allreduce`.
    pub test: String,
    pub size: Option<u64>,
    pub launches: usize,
    /// Of the median launch.
    pub impact_p50: f64,
}

impl Impact {
    /// The highest first.
    pub fn all_of(side: &Side) -> Vec<Self> {
        let mut all = Vec::new();
        let series = side.series.iter();
        for (kind, series) in series.filter(|(kind, _)| kind.metric == metric::IMPACT_P50) {
            all.extend(series.cells.iter().filter_map(|(size, cell)| {
                Some(Self {
                    test: kind.shape.pass.clone()?,
                    size: *size,
                    launches: cell.values.len(),
                    impact_p50: stats::median_of(cell.values.iter().copied())?,
                })
            }));
        }
        all.sort_by(|a, b| b.impact_p50.total_cmp(&a.impact_p50));
        all
    }
}

/// One for all of them, or none.
pub fn sentences(impacts: &[Impact]) -> Vec<String> {
    let each = impacts.iter().map(|one| {
        format!(
            "{}× for {}{}",
            figure(one.impact_p50),
            one.test,
            at_size(one.size)
        )
    });
    let sentence = format!(
        "the median time, over that alone, is {}",
        words::some_of(each, 6)
    );
    Vec::from_iter((!impacts.is_empty()).then_some(sentence))
}
