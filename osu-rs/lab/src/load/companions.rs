//! The figures and counters of a row that are kept beside the compared one.

use std::sync::LazyLock;

use osu_model::metric;

use crate::data::{MetricName, Row};
use crate::stats;

/// In the order in which a table of numbers shows them.
pub const FIGURES: [&str; 28] = [
    metric::P50,
    metric::P99,
    metric::SLOWEST_MEAN,
    metric::SLOWEST_P99,
    metric::CLOCK_ERROR,
    metric::DEFAULT_TIME,
    metric::TUNED_TIME,
    metric::IMPACT_P99,
    metric::ALONE_P50,
    metric::LOADED_P50,
    metric::ALONE_P99,
    metric::LOADED_P99,
    metric::LATENCY,
    metric::BANDWIDTH,
    metric::WORST_LATENCY,
    metric::WORST_BANDWIDTH,
    "p50_mb_s",
    "p99_mb_s",
    metric::ITERATIONS,
    metric::BUS_BANDWIDTH,
    metric::MESSAGE_RATE,
    metric::OVERLAP,
    metric::PURE_COMMUNICATION,
    metric::SCALING_EFFICIENCY,
    metric::LINE_RATE,
    metric::RANK_MIN,
    metric::RANK_MAX,
    metric::MAX,
];

/// Each counter, and the gap between two sides that like launches rarely reach.
const COUNTERS: [(&str, f64); 6] = [
    (metric::CORE_DISTANCE, 100.0),
    (metric::PAGE_FAULTS_TIMED, 100.0),
    (metric::PAGE_FAULTS_WARMUP, 100.0),
    (metric::INVOLUNTARY_SWITCHES, 50.0),
    (metric::THROTTLED, 1000.0),
    (metric::RETRANSMISSIONS, 10.0),
];
/// The same for the events of `-P`.
const EVENT_GAP: f64 = 1000.0;
static EVENT_START: LazyLock<String> = LazyLock::new(|| metric::event(""));

/// If `name` is a counter, the least gap in it that is worth a mention.
pub fn notable_gap(name: &str) -> Option<f64> {
    let declared = COUNTERS.iter().find(|(own, _)| *own == name);
    (declared.map(|(_, gap)| *gap)).or_else(|| name.starts_with(&*EVENT_START).then_some(EVENT_GAP))
}

/// By metric, one value for each launch that has it.
#[derive(Debug, Clone, Default)]
pub struct Companions(Vec<(MetricName, Vec<f64>)>);

impl Companions {
    /// Adds one launch, from its `rows` of one size.
    pub fn add<'a>(&mut self, rows: impl Iterator<Item = &'a Row> + Clone, compared: &str) {
        let Some(first) = rows.clone().next() else {
            return;
        };
        for (name, _) in first.values.iter().filter(|(name, _)| name != compared) {
            if FIGURES.contains(&&**name) || notable_gap(name).is_some() {
                let median = stats::median_of(rows.clone().filter_map(|row| row.value(name)));
                self.values_mut(name).extend(median);
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        for (name, values) in other.0 {
            self.values_mut(&name).extend(values);
        }
    }

    fn values_mut(&mut self, name: &MetricName) -> &mut Vec<f64> {
        let place = self.0.iter().position(|(own, _)| own == name);
        let place = place.unwrap_or_else(|| {
            self.0.push((name.clone(), Vec::with_capacity(1)));
            self.0.len() - 1
        });
        &mut self.0[place].1
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| &**name)
    }

    /// In no order.
    pub fn values(&self, name: &str) -> &[f64] {
        let found = self.0.iter().find(|(own, _)| own == name);
        found.map_or(&[], |(_, values)| values)
    }

    /// Over the launches.
    pub fn median(&self, name: &str) -> Option<f64> {
        stats::median_of(self.values(name).iter().copied())
    }
}
