//! One launch of nccl-tests, whether text or JSON told of it.

use std::collections::BTreeMap;

use osu_model::metric;
pub use osu_model::peer::{IN_PLACE, OUT_OF_PLACE};

use super::options::Options;
use super::transport::Transport;
use crate::data::Row;
use crate::read::flaws::Flaws;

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

/// The rows of one datatype, operation and root.
pub struct Sweep {
    pub datatype: String,
    pub redop: Option<String>,
    pub root: Option<i32>,
    pub bytes_per_count: Option<u64>,
    pub passes: Vec<(Option<&'static str>, Vec<Row>)>,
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
    pub sweeps: Vec<Sweep>,
    /// Whether any verdict was worked out from an `error`, of which only one digit is printed.
    pub has_estimates: bool,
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
    pub fn rank_count(&self) -> Option<u32> {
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
}
