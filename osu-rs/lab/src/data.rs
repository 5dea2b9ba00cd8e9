//! Results as the readers deliver them, whatever the format was.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use osu_model::record::{Bottleneck, Run, Skipped, Slow, Warning};
use osu_model::{catalog, metric};
use serde::Serialize;

use crate::link_map::LinkMap;
use crate::network::{Network, Settings};
use crate::words;

/// What one file held.
#[derive(Debug, Default)]
pub struct Log {
    pub source: String,
    pub tables: Vec<Table>,
    pub maps: Vec<LinkMap>,
    /// The findings of link maps that were printed as text, and that no record in `maps` holds.
    pub printed_findings: Vec<Slow>,
    /// When each record in it began, in seconds since 1970.
    pub record_starts: Vec<f64>,
    /// What suites left out.
    pub skipped: Vec<Skipped>,
    /// Why launches that left no table failed.
    pub failures: Vec<String>,
    /// What was passed over, and why.
    pub remarks: Vec<String>,
}

impl Log {
    pub fn new(source: impl Into<String>) -> Self {
        Self {
            source: source.into(),
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.tables.is_empty() && self.failures.is_empty()
    }

    pub fn has_rows(&self) -> bool {
        self.tables.iter().any(|table| !table.rows.is_empty())
    }

    /// The slow links and nodes that its link maps named.
    pub fn findings(&self) -> impl Iterator<Item = &Slow> {
        let recorded = self.maps.iter().flat_map(|map| &map.slow);
        recorded.chain(&self.printed_findings)
    }

    pub fn bottlenecks(&self) -> impl Iterator<Item = &Bottleneck> {
        let recorded = self.maps.iter().flat_map(|map| &map.bottlenecks);
        recorded.chain(
            self.tables
                .iter()
                .flat_map(|table| &table.printed_bottlenecks),
        )
    }

    /// When each record began, and the earliest time that the other tables state.
    pub fn starts(&self) -> Vec<f64> {
        let others = self.tables.iter().filter(|table| table.run.is_none());
        let earliest = others.filter_map(Table::start).reduce(f64::min);
        self.record_starts.iter().copied().chain(earliest).collect()
    }

    /// One sentence for each run that died or failed validation.
    pub fn failure_reports(&self) -> impl Iterator<Item = String> {
        let of_tables = self.tables.iter().filter_map(|table| {
            let reason = table.failure.as_ref()?;
            let progress = match table.rows.last() {
                None => "with no rows".to_owned(),
                Some(Row { size: None, .. }) => "after its row".to_owned(),
                Some(Row {
                    size: Some(size), ..
                }) => format!("after size {size}"),
            };
            let (name, number) = (&table.shape.benchmark, table.number);
            Some(match table.is_only_damaged {
                true => format!("{name} (table {number}) is damaged: {reason}"),
                false => format!("{name} (table {number}) failed {progress}: {reason}"),
            })
        });
        let of_launches = self
            .failures
            .iter()
            .map(|why| format!("failed with no rows: {why}"));
        of_tables
            .chain(of_launches)
            .map(|report| format!("{}: {report}", self.source))
    }
}

/// One sweep over message sizes.
#[derive(Debug, Default)]
pub struct Table {
    /// Counts the file's tables from 1.
    pub number: u32,
    /// Which of the file's launches made it, where the file tells.
    pub launch: Option<u32>,
    pub shape: Shape,
    /// Such as `OMB 5.8`.
    pub program: Option<String>,
    pub command: Option<String>,
    /// The distinct hosts in rank order, where the log names them.
    pub hosts: Vec<String>,
    pub rows: Vec<Row>,
    /// The opening line of an osu-rs record.
    pub run: Option<Rc<Run>>,
    /// What the library or the machine chose, where a record tells.
    pub observed: BTreeMap<String, String>,
    /// What carried the bytes of its launch, where a record tells.
    pub network: Option<Rc<Network>>,
    pub library_settings: Option<Rc<Settings>>,
    pub warnings: Vec<Warning>,
    /// Those of a link map that was printed as text.
    pub printed_bottlenecks: Vec<Bottleneck>,
    pub failure: Option<String>,
    /// Whether that is about rows of the log, with no sign that the run itself failed.
    pub is_only_damaged: bool,
}

impl Table {
    /// In seconds since 1970. Outside a record, only the rows of a soak run state a time.
    pub fn start(&self) -> Option<f64> {
        match &self.run {
            Some(run) => Some(run.time).filter(|time| *time > 0.0),
            None => self.rows.first()?.value(metric::TIME),
        }
    }

    /// An empty table that follows this one under the same title.
    pub fn sequel(&self) -> Self {
        Self {
            shape: self.shape.clone(),
            program: self.program.clone(),
            command: self.command.clone(),
            hosts: self.hosts.clone(),
            ..Self::default()
        }
    }

    /// Whether it holds all rounds of a soak run, so that its sizes repeat.
    pub fn is_soak(&self) -> bool {
        self.rows
            .first()
            .is_some_and(|row| row.value(metric::TIME).is_some())
    }
}

/// Each of `names` once, in the order in which they first come.
pub fn distinct<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut seen = HashSet::new();
    let new = names.into_iter().filter(|name| seen.insert(*name));
    new.map(str::to_owned).collect()
}

/// What a table measures. Tables of different shapes are never pooled. `None` is "not stated".
#[derive(Debug, Default, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Shape {
    pub benchmark: String,
    pub datatype: Option<String>,
    pub ranks: Option<u32>,
    /// The name of a study's set of options.
    pub options: Option<String>,
    pub pass: Option<String>,
    pub traced: bool,
    pub settings: BTreeMap<String, String>,
}

impl Shape {
    /// What is stated besides the benchmark and its settings, as in `["MPI_INT", "2 ranks"]`.
    pub fn qualifiers(&self) -> Vec<String> {
        let parts = [
            self.datatype.clone(),
            self.ranks.map(|ranks| words::count(ranks, "rank")),
            self.options.clone(),
            self.pass.as_ref().map(|pass| {
                if self.is_link_map() {
                    pass.clone()
                } else {
                    format!("pass {pass}")
                }
            }),
            self.traced.then(|| "traced".to_owned()),
        ];
        parts.into_iter().flatten().collect()
    }

    /// Such as `allreduce · MPI_INT · 2 ranks`.
    pub fn title(&self) -> String {
        let mut parts = self.qualifiers();
        parts.insert(0, self.benchmark.clone());
        parts.join(" · ")
    }

    pub fn is_link_map(&self) -> bool {
        self.benchmark == catalog::LINK_MAP.name
    }
}

pub type MetricName = Cow<'static, str>;

#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    /// Bytes; `None` for barriers and start-up tests.
    pub size: Option<u64>,
    /// Finite figures, under the names in [`osu_model::metric`].
    pub values: Vec<(MetricName, f64)>,
}

impl Row {
    pub fn value(&self, metric: &str) -> Option<f64> {
        self.values
            .iter()
            .find(|(name, _)| name == metric)
            .map(|&(_, value)| value)
    }

    pub fn main_metric(&self) -> Option<&'static str> {
        let mains = metric::ALL
            .iter()
            .filter_map(|metric| Some((metric.main?, metric.name)));
        let present = mains.filter(|(_, name)| self.value(name).is_some());
        present.min().map(|(_, name)| name)
    }
}
