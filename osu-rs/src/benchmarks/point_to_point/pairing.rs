//! Who sends to whom.

use crate::benchmarks::{Site, Unfit};
use crate::cli::options::Options;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pairing {
    Two,
    /// Each rank of the lower half sends to its counterpart in the upper half.
    Halves,
    /// The i-th rank of every other host sends to the i-th of the hub, which is host 0.
    FanIn,
    FanOut,
}

/// One rank's part. Without peers it only keeps step.
pub struct Role {
    pub sends: bool,
    pub peers: Vec<u32>,
}

impl Pairing {
    fn is_fan(self) -> bool {
        matches!(self, Self::FanIn | Self::FanOut)
    }

    pub fn demands(self, options: &Options, site: &Site) -> Result<(), Unfit> {
        let ranks = site.comm.size;
        if let Some(pairs) = options.num_pairs.filter(|pairs| *pairs > ranks / 2) {
            return Err(Unfit::Ranks(format!(
                "-p {pairs} needs {} processes, and the job has {ranks}",
                2 * u64::from(pairs)
            )));
        }
        if !self.is_fan() {
            return Ok(());
        }
        let hosts = by_host(site);
        if hosts.len() < 2 {
            return Err(Unfit::Ranks(
                "this test requires more than one node, and all ranks have one processor name"
                    .into(),
            ));
        }
        match hosts.iter().find(|ranks| ranks.len() != hosts[0].len()) {
            None => Ok(()),
            Some(other) => Err(Unfit::Ranks(format!(
                "this test requires equally many ranks on each node, but rank {}'s has {} and rank {}'s has {}",
                hosts[0][0],
                hosts[0].len(),
                other[0],
                other.len()
            ))),
        }
    }

    /// How many ranks send to another, counting each such pair once.
    pub fn links(self, options: &Options, site: &Site) -> usize {
        match self.is_fan() {
            true => site.hosts.iter().filter(|host| **host != 0).count(),
            false => options.num_pairs.unwrap_or(site.comm.size / 2) as usize,
        }
    }

    pub fn most_peers(self, site: &Site) -> usize {
        if self.is_fan() {
            by_host(site).len() - 1
        } else {
            1
        }
    }

    pub fn role(self, options: &Options, site: &Site) -> Role {
        let rank = site.comm.rank;
        if !self.is_fan() {
            let half = site.comm.size / 2;
            let is_paired = ((rank % half) as usize) < self.links(options, site);
            let peer = (rank + half) % site.comm.size;
            return Role {
                sends: rank < half,
                peers: is_paired.then_some(peer).into_iter().collect(),
            };
        }
        let (hosts, host) = (by_host(site), site.hosts[rank as usize] as usize);
        let position = hosts[host].partition_point(|other| *other < rank);
        let others = if host == 0 { &hosts[1..] } else { &hosts[..1] };
        Role {
            sends: (host == 0) == (self == Self::FanOut),
            peers: others.iter().map(|ranks| ranks[position]).collect(),
        }
    }
}

/// Each host's ranks, ascending.
fn by_host(site: &Site) -> Vec<Vec<u32>> {
    let mut hosts = vec![Vec::new(); site.hosts.iter().max().map_or(0, |last| *last as usize + 1)];
    (0..)
        .zip(&site.hosts)
        .for_each(|(rank, host)| hosts[*host as usize].push(rank));
    hosts
}
