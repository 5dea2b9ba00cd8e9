//! From a size's samples to its named figures.

use std::collections::BTreeMap;

use osu_model::metric;
use osu_model::record::{RankRow, Row};

use super::distribution::Distribution;
use crate::options::Percent;

/// What a benchmark reports.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Figure {
    /// The time of an iteration, divided by the one-way trips in it.
    Latency { legs: u32 },
    /// What all ranks together deliver in an iteration, divided by its time.
    Bandwidth { messages: usize, bytes_each: usize },
}

impl Figure {
    /// Turns an iteration's seconds into a sample.
    pub(super) fn microseconds_per_second(self) -> f64 {
        match self {
            Self::Latency { legs } => 1e6 / f64::from(legs),
            Self::Bandwidth { .. } => 1e6,
        }
    }

    /// The row of a size whose iterations, averaged over the ranks that took times, are `samples`.
    /// `mean` makes the figure: theirs, or that of a loop without clock readings.
    pub(super) fn row(
        self,
        mean: f64,
        samples: &Distribution,
        ranks: Vec<RankRow>,
        asked: &[Percent],
    ) -> Row {
        let mut metrics = BTreeMap::new();
        let mut set = |name: &str, value: f64| metrics.insert(name.to_owned(), value);
        let count = samples.count();
        set(metric::ITERATIONS, count as f64);
        set(metric::MEAN, samples.mean());
        set(metric::MIN, samples.nth(1));
        set(metric::MAX, samples.nth(count));
        for percent in [50, 90, 99].map(Percent::whole).iter().chain(asked) {
            set(
                &metric::time_percentile(percent),
                samples.percentile(*percent),
            );
        }
        if let Some(precision) = samples.median_precision() {
            set(metric::PRECISION, precision);
        }
        let (stalls, share) = samples.stalls();
        set(metric::STALLS, stalls as f64);
        set(metric::STALL_SHARE, share);

        let means = || {
            ranks
                .iter()
                .filter_map(|rank| Some((rank.mean_us?, rank.rank)))
        };
        if let Some((mean, rank)) =
            means().reduce(|slowest, next| if next.0 > slowest.0 { next } else { slowest })
        {
            set(metric::RANK_MAX, mean);
            set(metric::SLOWEST_RANK, rank.into());
            set(
                metric::RANK_MIN,
                means().fold(mean, |lowest, (mean, _)| lowest.min(mean)),
            );
        }
        let firsts: Vec<f64> = ranks
            .iter()
            .filter_map(|rank| rank.first_iteration_us)
            .collect();
        if !firsts.is_empty() {
            set(
                metric::FIRST_ITERATION,
                firsts.iter().sum::<f64>() / firsts.len() as f64,
            );
        }

        match self {
            Self::Latency { .. } => {
                set(metric::LATENCY, mean);
            }
            Self::Bandwidth {
                messages,
                bytes_each,
            } => {
                // Bytes a microsecond are megabytes a second.
                let bytes = messages as f64 * bytes_each as f64;
                set(metric::BANDWIDTH, bytes / mean);
                set(metric::MESSAGE_RATE, messages as f64 * 1e6 / mean);
                for percent in asked {
                    // As in OMB, bandwidths ascend: P99 is a fast iteration.
                    let time = samples.nth(count + 1 - percent.position(count));
                    set(&metric::bandwidth_percentile(percent), bytes / time);
                }
            }
        }
        Row {
            metrics,
            histogram: !samples.is_exact(),
            ranks,
            ..Row::default()
        }
    }
}
