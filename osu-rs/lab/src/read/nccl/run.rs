//! One launch of nccl-tests, whether text or JSON told of it, and the tables that it gives.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::iter::successors;

use osu_model::metric;
use osu_model::peer::Tool;
pub use osu_model::peer::{IN_PLACE, OUT_OF_PLACE};

use super::transport::Transport;
use crate::data::{self, Row, Shape, Table, observed};
use crate::read::flaws::{self, Flaws};
use crate::read::gaps;
use crate::words;

/// Each has a program, such as `all_reduce_perf`.
#[rustfmt::skip]
const COLLECTIVES: [&str; 12] = [
    "all_gather", "all_reduce", "all_reduce_bias", "alltoall", "alltoallv", "broadcast", "gather",
    "hypercube", "reduce", "reduce_scatter", "scatter", "sendrecv",
];

/// The collective of a program such as `./build/all_reduce_perf` or `all_reduce_perf_mpi`.
pub fn collective_of(program: &str) -> Option<&'static str> {
    let name = program.rsplit('/').next()?;
    let name = name
        .strip_suffix("_mpi")
        .unwrap_or(name)
        .strip_suffix("_perf")?;
    COLLECTIVES.into_iter().find(|known| *known == name)
}

/// The collective that rccl-tests' JSON calls `AllReduce` or `AlltoAll`.
pub fn collective_titled(title: &str) -> Option<&'static str> {
    let is_it = |known: &&str| known.replace('_', "").eq_ignore_ascii_case(title);
    COLLECTIVES.into_iter().find(is_it)
}

#[derive(Clone, Copy)]
pub enum Step {
    Factor(u64),
    Bytes(u64),
}

/// What a run's heading says that it was asked to do.
pub struct Options {
    pub minimum: Option<u64>,
    pub maximum: Option<u64>,
    pub step: Option<Step>,
    pub iterations: Option<u64>,
    pub aggregated: u64,
    pub graph_launches: u64,
    pub misalignment: u64,
    pub is_blocking: bool,
}

impl Options {
    /// How many sizes a sweep has.
    fn sizes(&self) -> Option<u64> {
        let (minimum, maximum) = (self.minimum?, self.maximum?.max(self.minimum?));
        match self.step? {
            Step::Bytes(step) => (maximum - minimum).checked_div(step)?.checked_add(1),
            Step::Factor(factor) if factor > 1 && minimum > 0 => {
                let sizes = successors(Some(minimum), |size| size.checked_mul(factor));
                Some(sizes.take_while(|size| *size <= maximum).count() as u64)
            }
            Step::Factor(_) => None,
        }
    }

    /// Those that change what a time means.
    fn mode(&self) -> String {
        let modes = [
            (self.aggregated > 1).then(|| format!("{} aggregated", self.aggregated)),
            (self.graph_launches > 0).then(|| "graph".to_owned()),
            (self.misalignment > 0).then(|| format!("unaligned by {}", self.misalignment)),
            self.is_blocking.then(|| "blocking".to_owned()),
        ];
        let modes = modes
            .into_iter()
            .flatten()
            .reduce(|all, next| format!("{all}, {next}"));
        modes.unwrap_or_else(|| "default".to_owned())
    }
}

pub struct Device {
    pub rank: u32,
    /// `NCCL_TESTS_SPLIT` divides the ranks into groups that run side by side.
    pub group: u32,
    pub pid: u32,
    pub host: String,
    pub model: String,
}

/// What tells a run's sweeps apart.
pub struct Key<'a> {
    pub datatype: &'a str,
    pub redop: Option<&'a str>,
    pub root: Option<i32>,
    pub bytes_per_count: Option<u64>,
}

pub enum Check {
    NotMade,
    Wrong(f64),
    /// The largest difference from the right result.
    Error(f64),
}

/// The figures of one size in one pass.
pub struct Reading {
    pass: Option<&'static str>,
    row: Row,
    pub check: Check,
}

impl Reading {
    pub fn new(pass: Option<&'static str>, size: u64) -> Self {
        let row = Row {
            size: Some(size),
            values: Vec::with_capacity(5),
        };
        let check = Check::NotMade;
        Self { pass, row, check }
    }

