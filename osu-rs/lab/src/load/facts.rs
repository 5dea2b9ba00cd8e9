//! How a series of launches was made, and what was noticed in them.

use std::collections::{BTreeMap, BTreeSet};

use osu_model::metric;
use osu_model::record::{Rank, Run};
use osu_model::tuning::variables_of;
use osu_model::words::bit_rate;
use serde::Serialize;

use super::library_settings::Variants;
use crate::data::Table;
use crate::network::Network;
use crate::{stats, words};

/// Commands often differ in every launch, by a file name, so only this many values are kept.
const MAX_VALUES: usize = 6;
/// Stall shares this many points apart are worth a mention.
const STALL_GAP_PCT: f64 = 3.0;
/// The same for the share of launches that name a cause.
const CAUSE_GAP: f64 = 0.2;
pub const COMMAND: &str = "command";
/// Starts the names of facts that the library chose, which older records do not state.
const OBSERVED: &str = "observed: ";
/// Starts the names of facts from a record's `network` lines.
const NETWORK: &str = "network: ";
/// Of the library's settings that differ, only this many are listed.
const MOST_SETTINGS: usize = 12;
pub const LIBRARY: &str = "library";
pub const CPUS_OF_A_RANK: &str = "placement: CPUs of a rank";

#[derive(Debug, Clone, Default)]
pub struct Facts {
    pub launches: usize,
    pub stated: BTreeMap<String, BTreeSet<String>>,
    pub causes: BTreeMap<String, Cause>,
    /// Each launch's mean over its sizes.
    stall_shares: Vec<f64>,
    pub from_records: bool,
    has_network: bool,
    settings: Variants,
}

#[derive(Debug, Clone)]
pub struct Cause {
    pub launches: usize,
    pub example: String,
}

/// Something besides the figures in which two sides differ.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Difference {
    pub what: String,
    pub baseline: String,
    pub candidate: String,
}

impl Facts {
    pub fn add(&mut self, table: &Table) {
        self.launches += 1;
        self.from_records |= table.run.is_some();
        let of_run = table.run.as_deref().map(run_facts).unwrap_or_default();
        let of_table = [("program", &table.program), (COMMAND, &table.command)];
        let of_table = of_table
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value.clone()?)));
        let observed = table.observed.iter();
        let observed = observed.map(|(name, value)| (format!("{OBSERVED}{name}"), value.clone()));
        of_run
            .into_iter()
            .chain(of_table)
            .chain(observed)
            .chain(table.network.as_deref().into_iter().flat_map(network_facts))
            .for_each(|(name, value)| self.state(name, value));
        self.has_network |= table.network.is_some();
        if let Some(settings) = &table.library_settings {
            self.settings.add(settings);
        }

        let mut seen = BTreeSet::new();
        for warning in table
            .warnings
            .iter()
            .filter(|warning| seen.insert(&warning.cause))
        {
            self.blame(
                warning.cause.clone(),
                Cause {
                    launches: 1,
                    example: warning.message.clone(),
                },
            );
        }
        if table.run.is_some() {
            let shares: Vec<_> = table
                .rows
                .iter()
                .filter_map(|row| row.value(metric::STALL_SHARE))
                .collect();
            self.stall_shares.extend(
                (!shares.is_empty()).then(|| shares.iter().sum::<f64>() / shares.len() as f64),
            );
        }
    }

    fn state(&mut self, name: String, value: String) {
        let values = self.stated.entry(name).or_default();
        if values.len() < MAX_VALUES {
            values.insert(value);
        }
    }

    fn blame(&mut self, name: String, cause: Cause) {
        self.causes
            .entry(name)
            .and_modify(|known| known.launches += cause.launches)
            .or_insert(cause);
    }

    pub fn merge(&mut self, other: Self) {
        self.launches += other.launches;
        self.from_records |= other.from_records;
        self.has_network |= other.has_network;
        self.settings.merge(&other.settings);
        self.stall_shares.extend(other.stall_shares);
        for (name, values) in other.stated {
            values
                .into_iter()
                .for_each(|value| self.state(name.clone(), value));
        }
        other
            .causes
            .into_iter()
            .for_each(|(name, cause)| self.blame(name, cause));
    }

    pub fn value(&self, name: &str) -> Option<String> {
        Some(
            self.stated
                .get(name)?
                .iter()
                .cloned()
                .collect::<Vec<_>>()
                .join("; "),
        )
    }

    /// The median launch's share of time in stalls.
    pub fn stall_share(&self) -> Option<f64> {
        stats::median_of(self.stall_shares.iter().copied())
    }

    pub fn differences(baseline: &Self, candidate: &Self) -> Vec<Difference> {
        let sides = [baseline, candidate];
        // What a text log does not state is unknown; what a record does not state is absent.
        let complete = baseline.from_records && candidate.from_records;
        let mut found = Vec::new();
        let mut differ = |what: String, [baseline, candidate]: [String; 2]| {
            found.push(Difference {
                what,
                baseline,
                candidate,
            })
        };

        for name in sides
            .iter()
            .flat_map(|side| side.stated.keys())
            .collect::<BTreeSet<_>>()
        {
            let values = sides.map(|side| side.value(name));
            let is_absent = match name.starts_with(NETWORK) {
                true => baseline.has_network && candidate.has_network,
                false => complete && !name.starts_with(OBSERVED),
            };
            if name != COMMAND
                && values[0] != values[1]
                && (is_absent || values.iter().all(Option::is_some))
            {
                // A variable can be set to `none`.
                let is_taken = values.iter().flatten().any(|value| value == "none");
                let absent = if is_taken { "not set" } else { "none" };
                differ(
                    name.clone(),
                    values.map(|value| value.unwrap_or_else(|| absent.to_owned())),
                );
            }
        }
        let has_settings = sides.map(|side| !side.settings.is_empty());
        let has_network = sides.map(|side| side.has_network);
        for (what, has) in [("network", has_network), ("library settings", has_settings)] {
            if complete && has[0] != has[1] {
                let word = |has| if has { "recorded" } else { "not recorded" };
                differ(what.to_owned(), has.map(|has| word(has).to_owned()));
            }
        }
        if has_settings == [true; 2] {
            (Self::unlike_settings(sides).into_iter())
                .for_each(|(what, values)| differ(what, values));
        }
        if let [Some(one), Some(other)] = sides.map(Self::stall_share)
            && (one - other).abs() >= STALL_GAP_PCT
        {
            differ(
                "time in stalls".to_owned(),
                [one, other].map(|share| format!("{share:.1}%")),
            );
        }
        for name in sides
            .iter()
            .flat_map(|side| side.causes.keys())
            .collect::<BTreeSet<_>>()
        {
            let blamed = |side: &Self| side.causes.get(name).map_or(0, |cause| cause.launches);
            let [one, other] = sides.map(|side| blamed(side) as f64 / side.launches as f64);
            // C OMB names no causes, so it cannot be said to have fewer than a record.
            if (one - other).abs() >= CAUSE_GAP && baseline.from_records == candidate.from_records {
                differ(
                    format!("cause {name}"),
                    sides.map(|side| {
                        format!(
                            "{} of {}",
                            blamed(side),
                            words::count(side.launches, "launch")
                        )
                    }),
                );
            }
        }
        found
    }

    /// The library's settings that differ, except those whose variables already show it.
    fn unlike_settings(sides: [&Self; 2]) -> Vec<(String, [String; 2])> {
        let agree = |name: &str| sides[0].stated.get(name) == sides[1].stated.get(name);
        let mut unlike = Variants::differences(sides.map(|side| &side.settings), agree(LIBRARY));
        unlike.retain(|(name, _)| {
            let variables = variables_of(name);
            variables.iter().all(|name| agree(&format!("${name}")))
        });
        let rest = unlike.split_off(unlike.len().min(MOST_SETTINGS));
        let listed = unlike.into_iter();
        let listed = listed.map(|(name, values)| (format!("setting {name}"), values));
        let rest = (!rest.is_empty()).then(|| {
            let what = format!("settings: {} more differ", rest.len());
            (what, Default::default())
        });
        listed.chain(rest).collect()
    }
}

