//! What carried the bytes, how much of its rate they got, and which evidence is missing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{self, PathBuf};

use osu_model::peer::Tool;
use osu_model::record::Run;
use osu_model::{catalog, metric};
use serde::Serialize;

use super::curve::{Curve, LARGE_BYTES, Share};
use crate::data::observed;
use crate::load::survey::{Setup, Survey};
use crate::network::Carrier;
use crate::words;

/// Below this share of the line rate, more than noise and headers is at work.
pub const BAD_SHARE_PCT: f64 = 50.0;

#[derive(Serialize)]
pub struct Path {
    /// A folder or a file, where there are several paths.
    pub label: Option<String>,
    /// Of the first launch. Only a record states them.
    pub nodes: Option<usize>,
    pub ranks: Option<usize>,
    pub devices: Vec<Carrier>,
    /// What another tool's log says of its library, GPUs and network.
    pub stated: BTreeMap<String, String>,
    /// The hosts of each node that has several.
    pub hosts_on_one_node: Vec<Vec<String>>,
    /// Of the bandwidth table that came closest to the rate.
    pub line_rate: Option<Reach>,
    /// Of the other tables, the lowest, if it is low.
    pub lowest_table: Option<Reach>,
    pub missing: Vec<Missing>,
}

#[derive(Serialize)]
pub struct Reach {
    pub title: String,
    #[serde(flatten)]
    pub share: Share,
}

/// Evidence that a verdict needs, and the results lack.
#[derive(Serialize)]
pub struct Missing {
    /// In a few words.
    pub what: &'static str,
    pub why: String,
    #[serde(skip)]
    pub remedy: &'static str,
}

/// For each setup, its folder, or else its first file. A setup that is alone needs no label.
pub fn labels(survey: &Survey) -> Vec<Option<String>> {
    let folders = Vec::from_iter(survey.setups.keys().map(|like| &like.folder));
    let label = |(folder, setup): (&&PathBuf, &Setup)| {
        let is_telling = folders.iter().filter(|other| *other == folder).count() == 1;
        match is_telling && !folder.as_os_str().is_empty() {
            true => folder.to_path_buf(),
            false => (*setup.source).into(),
        }
    };
    let labels = Vec::from_iter(folders.iter().zip(survey.setups.values()).map(label));
    let is_common = |start: &&path::Path| {
        (labels.iter()).all(|label| label.starts_with(start) && label != start)
    };
    let common = labels
        .first()
        .and_then(|first| first.ancestors().find(is_common));
    let own = |label: &PathBuf| {
        let own = common.and_then(|start| label.strip_prefix(start).ok());
        (labels.len() > 1).then(|| own.unwrap_or(label).display().to_string())
    };
    labels.iter().map(own).collect()
}

/// `h1`, `h1, h2`, or `64 hosts`.
pub fn hosts_in_words(hosts: &BTreeSet<String>) -> String {
    match hosts.len() {
        ..=3 => words::some_of(hosts.iter().cloned(), 3),
        count => words::count(count, "host"),
    }
}

impl Path {
    pub fn new(setup: &Setup, label: Option<String>, curves: &[Curve]) -> Self {
        let run = setup.run.as_deref();
        let carriers = setup.network.iter().flat_map(|all| all.carriers.values());
        let mut devices = Vec::from_iter(carriers.cloned());
        // The hosts that are unlike the rest come first, so that a short list keeps them.
        devices.sort_by_key(|device| (!device.kind.leaves_host(), device.hosts.len()));
        let bandwidths = curves.iter().filter(|curve| curve.measures_bandwidth);
        let reaches = bandwidths.filter_map(|curve| {
            Some(Reach {
                title: curve.title.clone(),
                share: curve.line_rate.clone()?,
            })
        });
        let mut reaches = Vec::from_iter(reaches);
        reaches.sort_by(|a, b| a.share.median_pct.total_cmp(&b.share.median_pct));
        let line_rate = reaches.pop();
        let is_low = |reach: &Reach| reach.share.median_pct < BAD_SHARE_PCT;
        let mut path = Self {
            label,
            nodes: run.map(|run| run.nodes.len()).filter(|nodes| *nodes > 0),
            ranks: run.map(|run| run.ranks.len()),
            devices,
            stated: setup.stated.clone(),
            hosts_on_one_node: run.map(hosts_on_one_node).unwrap_or_default(),
            line_rate,
            lowest_table: reaches.into_iter().next().filter(is_low),
            missing: Vec::new(),
        };
        path.missing.extend(path.missing_carriers(setup));
        path.missing.extend(path.missing_rate(curves));
        let gaps = setup.network.iter().flat_map(|network| &network.gaps);
        // Bursts of small messages have no share, which matters only if the large ones have none.
        let has_share = path.line_rate.is_some();
        let gaps = gaps.filter(|(gap, _)| !(has_share && gap.contains(metric::LINE_RATE)));
        path.missing.extend(gaps.map(|(gap, hosts)| Missing {
            what: "some evidence of the network is missing",
            why: format!("on {}, {gap}", hosts_in_words(hosts)),
            remedy: match gap.contains(catalog::CONGESTION.name) {
                true => "run osu link-map, which judges the network without overloading it",
                false => {
                    "make sure that the ranks can read /sys and /proc, and explain a run of osu-bw"
                }
            },
        }));
        path
    }

