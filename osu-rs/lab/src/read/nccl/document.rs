//! The JSON document that nccl-tests writes for `-J`.

use std::collections::BTreeMap;
use std::fmt;

use osu_model::{metric, tuning};
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::options::Options;
use super::run::{self, Check, Device, IN_PLACE, Key, OUT_OF_PLACE, Reading, Run};
use crate::data::observed;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    nthreads: u32,
    ngpus: u32,
    iterations: Option<u64>,
    aggregated_iterations: u64,
    graph: u64,
    blocking_collectives: Value,
    devices: Vec<Process>,
}

/// The JSON lists only the first GPU of each process.
#[derive(Deserialize)]
struct Process {
    rank: u32,
    #[serde(default)]
    group: u32,
    pid: u32,
    hostname: String,
    device_info: String,
}

/// One size. A run that fails in the middle of one leaves a part of it.
#[derive(Deserialize)]
struct Entry {
    size: u64,
    count: u64,
    #[serde(rename = "type")]
    datatype: String,
    redop: String,
    root: Value,
    out_of_place: Option<Figures>,
    in_place: Option<Figures>,
    out_of_place_per_iter: Option<Spread>,
    in_place_per_iter: Option<Spread>,
}

#[derive(Deserialize)]
struct Figures {
    #[serde(flatten)]
    time: Time,
    alg_bw: f64,
    bus_bw: f64,
    nwrong: Option<f64>,
}

#[derive(Deserialize)]
enum Time {
    #[serde(rename = "time")]
    Elapsed(f64),
    #[serde(rename = "cpu_time")]
    Cpu(f64),
}

#[derive(Deserialize)]
struct Spread {
    min_us: f64,
    max_us: f64,
    p50_us: Option<f64>,
    p99_us: f64,
}

#[derive(Deserialize)]
struct OutOfBounds {
    count: u64,
}

#[derive(Deserialize)]
struct Average {
    okay: Value,
}

/// `None` if it is another program's. `line` is where it ends.
pub fn read(json: &str, line: usize) -> Option<Run> {
    let mut run = Run {
        has_twin: true,
        ..Run::default()
    };
    let read = serde_json::Deserializer::from_str(json).deserialize_map(Document(&mut run));
    // The error's own words could quote the environment.
    run.failure = match read {
        Err(error) if error.is_eof() => Some("its JSON is cut, as by a crash".to_owned()),
        Err(_) => Some(format!("its JSON on line {line} is cut or damaged")),
        Ok(()) if run.out_of_bounds.is_none() => {
            Some("its JSON ends before the run did".to_owned())
        }
        Ok(()) => run.failure.take(),
    };
    (run.collective.is_some() || json.contains("\"nccl_version\"")).then_some(run)
}

/// nccl-tests writes its flags as strings.
fn is(flag: &Value, wanted: bool) -> bool {
    flag.as_bool().or_else(|| flag.as_str()?.parse().ok()) == Some(wanted)
}

/// Fills a run as the document is read, so that one which was cut keeps what came before.
struct Document<'a>(&'a mut Run);

/// Likewise for its list of results.
struct Results<'a>(&'a mut Run);

impl<'de> Visitor<'de> for Document<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let run = self.0;
        while let Some(key) = map.next_key::<String>()? {
            match &*key {
                "args" => take_arguments(run, &map.next_value::<Vec<String>>()?),
                "env" => take_environment(run, &map.next_value::<Vec<String>>()?),
                "nccl_version" => run.set_library(map.next_value()?),
                "config" => take_config(run, map.next_value()?),
                "results" => map.next_value_seed(Results(run))?,
                "out_of_bounds" => run.out_of_bounds = Some(map.next_value::<OutOfBounds>()?.count),
                // Early versions misspell it.
                "average_bus_bandwidth" | "average_bus_bandwidith" => {
                    if is(&map.next_value::<Average>()?.okay, false) {
                        run.fail_as_too_slow();
                    }
                }
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Results<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Results<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while let Some(entry) = list.next_element()? {
            take_entry(self.0, entry);
        }
        Ok(())
    }
}

