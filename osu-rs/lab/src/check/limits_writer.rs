//! Writes the limits that healthy runs keep, with room for the noise of later ones.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use osu_model::{catalog, metric};

use super::limits::FORMAT_VERSION;
use super::measured::{Measured, SUMMARIES, TAILS};
use super::noise::{self, Noise, STEADY_SIZES};
use super::scope::Scope;
use crate::data::{Log, Shape};
use crate::words;

/// Every row must keep its limit, so a noisy row gets more room than a table does in a baseline.
const ROOM: f64 = 2.6;
/// Larger messages also share the caches and the memory with whatever else runs.
const ROOM_OF_LARGE_SIZES: f64 = 4.5;
const LARGEST_SMALL_SIZE: u64 = 4096;
const MORE_FOR_FEW_LAUNCHES: f64 = 1.25;
const ENOUGH_LAUNCHES: usize = 3;
const ROOM_OF_TAILS: f64 = 10.0;
/// What one stall adds to the computation in every iteration of a size.
const ROOM_OF_COMPUTATION_US: f64 = 1000.0;
/// Neighbouring sizes share a limit if that widens none of them by more than this.
const SHARING: f64 = 1.15;
/// The most that the reader of limits files takes.
const MOST_BYTES: usize = 1 << 20;

/// All that a limit can tell tables apart by.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Subject<'a> {
    benchmark: &'a str,
    datatype: Option<&'a str>,
    ranks: Option<u32>,
    pass: Option<&'a str>,
    metric: &'a str,
}

/// The highest cost that each size may have.
type Bounds = BTreeMap<Option<u64>, f64>;

pub fn toml(logs: &[Log], scope: &Scope) -> Result<String> {
    let tables = Measured::all_in(logs, scope);
    let noise = Noise::of(&tables);
    let mut subjects: BTreeMap<Subject<'_>, Bounds> = BTreeMap::new();
    for table in &tables {
        let shape = &table.kind.shape;
        if catalog::find(&shape.benchmark).is_none() {
            words::warn(&format!(
                "`{}` gets no limits, because no benchmark has that name",
                shape.benchmark
            ));
            continue;
        }
        for name in metrics(table, scope) {
            let subject = Subject::new(shape, name);
            let worst = subject.worst_costs(logs);
            let bounds = subjects.entry(subject).or_default();
            let sizes = Vec::from_iter(table.metrics[name].keys().copied());
            for (index, size) in sizes.iter().enumerate() {
                let mut bound = worst[size] + room(&noise, table, name, &sizes, index).ln();
                if table.computes() && name == metric::P50 {
                    bound = (bound.exp() + ROOM_OF_COMPUTATION_US).ln();
                }
                let known = bounds.entry(*size).or_insert(bound);
                *known = known.max(bound);
            }
        }
    }
    ensure!(
        !subjects.is_empty(),
        "the results have no figures to set limits on"
    );

    let launches = tables.iter().map(|table| table.facts.launches).max();
    let mut text = format!(
        "# `osu-lab check --write-limits` made these limits from {}.\nformat_version = {FORMAT_VERSION}\n",
        words::count(launches.unwrap_or(0), "healthy launch")
    );
    for (subject, bounds) in &subjects {
        text.extend(
            shared(bounds)
                .into_iter()
                .map(|(sizes, bound)| subject.limit(sizes, bound)),
        );
    }
    ensure!(
        text.len() <= MOST_BYTES,
        "the limits would be over 1 MiB; choose fewer with --benchmark or --sizes"
    );
    Ok(text)
}

fn metrics<'a>(table: &'a Measured, scope: &'a Scope) -> Vec<&'a str> {
    let mut names = Vec::from_iter(scope.metric.iter().map(String::as_str));
    if names.is_empty() {
        names = table.usual_figures(true);
        names.extend(SUMMARIES);
    }
    names.retain(|name| table.has(name));
    names.sort_unstable();
    names.dedup();
    names
}

