//! Counters, such as page faults, that differ between two sides and may explain their times.

use std::collections::BTreeMap;

use osu_model::metric;

use super::judge::Curve;
use crate::load::Cell;
use crate::load::companions::notable_gap;
use crate::load::facts::Difference;
use crate::{stats, words};

/// One side must have counted this many times as much as the other.
const FACTOR: f64 = 2.0;

/// A counter at the size where the sides lie furthest apart.
pub struct CounterGap<'a> {
    pub metric: &'a str,
    pub size: Option<u64>,
    /// Of the baseline's launches and the candidate's.
    pub medians: [f64; 2],
}

impl CounterGap<'_> {
    fn width(&self) -> f64 {
        (self.medians[0] - self.medians[1]).abs()
    }

    pub fn difference(&self) -> Difference {
        let [baseline, candidate] = self
            .medians
            .map(|median| words::number(median) + &words::at_size(self.size));
        Difference {
            what: words::measure_with_unit(self.metric),
            baseline,
            candidate,
        }
    }
}

/// The sides' medians, if they differ by more than their launches and their iterations do.
fn unlike_medians(cells: [&Cell; 2], name: &str) -> Option<[f64; 2]> {
    let least_gap = notable_gap(name)?;
    let quartiles = cells.map(|cell| {
        let mut values = cell.companions.values(name).to_vec();
        values.sort_by(f64::total_cmp);
        (!values.is_empty()).then(|| [0.25, 0.5, 0.75].map(|share| stats::quantile(&values, share)))
    });
    let quartiles = [quartiles[0]?, quartiles[1]?];
    let more = usize::from(quartiles[1][1] > quartiles[0][1]);
    let (high, low) = (quartiles[more], quartiles[1 - more]);
    let iterations = [more, 1 - more].map(|side| cells[side].companions.median(metric::ITERATIONS));
    // A longer loop counts more.
    let is_of_loop = ![metric::PAGE_FAULTS_WARMUP, metric::CORE_DISTANCE].contains(&name);
    let longer = match iterations {
        [Some(own), Some(other)] if is_of_loop => (own / other).max(1.0),
        _ => 1.0,
    };
    (high[1] - low[1] >= least_gap && high[1] >= FACTOR * longer * low[1] && high[0] > low[2])
        .then(|| quartiles.map(|side| side[1]))
}

impl<'a> Curve<'a> {
    pub fn counter_gaps(&self) -> Vec<CounterGap<'a>> {
        let mut widest: BTreeMap<&str, CounterGap<'_>> = BTreeMap::new();
        for size in self.points.iter().map(|point| point.size) {
            let Some(cells) = self.cells(size) else {
                continue;
            };
            for metric in cells[0].companions.names() {
                let gap = unlike_medians(cells, metric).map(|medians| CounterGap {
                    metric,
                    size,
                    medians,
                });
                let is_wider = |gap: &CounterGap<'_>| {
                    widest
                        .get(metric)
                        .is_none_or(|known| gap.width() >= known.width())
                };
                if let Some(gap) = gap.filter(is_wider) {
                    widest.insert(metric, gap);
                }
            }
        }
        widest.into_values().collect()
    }
}