fn take_arguments(run: &mut Run, arguments: &[String]) {
    if let Some(program) = arguments.first() {
        run.collective = run::collective_of(program).map(str::to_owned);
        run.is_rccl = program.contains("rccl");
        run.command = Some(shell_words::join(arguments));
    }
}

fn take_environment(run: &mut Run, environment: &[String]) {
    let kept = environment.iter().filter_map(|assignment| {
        let (name, value) = assignment.split_once('=')?;
        Some((name, tuning::recordable_nccl_variable(name, value)?))
    });
    let kept = BTreeMap::from_iter(kept).into_iter();
    let list = kept.map(|(name, value)| format!("{name}={value}"));
    let list = list.reduce(|all, next| all + " " + &next);
    let list = list.unwrap_or_else(|| "none".to_owned());
    run.observed.insert(observed::VARIABLES.to_owned(), list);
}

fn take_config(run: &mut Run, config: Config) {
    // Unlike the heading of the text, the configuration leaves this one out.
    let arguments = run.command.iter().flat_map(|command| command.split(' '));
    let mut misalignment = arguments.skip_while(|word| !matches!(*word, "-u" | "--unalign"));
    let misalignment = misalignment.nth(1).and_then(|count| count.parse().ok());
    run.options = Some(Options {
        // The JSON does not say where too little memory has lowered the largest size.
        minimum: None,
        maximum: None,
        step: None,
        iterations: config.iterations,
        aggregated: config.aggregated_iterations,
        graph_launches: config.graph,
        misalignment: misalignment.unwrap_or(0),
        is_blocking: is(&config.blocking_collectives, true),
    });
    run.devices
        .extend(config.devices.into_iter().map(|process| Device {
            rank: process.rank,
            group: process.group,
            pid: process.pid,
            host: process.hostname,
            model: process.device_info,
        }));
    let processes = u32::try_from(run.own_group().count()).ok();
    let ranks = processes.and_then(|count| {
        count
            .checked_mul(config.nthreads)?
            .checked_mul(config.ngpus)
    });
    run.ranks = ranks.filter(|ranks| *ranks > 0);
}

fn take_entry(run: &mut Run, entry: Entry) {
    let passes = [
        (
            OUT_OF_PLACE,
            entry.out_of_place,
            entry.out_of_place_per_iter,
        ),
        (IN_PLACE, entry.in_place, entry.in_place_per_iter),
    ];
    let readings = passes.into_iter().filter_map(|(pass, figures, spread)| {
        // rccl-tests can leave a pass out.
        let figures = figures?;
        let mut reading = Reading::new(Some(pass), entry.size);
        match figures.time {
            Time::Elapsed(time) => reading.add(metric::LATENCY, time),
            Time::Cpu(time) => reading.add(metric::CPU_TIME, time),
        }
        reading.add_gigabytes(metric::BANDWIDTH, figures.alg_bw);
        reading.add_gigabytes(metric::BUS_BANDWIDTH, figures.bus_bw);
        reading.check = figures.nwrong.map_or(Check::NotMade, Check::Wrong);
        if let Some(spread) = spread {
            reading.add(metric::MIN, spread.min_us);
            reading.add(metric::MAX, spread.max_us);
            reading.add(metric::P99, spread.p99_us);
            spread
                .p50_us
                .into_iter()
                .for_each(|median| reading.add(metric::P50, median));
        }
        Some(reading)
    });
    let root = entry
        .root
        .as_str()
        .map_or_else(|| entry.root.to_string(), str::to_owned);
    let key = Key {
        datatype: &entry.datatype,
        redop: Some(&entry.redop),
        root: root.trim().parse().ok(),
        bytes_per_count: entry.size.checked_div(entry.count),
    };
    run.add(&key, readings);
}