    pub fn add(&mut self, name: &'static str, value: f64) {
        self.row
            .values
            .extend(value.is_finite().then_some((name.into(), value)));
    }

    /// Takes GB/s. It rounds to bytes, so that 223.39 does not become 223389.99999999997.
    pub fn add_gigabytes(&mut self, name: &'static str, value: f64) {
        self.add(name, (value * 1e9).round() / 1e6);
    }
}

struct Sweep {
    datatype: String,
    redop: Option<String>,
    root: Option<i32>,
    bytes_per_count: Option<u64>,
    passes: Vec<(Option<&'static str>, Vec<Row>)>,
}

#[derive(Default)]
pub struct Run {
    pub is_rccl: bool,
    pub collective: Option<String>,
    pub version: Option<String>,
    /// That of NCCL or RCCL.
    pub library_version: Option<String>,
    pub command: Option<String>,
    pub options: Option<Options>,
    pub devices: Vec<Device>,
    /// Where `devices` does not show it.
    pub ranks: Option<u32>,
    pub observed: BTreeMap<String, String>,
    pub transport: Transport,
    /// Whether it wrote both text and JSON.
    pub has_twin: bool,
    pub flaws: Flaws,
    pub failure: Option<String>,
    /// From its closing lines: how many checks found wrong values.
    pub out_of_bounds: Option<u64>,
    sweeps: Vec<Sweep>,
    /// Whether any verdict was worked out from an `error`, of which only one digit is printed.
    has_estimates: bool,
}

impl Run {
    /// Takes the number that `ncclGetVersion` gives.
    pub fn set_library(&mut self, code: u32) {
        let major = if code < 10_000 { 1000 } else { 10_000 };
        let [major, minor, patch] = [code / major, code % major / 100, code % 100];
        self.library_version = Some(format!("{major}.{minor}.{patch}"));
    }

    pub fn fail_as_too_slow(&mut self) {
        let reason = "its average bus bandwidth is below NCCL_TESTS_MIN_BW";
        self.failure.get_or_insert_with(|| reason.to_owned());
    }

    /// The ranks of one communicator.
    fn rank_count(&self) -> Option<u32> {
        let own = self.own_group().count();
        self.ranks.or_else(|| match own == self.devices.len() {
            // People shorten the list.
            true => self.devices.last()?.rank.checked_add(1),
            false => own.try_into().ok(),
        })
    }

    /// The group whose figures are printed.
    pub fn own_group(&self) -> impl Iterator<Item = &Device> {
        (self.devices.iter()).filter(|device| device.group == self.devices[0].group)
    }

    /// Whether an `error` is more than rounding, which may add up over the ranks.
    fn is_too_large(&self, error: f64, datatype: &str) -> bool {
        const MANY_RANKS: u32 = 1024;
        let rounding = match datatype {
            "half" | "bfloat16" | "bf16" => 1e-2,
            "float" => 1e-5,
            "double" => 1e-12,
            _ => 0.0,
        };
        let others = self.devices.last().map_or(MANY_RANKS, |device| device.rank);
        error > rounding * f64::from(others)
    }

    pub fn add(&mut self, key: &Key<'_>, readings: impl IntoIterator<Item = Reading>) {
        let is_same = |sweep: &mut Sweep| {
            (&*sweep.datatype, sweep.redop.as_deref(), sweep.root)
                == (key.datatype, key.redop, key.root)
        };
        let mut sweep = self.sweeps.pop_if(is_same).unwrap_or_else(|| Sweep {
            datatype: key.datatype.to_owned(),
            redop: key.redop.map(str::to_owned),
            root: key.root,
            bytes_per_count: None,
            passes: Vec::new(),
        });
        sweep.bytes_per_count = key.bytes_per_count.or(sweep.bytes_per_count);
        for mut reading in readings {
            if let Some(iterations) = self.options.as_ref().and_then(|options| options.iterations) {
                reading.add(metric::ITERATIONS, iterations as f64);
            }
            let is_wrong = match reading.check {
                Check::NotMade => None,
                Check::Wrong(count) => Some(count != 0.0),
                Check::Error(error) => {
                    self.has_estimates = true;
                    Some(self.is_too_large(error, key.datatype))
                }
            };
            if let Some(is_wrong) = is_wrong {
                reading.add(metric::VALIDATION_PASSED, f64::from(!is_wrong));
            }
            match sweep
                .passes
                .iter_mut()
                .find(|(pass, _)| *pass == reading.pass)
            {
                Some((_, rows)) => rows.push(reading.row),
                None => sweep.passes.push((reading.pass, vec![reading.row])),
            }
        }
        self.sweeps.push(sweep);
    }

