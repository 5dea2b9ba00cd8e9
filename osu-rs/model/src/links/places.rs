//! Where the ends of a link lie, so that like is compared with like.

use std::collections::HashMap;
use std::hash::Hash;

use serde::{Deserialize, Serialize};

use crate::record::{Rank, Run};

/// Links that should be about equally fast.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Class {
    /// Both ranks are bound to one core.
    SameCore,
    SameNode,
    /// One host, but different NUMA nodes.
    OtherNuma,
    /// One kernel, but different host names: containers or network namespaces.
    OtherHost,
    OtherNode,
}

impl Class {
    pub const ALL: [Self; 5] = [
        Self::SameCore,
        Self::SameNode,
        Self::OtherNuma,
        Self::OtherHost,
        Self::OtherNode,
    ];

    /// As in tables and in the record's `pass` field.
    pub fn name(self) -> &'static str {
        match self {
            Self::SameCore => "same-core",
            Self::SameNode => "same-node",
            Self::OtherNuma => "other-numa",
            Self::OtherHost => "other-host",
            Self::OtherNode => "other-node",
        }
    }

    pub fn leaves_host(self) -> bool {
        self >= Self::OtherHost
    }
}

/// The place of each rank of a run.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Places {
    ranks: Vec<Place>,
    host_names: Vec<String>,
    ranks_on_host: Vec<u32>,
}

/// Numbers that are equal where the things are.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Place {
    node: u32,
    host: u32,
    numa: u32,
    /// If the rank is bound to a single one.
    core: Option<u32>,
}

/// Numbers the ranks' keys in order of appearance.
fn number<'a, K: Hash + Eq>(run: &'a Run, key: impl Fn(&'a Rank) -> K) -> Vec<u32> {
    let mut numbers = HashMap::new();
    let number = |rank| {
        let next = numbers.len() as u32;
        *numbers.entry(key(rank)).or_insert(next)
    };
    run.ranks.iter().map(number).collect()
}

impl Places {
    pub fn new(run: &Run) -> Self {
        let hosts = number(run, |rank| (rank.node, &rank.host));
        let numas = number(run, |rank| &rank.numa_nodes);
        let mut places = Self::default();
        for ((rank, host), numa) in run.ranks.iter().zip(hosts).zip(numas) {
            if host as usize == places.host_names.len() {
                places.host_names.push(rank.host.clone());
                places.ranks_on_host.push(0);
            }
            places.ranks_on_host[host as usize] += 1;
            let (node, core) = (rank.node, rank.cores.parse().ok());
            places.ranks.push(Place {
                node,
                host,
                numa,
                core,
            });
        }
        places
    }

    pub fn ranks(&self) -> u32 {
        self.ranks.len() as u32
    }

    pub fn hosts(&self) -> usize {
        self.host_names.len()
    }

    pub(super) fn node(&self, rank: u32) -> u32 {
        self.ranks[rank as usize].node
    }

    /// Whether it is the only rank of its host.
    pub(super) fn is_alone(&self, rank: u32) -> bool {
        self.ranks_on_host[self.host(rank) as usize] == 1
    }

    /// Hosts are numbered in the order of their lowest ranks.
    #[inline]
    pub fn host(&self, rank: u32) -> u32 {
        self.ranks[rank as usize].host
    }

    pub fn host_name(&self, rank: u32) -> &str {
        &self.host_names[self.host(rank) as usize]
    }

    #[inline]
    pub fn class(&self, ends: [u32; 2]) -> Class {
        let [one, other] = ends.map(|rank| self.ranks[rank as usize]);
        if one.node != other.node {
            Class::OtherNode
        } else if one.host != other.host {
            Class::OtherHost
        } else if one.numa != other.numa {
            Class::OtherNuma
        } else if one.core.is_some() && one.core == other.core {
            Class::SameCore
        } else {
            Class::SameNode
        }
    }
}
