//! The lines of `osu link-map`.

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
    /// How many times worse than its like a link must be to count as slow.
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