    /// Infinite where no share of the line rate is known.
    pub fn lowest_pct(&self) -> f64 {
        (self.line_rate.as_ref()).map_or(f64::INFINITY, |reach| reach.share.lowest_pct)
    }

    pub fn is_on_one_node(&self) -> bool {
        self.nodes == Some(1)
    }

    fn missing_carriers(&self, setup: &Setup) -> Option<Missing> {
        const AGAIN: &str = "run it again with this release of osu, and let it finish";
        if setup.tool != Tool::Omb {
            return Some(self.missing_in_log(setup.tool));
        }
        let leaves_host = self.devices.iter().any(|device| device.kind.leaves_host());
        let (why, remedy) = match &setup.network {
            None if setup.run.is_none() => (
                "a table or CSV file does not tell what carried the bytes",
                "run the benchmark with `osu --output run.jsonl`, and explain that record",
            ),
            None => (
                "the record has no network lines, as when it is old or the run was cut short",
                AGAIN,
            ),
            Some(_) if setup.lacks_hosts => ("some hosts have no network line", AGAIN),
            Some(_) if self.devices.is_empty() || (self.nodes > Some(1) && !leaves_host) => (
                "no device was seen to carry the bytes between the ranks",
                "run osu-bw, which moves enough bytes to show on a device's counters",
            ),
            Some(_) => return None,
        };
        Some(Missing {
            what: "the evidence of what carried the bytes is missing",
            why: why.to_owned(),
            remedy,
        })
    }

    fn missing_in_log(&self, tool: Tool) -> Missing {
        let states = |name| self.stated.get(name).map(String::as_str);
        let is_nccl = matches!(tool, Tool::NcclTests | Tool::RcclTests);
        let tool = tool.name();
        if states(observed::NETWORK).is_some() || states(observed::NODES) == Some("1") {
            return Missing {
                what: "the line rate is not known",
                why: format!("a log of {tool} does not tell the rate of the links"),
                remedy: "hold the peak against the rate that you were promised; 100 Gbit/s is 12500 MB/s",
            };
        }
        Missing {
            what: "the evidence of what carried the bytes is missing",
            why: format!("this log of {tool} does not tell what carried the bytes"),
            remedy: match is_nccl {
                true => "run it again with NCCL_DEBUG=INFO, so that the log names the network",
                false => {
                    "run osu-bw on two of these nodes with `--output run.jsonl`, and explain that record"
                }
            },
        }
    }

    fn missing_rate(&self, curves: &[Curve]) -> Option<Missing> {
        let mut wires = self.devices.iter().filter(|one| one.kind.leaves_host());
        if self.line_rate.is_some() || self.is_on_one_node() || wires.clone().next().is_none() {
            return None;
        }
        if let Some(wire) = wires.find(|wire| wire.rate_mbit_s.is_none()) {
            let doubt = wire.rate_doubt.as_deref().unwrap_or("none is recorded");
            let hosts = hosts_in_words(&wire.hosts);
            return Some(Missing {
                what: "the line rate is not known",
                why: format!("{} on {hosts} has no rate to trust: {doubt}", wire.name),
                remedy: "hold the peak of osu-bw against the rate that you were promised; 1 Gbit/s is 125 MB/s",
            });
        }
        let is_large = |curve: &Curve| {
            let peak = curve.peak.as_ref().filter(|_| curve.measures_bandwidth);
            peak.is_some_and(|peak| peak.size.is_none_or(|size| size >= LARGE_BYTES))
        };
        let why = match curves.iter().any(is_large) {
            true => "these bandwidths state no share of the line rate".to_owned(),
            false
                if curves
                    .iter()
                    .all(|curve| curve.benchmark == catalog::CONGESTION.name) =>
            {
                "a congestion test states no share of the line rate".to_owned()
            }
            false => format!(
                "no bandwidth was measured at {} or more",
                words::size(LARGE_BYTES)
            ),
        };
        Some(Missing {
            what: "no bandwidth shows how much of the line rate the job gets",
            why,
            remedy: "run osu-bw on two nodes with one rank each, and explain its record",
        })
    }
}

fn hosts_on_one_node(run: &Run) -> Vec<Vec<String>> {
    let mut nodes: BTreeMap<u32, BTreeSet<String>> = BTreeMap::new();
    for rank in &run.ranks {
        let hosts = nodes.entry(rank.node).or_default();
        hosts.insert(rank.host.clone());
    }
    let shared = nodes.into_values().filter(|hosts| hosts.len() > 1);
    shared.map(Vec::from_iter).collect()
}
