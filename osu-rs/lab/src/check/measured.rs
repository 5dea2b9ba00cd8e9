//! Launches pooled by table, with all the metrics that a table is judged by.

use std::collections::{BTreeMap, HashMap};

use osu_model::metric;

use super::scope::Scope;
use crate::data::Log;
use crate::load::facts::Facts;
use crate::load::{Cell, Collector, Kind};
use crate::stats;

/// The figures of a link map's class, which has no samples, and of congestion.
pub const SUMMARIES: [&str; 6] = [
    metric::WORST_BANDWIDTH,
    metric::WORST_LATENCY,
    metric::BISECTION,
    metric::OVERSUBSCRIPTION,
    metric::IMPACT_P50,
    metric::IMPACT_P99,
];
pub const TAILS: [&str; 3] = [metric::P99, metric::WORST_LATENCY, metric::IMPACT_P99];
const OTHERS: [&str; 10] = [
    metric::STEAL,
    metric::MEAN,
    metric::ITERATIONS,
    metric::CORE_DISTANCE,
    metric::LATENCY,
    metric::P50,
    metric::P90,
    metric::P99,
    metric::LINE_RATE,
    metric::COMPUTE,
];

pub type Cells = BTreeMap<Option<u64>, Cell>;

/// The launches of one table.
pub struct Measured {
    /// Without a metric.
    pub kind: Kind,
    pub metrics: BTreeMap<String, Cells>,
    pub facts: Facts,
}

impl Measured {
    /// The tables that `scope` selects, in the order in which they ran.
    pub fn all_in(logs: &[Log], scope: &Scope) -> Vec<Self> {
        let selection = scope.selection();
        let mut collector = Collector::new(String::new(), &selection);
        let known = SUMMARIES.into_iter().chain(OTHERS).map(str::to_owned);
        collector.beside = known.chain(scope.metric.iter().cloned()).collect();
        logs.iter().for_each(|log| collector.add_tables(log));

        let mut tables = BTreeMap::new();
        for (mut kind, series) in collector.finish().series {
            let name = std::mem::take(&mut kind.metric);
            let table = tables.entry(kind.clone()).or_insert_with(|| Self {
                kind,
                metrics: BTreeMap::new(),
                facts: series.facts,
            });
            table.metrics.insert(name, series.cells);
        }
        let mut places = HashMap::new();
        for (place, table) in logs.iter().flat_map(|log| &log.tables).enumerate() {
            places.entry(&table.shape).or_insert(place);
        }
        let mut tables = Vec::from_iter(tables.into_values());
        tables.sort_by_key(|table| places[&table.kind.shape]);
        tables
    }

    pub fn has(&self, name: &str) -> bool {
        self.metrics.contains_key(name)
    }

    /// Each launch's value, in ascending order.
    pub fn values(&self, name: &str, size: Option<u64>) -> Option<&[f64]> {
        Some(&self.metrics.get(name)?.get(&size)?.values)
    }

    /// What its text table shows: the main figure, or a column for each window.
    pub fn main_figures(&self) -> Vec<&str> {
        match self.kind.shape.main_metric(|name| self.has(name)) {
            Some(main) => vec![main],
            None => (self.metrics.keys().map(String::as_str))
                .filter(|name| name.starts_with("window"))
                .collect(),
        }
    }

    /// The figures that say how fast it usually is. One stall moves a mean, so that is the median
    /// unless `with_median` is false or it has none.
    pub fn usual_figures(&self, with_median: bool) -> Vec<&str> {
        if with_median && self.has(metric::P50) {
            return vec![metric::P50];
        }
        let mut figures = self.main_figures();
        if self.kind.shape.is_link_map()
            && self.has(metric::LATENCY)
            && figures != [metric::LATENCY]
        {
            figures.push(metric::LATENCY);
        }
        figures
    }

    /// Whether the hypervisor took a rank's CPU for most of the time at this size.
    pub fn was_stolen(&self, size: Option<u64>) -> bool {
        let figures = [metric::STEAL, metric::MEAN, metric::ITERATIONS];
        match figures.map(|name| self.values(name, size).map(stats::median)) {
            [Some(stolen), Some(mean), Some(iterations)] => stolen > mean * iterations / 2.0,
            _ => false,
        }
    }

    /// Whether all ranks were on one node, as far as the logs tell.
    pub fn is_within_node(&self) -> bool {
        self.facts.value("nodes").as_deref() == Some("1")
    }

    /// Whether its iterations hold a computation. That is as long as a mean which was measured
    /// just before, so one stall there lengthens every iteration of the size.
    pub fn computes(&self) -> bool {
        self.has(metric::COMPUTE)
    }
}