    fn tool(&self) -> Tool {
        let is_amds = |device: &Device| {
            ["AMD", "Instinct", "Radeon"]
                .iter()
                .any(|word| device.model.contains(word))
        };
        match self.is_rccl || self.devices.iter().any(is_amds) {
            true => Tool::RcclTests,
            false => Tool::NcclTests,
        }
    }

    /// What all its tables have in common.
    fn template(&self) -> Table {
        let tool = self.tool();
        let library = if tool == Tool::RcclTests {
            "RCCL"
        } else {
            "NCCL"
        };
        let hosts = data::distinct(self.devices.iter().map(|device| &*device.host));
        let spans_hosts = (self.devices.first())
            .map(|first| self.own_group().any(|device| device.host != first.host));
        let models = data::distinct(self.devices.iter().map(|device| &*device.model));
        let facts = [
            (
                observed::LIBRARY,
                self.library_version
                    .as_ref()
                    .map(|version| format!("{library} {version}")),
            ),
            (
                observed::GPU,
                Some(models.join(", ")).filter(|models| !models.is_empty()),
            ),
            (
                observed::NODES,
                (!hosts.is_empty()).then(|| hosts.len().to_string()),
            ),
        ];
        let mut observed = self.transport.observed(spans_hosts);
        observed.extend(stated(facts).chain(self.observed.clone()));
        let groups = BTreeSet::from_iter(self.devices.iter().map(|device| device.group)).len();
        let settings = [
            ("mode", self.options.as_ref().map(Options::mode)),
            ("groups", (groups > 1).then(|| groups.to_string())),
        ];
        Table {
            // Unnamed runs are told apart by their order in the file, as OMB's tables are.
            launch: self.collective.as_ref().map(|_| 1),
            shape: Shape {
                benchmark: (self.collective.as_ref())
                    .map_or_else(|| tool.unnamed(), |name| tool.benchmark(name)),
                ranks: self.rank_count(),
                settings: stated(settings).collect(),
                ..Shape::default()
            },
            program: Some(match &self.version {
                Some(version) => format!("{} {version}", tool.name()),
                None => tool.name().to_owned(),
            }),
            command: self.command.clone(),
            warnings: Vec::from_iter(self.transport.finding(library, &hosts, spans_hosts)),
            hosts,
            observed,
            ..Table::default()
        }
    }

    fn settings(&self, sweep: &Sweep) -> Vec<(&'static str, Option<String>)> {
        let redop = sweep
            .redop
            .clone()
            .filter(|redop| !matches!(&**redop, "" | "none"));
        let root = sweep
            .root
            .filter(|root| *root >= 0)
            .map(|root| root.to_string());
        if self.collective.is_some() {
            return vec![("redop", redop), ("root", root)];
        }
        // This names no collective, but shows of many unnamed tables that they are not alike.
        let cells = [
            sweep
                .redop
                .as_ref()
                .map(|_| format!("redop {}", redop.as_deref().unwrap_or("none"))),
            root.map(|root| format!("root {root}")),
            sweep
                .bytes_per_count
                .map(|bytes| format!("size {bytes} × count")),
        ];
        vec![(
            "columns",
            Some(Vec::from_iter(cells.into_iter().flatten()).join(", ")),
        )]
    }

