//! Who sends to whom.

use serde::{Deserialize, Serialize};

use crate::benchmarks::Site;
use crate::ranks::{Control, Hosts};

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
#[derive(Serialize, Deserialize)]
pub struct Role {
    pub sends: bool,
    pub peers: Vec<u32>,
    /// The most peers that any rank has.
    pub most_peers: usize,
    /// How many ranks of the job send to another, counting each such pair once.
    pub links: usize,
}

impl Pairing {
    /// `pairs` limits how many take part. All ranks call this together.
    pub fn role(self, pairs: Option<u32>, site: &Site, control: &Control) -> Result<Role, String> {
        if matches!(self, Self::FanIn | Self::FanOut) {
            let (fits, role) = control.deal(|| match fan(self == Self::FanOut, &site.hosts) {
                Ok(roles) => (Ok(()), roles),
                Err(reason) => (Err(reason), Vec::new()),
            });
            return fits.map(|()| role.expect("each rank was dealt its role"));
        }
        let (rank, ranks) = (site.comm.rank(), site.comm.size());
        let (half, pairs) = (ranks / 2, pairs.unwrap_or(ranks / 2));
        if pairs > half {
            let needed = 2 * u64::from(pairs);
            return Err(format!(
                "-p {pairs} needs {needed} processes, and the job has {ranks}"
            ));
        }
        Ok(Role {
            sends: rank < half,
            peers: Vec::from_iter((rank % half < pairs).then_some((rank + half) % ranks)),
            most_peers: 1,
            links: pairs as usize,
        })
    }
}

/// On rank 0, every rank's role.
fn fan(hub_sends: bool, all: &Hosts) -> Result<Vec<Role>, String> {
    // Each host's ranks, ascending.
    let mut hosts = vec![Vec::new(); all.count];
    for (rank, host) in (0..).zip(&all.numbers) {
        hosts[*host as usize].push(rank);
    }
    if hosts.len() < 2 {
        return Err(
            "this test requires more than one node, and all ranks have one processor name".into(),
        );
    }
    if let Some(other) = hosts.iter().find(|ranks| ranks.len() != hosts[0].len()) {
        return Err(format!(
            "this test requires equally many ranks on each node, but rank {}'s has {} and rank {}'s has {}",
            hosts[0][0],
            hosts[0].len(),
            other[0],
            other.len()
        ));
    }
    let role = |(rank, &host): (u32, &u32)| {
        let position = hosts[host as usize].partition_point(|other| *other < rank);
        let others = if host == 0 { &hosts[1..] } else { &hosts[..1] };
        Role {
            sends: (host == 0) == hub_sends,
            peers: others.iter().map(|ranks| ranks[position]).collect(),
            most_peers: hosts.len() - 1,
            links: (hosts.len() - 1) * hosts[0].len(),
        }
    };
    Ok((0..).zip(&all.numbers).map(role).collect())
}