/// Without hosts and counters, which differ between healthy launches.
fn network_facts(network: &Network) -> Vec<(String, String)> {
    let mut facts = Vec::new();
    for carrier in network.carriers.values() {
        facts.push(("carried by", Some(carrier.title())));
        if carrier.kind.leaves_host() {
            let rate = carrier.rate_mbit_s.map(bit_rate);
            facts.push(("rate", rate.or_else(|| Some("unknown".to_owned()))));
            facts.push(("MTU", carrier.mtu.map(|mtu| mtu.to_string())));
            facts.push(("PCIe", carrier.pcie.map(|pcie| pcie.to_string())));
        }
    }
    let stated = facts.into_iter();
    stated
        .filter_map(|(name, value)| Some((format!("{NETWORK}{name}"), value?)))
        .collect()
}

fn distinct(values: impl Iterator<Item = String>) -> Option<String> {
    let values: BTreeSet<_> = values.filter(|value| !value.is_empty()).collect();
    (!values.is_empty()).then(|| words::some_of(values, 4))
}

fn run_facts(run: &Run) -> Vec<(String, String)> {
    let of_ranks = |fact: fn(&Rank) -> Option<String>| distinct(run.ranks.iter().filter_map(fact));
    let nodes = || run.nodes.iter();
    let facts = [
        (LIBRARY, Some(run.library.name.clone())),
        ("launcher", run.launcher.clone()),
        ("transport", run.transport.clone()),
        ("nodes", Some(run.nodes.len().to_string())),
        (
            "placement: hosts",
            distinct(nodes().map(|node| node.name.clone())),
        ),
        (CPUS_OF_A_RANK, of_ranks(|rank| Some(rank.cpu_set.clone()))),
        (
            "placement: NUMA nodes",
            distinct(
                run.ranks
                    .iter()
                    .flat_map(|rank| &rank.numa_nodes)
                    .map(u32::to_string),
            ),
        ),
        ("container", of_ranks(|rank| rank.container.clone())),
        (
            "CPU quota",
            of_ranks(|rank| Some(format!("{} CPUs", rank.cpu_quota?))),
        ),
        (
            "/dev/shm",
            of_ranks(|rank| Some(words::size(rank.shm_bytes? >> 20 << 20))),
        ),
        (
            "single-copy",
            of_ranks(|rank| {
                Some(
                    if rank.single_copy? {
                        "allowed"
                    } else {
                        "denied"
                    }
                    .to_owned(),
                )
            }),
        ),
        ("kernel", distinct(nodes().map(|node| node.kernel.clone()))),
        (
            "CPU",
            distinct(nodes().filter_map(|node| node.cpu_model.clone())),
        ),
        (
            "huge pages",
            distinct(nodes().filter_map(|node| node.huge_page_mode.clone())),
        ),
        ("clock", Some(run.clock.source.clone())),
    ];
    let stated = facts.into_iter().filter_map(|(name, value)| {
        Some((name.to_owned(), value.filter(|value| !value.is_empty())?))
    });
    stated
        .chain(
            run.environment
                .iter()
                .map(|(name, value)| (format!("${name}"), value.clone())),
        )
        .collect()
}
