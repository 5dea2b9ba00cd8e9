//! Results as the readers deliver them, whatever the format was.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use osu_model::peer::{self, Tool};
use osu_model::record::{Bottleneck, Run, Skipped, Slow, Warning};
use osu_model::{catalog, metric};
use serde::Serialize;

use crate::link_map::LinkMap;
use crate::network::{Network, Settings};
use crate::words;

/// What messages say of a file from which nothing was read.
pub const NO_RESULTS: &str = "no OSU, nccl-tests or IMB results";

/// The setting in which an unnamed table of nccl-tests has what its columns show of the collective.
pub const COLUMNS: &str = "columns";

/// The setting in which a text table of `osu tune` has what a record has as its pass.
pub const COLLECTIVE: &str = "collective";

/// The names in [`Table::observed`] of what the logs of nccl-tests, rccl-tests and IMB tell.
pub mod observed {
    /// Such as `NCCL 2.29.2`.
    pub const LIBRARY: &str = "library";
    /// The models, such as `NVIDIA H100 80GB HBM3`.
    pub const GPU: &str = "GPU";
    /// How many hosts there were.
    pub const NODES: &str = "nodes";
    /// What the library chose for the way between hosts: NCCL's `IB`, `Socket` or
    /// `AWS Libfabric (efa)`, or the libfabric provider of Intel MPI. One host has none.
    pub const NETWORK: &str = "network";
    /// The RDMA ports that NCCL found, such as `mlx5_0:1/IB, mlx5_1:1/IB`. One host has none.
    pub const PORTS: &str = "RDMA ports";
    /// The kinds of NCCL's channels, such as `NET/IB/GDRDMA, P2P`.
    pub const CHANNELS: &str = "channels";
    /// `NAME=VALUE` for each, or `none`. Only the JSON of nccl-tests has them.
    pub const VARIABLES: &str = "tuning variables";
}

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

    /// Says so if it holds a table of another tool that does not name its benchmark.
    pub fn remark_on_unnamed(&self) -> Option<String> {
        let with_rows = self.tables.iter().filter(|table| !table.rows.is_empty());
        let mut names = with_rows.map(|table| &table.shape.benchmark);
        let name = names.find(|name| peer::is_unnamed(name) && Tool::of(name) != Tool::Omb)?;
        Some(format!(
            "it does not say which benchmark ran, so that is called {name}; echo the command above the output to name it"
        ))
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
    /// Equal for the tables of a launch that wrote them twice, as text and as JSON.
    pub fingerprint: Option<u64>,
    pub shape: Shape,
    /// Such as `OMB 5.8`.
    pub program: Option<String>,
    pub command: Option<String>,
    /// The distinct hosts in rank order, where the log names them.
    pub hosts: Vec<String>,
    pub rows: Vec<Row>,
    /// The opening line of an osu-rs record.
    pub run: Option<Rc<Run>>,
    /// What the library or the machine chose, where a record or [another tool's log](observed) tells.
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

    /// Moves into its shape what its rows or its comments say of that: the ranks of a rank sweep,
    /// and the collective of `osu tune`.
    pub fn settle_shape(&mut self) {
        let shape = &mut self.shape;
        let stated = shape.settings.remove(catalog::RANKS_SETTING);
        let of_rows = self
            .rows
            .first()
            .and_then(|row| row.value(metric::SWEEP_RANKS));
        let ranks =
            (stated.and_then(|ranks| ranks.parse().ok())).or(of_rows.map(|ranks| ranks as u32));
        shape.ranks = ranks.or(shape.ranks);
        let collective = shape
            .settings
            .remove(COLLECTIVE)
            .filter(|_| shape.is_tuning());
        shape.pass = collective.or(shape.pass.take());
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

    /// The figure by which one of its rows is judged.
    pub fn main_metric(&self, row: &Row) -> Option<&'static str> {
        self.shape.main_metric(|name| row.value(name).is_some())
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
                if self.is_link_map() || self.is_tuning() {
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

    /// The figure by which such a table is judged, among those that it `has`.
    pub fn main_metric(&self, has: impl Fn(&str) -> bool) -> Option<&'static str> {
        // Other tools work their rates out from this time, and round those of small sizes to 0.
        if Tool::of(&self.benchmark) != Tool::Omb && has(metric::LATENCY) {
            return Some(metric::LATENCY);
        }
        let mains = metric::ALL
            .iter()
            .filter_map(|metric| Some((metric.main?, metric.name)));
        let present = mains.filter(|(_, name)| has(name));
        present.min().map(|(_, name)| name)
    }

    pub fn is_tuning(&self) -> bool {
        self.benchmark == catalog::TUNE.name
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
}