/// How many times worse than its worst healthy value the size at `index` may be.
fn room(noise: &Noise, table: &Measured, name: &str, sizes: &[Option<u64>], index: usize) -> f64 {
    if TAILS.contains(&name) || name == metric::MAX {
        return ROOM_OF_TAILS;
    }
    let is_large = sizes[index] > Some(LARGEST_SMALL_SIZE);
    let mut widest = if is_large { ROOM_OF_LARGE_SIZES } else { ROOM };
    if table.facts.launches < ENOUGH_LAUNCHES {
        widest *= MORE_FOR_FEW_LAUNCHES;
    }
    // A row fails alone, so it must be steady itself, and so must every run that holds it.
    let length = STEADY_SIZES.min(sizes.len());
    let runs = sizes
        .windows(length)
        .filter(|run| run.contains(&sizes[index]));
    let own = table.has(metric::P90).then_some(&sizes[index..=index]);
    let limit = |run| {
        noise
            .limit(table, name, run)
            .filter(|_| !table.is_within_node())
            .unwrap_or(widest)
    };
    runs.chain(own).map(limit).fold(1.0, f64::max).min(widest)
}

/// Each run of sizes that can share a limit, as its first and last size, and that limit.
fn shared(bounds: &Bounds) -> Vec<([Option<u64>; 2], f64)> {
    let mut runs: Vec<([Option<u64>; 2], [f64; 2])> = Vec::new();
    for (&size, &bound) in bounds {
        match runs.last_mut() {
            Some(([Some(_), last], [low, high]))
                if high.max(bound) - low.min(bound) <= SHARING.ln() =>
            {
                (*last, *low, *high) = (size, low.min(bound), high.max(bound));
            }
            _ => runs.push(([size; 2], [bound; 2])),
        }
    }
    runs.into_iter()
        .map(|(sizes, [_, high])| (sizes, high))
        .collect()
}

impl<'a> Subject<'a> {
    fn new(shape: &'a Shape, metric: &'a str) -> Self {
        Self {
            benchmark: &shape.benchmark,
            datatype: shape.datatype.as_deref(),
            ranks: shape.ranks,
            pass: shape.pass.as_deref(),
            metric,
        }
    }

    /// Of every row that its limits will cover: all rounds of a soak run, and tables that state more.
    fn worst_costs(&self, logs: &[Log]) -> Bounds {
        let covers_text = |own: Option<&str>, other: &Option<String>| {
            own.is_none_or(|own| {
                other
                    .as_ref()
                    .is_some_and(|other| other.eq_ignore_ascii_case(own))
            })
        };
        let tables = logs.iter().flat_map(|log| &log.tables).filter(|table| {
            let shape = &table.shape;
            shape.benchmark == self.benchmark
                && covers_text(self.datatype, &shape.datatype)
                && covers_text(self.pass, &shape.pass)
                && self.ranks.is_none_or(|ranks| shape.ranks == Some(ranks))
        });
        let mut worst = Bounds::new();
        for row in tables.flat_map(|table| &table.rows) {
            if let Some(value) = row.value(self.metric) {
                // No rate above zero would let a rate that was printed as 0.00 pass.
                let cost = match metric::higher_is_better(self.metric) && value <= 0.0 {
                    true => f64::INFINITY,
                    false => noise::cost(self.metric, value),
                };
                let known = worst.entry(row.size).or_insert(cost);
                *known = known.max(cost);
            }
        }
        worst
    }

    fn limit(&self, sizes: [Option<u64>; 2], bound: f64) -> String {
        let size = match sizes {
            [Some(first), Some(last)] if first < last => Some(quoted(&format!("{first}:{last}"))),
            [only, _] => only.map(|size| quoted(&size.to_string())),
        };
        let side = if metric::higher_is_better(self.metric) {
            "min"
        } else {
            "max"
        };
        let keys = [
            ("benchmark", Some(quoted(self.benchmark))),
            ("datatype", self.datatype.map(quoted)),
            ("ranks", self.ranks.map(|ranks| ranks.to_string())),
            ("pass", self.pass.map(quoted)),
            ("size", size),
            ("metric", Some(quoted(self.metric))),
            (
                side,
                Some(words::figure(noise::value_of(self.metric, bound))),
            ),
        ];
        let lines = keys
            .into_iter()
            .filter_map(|(key, value)| Some(format!("{key} = {}\n", value?)));
        format!("\n[[limits]]\n{}", String::from_iter(lines))
    }
}

/// TOML's strings are JSON's, except that it forbids a bare U+007F.
fn quoted(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    json.replace('\x7f', "\\u007f")
}