    /// Says so if the heading or the sizes show that `rows` are not all that there were.
    fn loss(&self, rows: &[Row]) -> Option<String> {
        let expected = self.options.as_ref().and_then(Options::sizes);
        // `-N` repeats the sweep.
        if expected.is_some_and(|sizes| (rows.len() as u64).is_multiple_of(sizes)) {
            return None;
        }
        let gaps = gaps::describe(&Vec::from_iter(rows.iter().filter_map(|row| row.size)));
        let rows = words::count(rows.len(), "row");
        gaps.or(expected.map(|sizes| format!("it has {rows} where its heading asks for {sizes}")))
    }

    /// Equal for the text and the JSON of one launch, which has more digits.
    fn fingerprint(&self, rows: &[Row]) -> Option<u64> {
        let first = self.devices.first().filter(|_| self.has_twin)?;
        let mut hasher = DefaultHasher::new();
        (first.pid, &first.host).hash(&mut hasher);
        for (_, time) in rows.iter().filter_map(|row| row.values.first()) {
            let mut printed = (0..=2).rev().map(|decimals| format!("{time:.decimals$}"));
            printed.find(|cell| cell.len() <= 7).hash(&mut hasher);
        }
        Some(hasher.finish())
    }

    pub fn into_tables(mut self) -> Vec<Table> {
        let template = self.template();
        let table = || Table {
            launch: template.launch,
            observed: template.observed.clone(),
            warnings: template.warnings.clone(),
            ..template.sequel()
        };
        // A log that starts at the header is an excerpt, which may also stop where it likes.
        let is_cut = self.options.is_some() && self.out_of_bounds.is_none();
        let death = (self.failure.take())
            .or(is_cut.then(|| "the log ends before the run's closing lines".to_owned()));
        let mut sweeps = std::mem::take(&mut self.sweeps);
        let rows = sweeps
            .iter_mut()
            .flat_map(|sweep| &mut sweep.passes)
            .flat_map(|(_, rows)| rows);
        let verdicts = rows
            .flat_map(|row| &mut row.values)
            .filter(|(name, _)| name == metric::VALIDATION_PASSED);
        let mut has_wrong_row = false;
        for (_, passed) in verdicts {
            if self.has_estimates && self.out_of_bounds == Some(0) {
                *passed = 1.0;
            }
            has_wrong_row |= *passed == 0.0;
        }
        let unplaced = self
            .out_of_bounds
            .filter(|count| *count > 0 && !has_wrong_row);
        let unplaced = unplaced.map(|count| {
            format!(
                "validation found wrong data in {}",
                words::count(count, "check")
            )
        });

        let mut tables = Vec::new();
        let count = sweeps.len();
        for (mut sweep, number) in sweeps.into_iter().zip(1..) {
            let death = death.clone().filter(|_| number == count);
            for (pass, rows) in std::mem::take(&mut sweep.passes) {
                let mut table = table();
                table.shape.datatype = Some(sweep.datatype.clone());
                table.shape.pass = pass.map(str::to_owned);
                table.shape.settings.extend(stated(self.settings(&sweep)));
                let damage = self.flaws.describe();
                let loss = self.loss(&rows).filter(|_| death.is_none());
                let failure = flaws::joined([death.clone(), wrong_sizes(&rows), unplaced.clone()]);
                flaws::blame(&mut table, failure, damage.or(loss));
                table.fingerprint = self.fingerprint(&rows);
                table.rows = rows;
                tables.push(table);
            }
        }
        if tables.is_empty() {
            let failure = flaws::joined([death, self.flaws.describe()]);
            let failure = failure.or_else(|| Some("the log holds only its heading".to_owned()));
            tables.push(Table { failure, ..table() });
        }
        tables
    }
}

fn stated(
    facts: impl IntoIterator<Item = (&'static str, Option<String>)>,
) -> impl Iterator<Item = (String, String)> {
    (facts.into_iter()).filter_map(|(name, value)| Some((name.to_owned(), value?)))
}

fn wrong_sizes(rows: &[Row]) -> Option<String> {
    let wrong = rows
        .iter()
        .filter(|row| row.value(metric::VALIDATION_PASSED) == Some(0.0));
    let sizes = Vec::from_iter(wrong.filter_map(|row| Some(row.size?.to_string())));
    (!sizes.is_empty()).then(|| {
        format!(
            "validation found wrong data at size {}",
            words::some_of(sizes, 3)
        )
    })
}
