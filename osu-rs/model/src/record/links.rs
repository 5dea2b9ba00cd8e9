//! The lines of `osu link-map`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What a link map sets out to measure. It precedes the map's [`Links`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LinkMap {
    /// The ranks that take part, in rising order: all, or one of each host.
    pub ranks: Vec<u32>,
    /// The rounds of disjoint pairs.
    pub rounds: u32,
    /// Whether those rounds leave pairs out.
    pub sampled: bool,
    pub latency_bytes: u64,
    pub bandwidth_bytes: u64,
    /// The time budget of one pair.
    pub pair_seconds: f64,
    /// How many times worse than its like a link must be to count as slow. By default a map
    /// also names smaller differences, as its [`LinkOutcome`] tells.
    pub slow_factor: f64,
}

/// Pairs that were measured together, as columns of equal length.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Links {
    /// Whether each was measured again while all other ranks were idle.
    pub alone: bool,
    /// The lower rank of each pair.
    pub first: Vec<u32>,
    pub second: Vec<u32>,
    /// Half of the median round trip.
    pub latency_us: Vec<f32>,
    /// Of the slower direction.
    pub bandwidth_mb_s: Vec<f32>,
}

/// A finding of a link map.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Slow {
    /// The host name of a slow node; `None` for a slow link.
    pub node: Option<String>,
    /// The two ends of a link, or the node's slow ranks.
    pub ranks: Vec<u32>,
    /// The evidence, in plain words.
    pub evidence: String,
}

impl std::fmt::Display for Slow {
    /// `slow link: RANK RANK …` or `slow node: NAME …`.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.node {
            Some(name) => write!(f, "slow node: {name}")?,
            None => {
                write!(f, "slow link:")?;
                self.ranks
                    .iter()
                    .try_for_each(|rank| write!(f, " {rank}"))?;
            }
        }
        write!(f, " {}", self.evidence)
    }
}

/// The size of the messages that gave the bandwidths of the [`Links`] just before it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct LinkSizes {
    /// One for each link, or a single one for all of them.
    pub bandwidth_bytes: Vec<u32>,
}

impl LinkSizes {
    pub fn new(mut bandwidth_bytes: Vec<u32>) -> Self {
        if bandwidth_bytes.windows(2).all(|pair| pair[0] == pair[1]) {
            bandwidth_bytes.truncate(1);
        }
        Self { bandwidth_bytes }
    }

    /// That of the link in this place of its line.
    pub fn of(&self, place: usize) -> Option<u32> {
        match self.bandwidth_bytes[..] {
            [all] => Some(all),
            _ => self.bandwidth_bytes.get(place).copied(),
        }
    }
}

/// The ranks whose hosts share a switch.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct HostGroup {
    pub name: String,
    pub ranks: Vec<u32>,
}

impl HostGroup {
    pub fn new(name: String, ranks: Vec<u32>) -> Self {
        Self { name, ranks }
    }
}

/// The groups of a map's ranks. A rank is in one at most.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct LinkGroups {
    /// Whether the map found them itself.
    pub inferred: bool,
    pub groups: Vec<HostGroup>,
}

/// The links between a group of hosts and the others are slow when many are used at once.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Bottleneck {
    /// The group's name, if it was given.
    pub group: Option<String>,
    /// The group's hosts and the others, each as a host list.
    pub sides: [String; 2],
    /// The group's ranks.
    pub ranks: Vec<u32>,
    /// How many times slower a flow across it is than it can be.
    pub ratio: f32,
    /// The flows that crossed it at once, and what they carried in all.
    pub flows: u32,
    pub together_mb_s: f32,
    pub alone_mb_s: f32,
    /// Whether it is thinner than its sisters. Otherwise it may be by design.
    pub is_fault: bool,
    /// The evidence, in plain words.
    pub evidence: String,
}

impl Bottleneck {
    /// In the evidence of a fault, this comes before the reason.
    pub(crate) const FAULT: &str = "; this is a fault, because ";

    /// Reads what [`Display`](std::fmt::Display) wrote, even after a launcher's prefix.
    pub fn from_text(line: &str) -> Option<Self> {
        let (own, rest) = line.split_once("bottleneck: ")?.1.split_once(" | ")?;
        let (others, evidence) = rest.split_once(' ')?;
        Some(Self {
            sides: [own, others].map(str::to_owned),
            ratio: evidence
                .strip_prefix('(')?
                .split_once(":1")?
                .0
                .parse()
                .ok()
                .filter(|ratio: &f32| ratio.is_finite())?,
            // A line that was cut may have lost the words that make it one.
            is_fault: evidence.contains(Self::FAULT) || !evidence.trim_end().ends_with(')'),
            evidence: evidence.trim_end().to_owned(),
            ..Self::default()
        })
    }
}

impl std::fmt::Display for Bottleneck {
    /// `bottleneck: HOSTS | HOSTS …`.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [own, others] = &self.sides;
        write!(f, "bottleneck: {own} | {others} {}", self.evidence)
    }
}

/// How closely a finished map has looked, and what is to be done.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct LinkOutcome {
    /// No link that the findings leave out is more than this many times worse than its like.
    pub slow_factor: f32,
    /// The same for bandwidth between hosts.
    pub bandwidth_factor: Option<f32>,
    /// The same for a host's bandwidth to all others, if hosts were tried.
    pub host_factor: Option<f32>,
    /// What all flows carried together, in each random pairing.
    pub pairings_mb_s: Vec<f32>,
    /// The ratio of the worst bottleneck, or 1 if a full search found none.
    pub oversubscription: Option<f32>,
    /// Why there may be bottlenecks that were not found.
    pub doubt: Option<String>,
    /// The slow nodes as a host list, and the command that would take them out of service.
    pub bad_hosts: Option<String>,
    pub command: Option<String>,
    /// For each host in a finding, the causes of the network warnings that name it.
    pub causes: BTreeMap<String, Vec<String>>,
}
