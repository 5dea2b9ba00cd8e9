//! Adds up the ranks' readings by host and device, on rank 0.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;

use osu_model::record::{Network, Run};
use osu_model::stats;

use super::line_rate::{self, Flow};
use super::sockets::Traffic;
use super::watch::{Closing, Interval, Inventory};
use super::{Host, Wire};

#[derive(Debug, Clone, Default)]
pub struct Ledger {
    pub(crate) hosts: Vec<Host>,
    host_of_rank: Vec<usize>,
    /// Whether the job has found a bottleneck, where TCP loses packets without any fault.
    pub has_bottleneck: bool,
}

impl Ledger {
    /// `hosts` numbers each rank's host, in the order of their lowest ranks.
    pub fn new(run: &Run, hosts: &[u32], inventories: Vec<Inventory>) -> Self {
        let mut ledger = Self::default();
        for ((rank, &host), inventory) in run.ranks.iter().zip(hosts).zip(inventories) {
            if host as usize == ledger.hosts.len() {
                let wire = |port| Wire {
                    port,
                    ..Wire::default()
                };
                ledger.hosts.push(Host {
                    name: rank.host.clone(),
                    node: rank.node,
                    wires: inventory.ports.into_iter().map(wire).collect(),
                    can_open_rdma: inventory.can_open_rdma,
                    lockable_bytes: inventory.lockable_bytes,
                    ..Host::default()
                });
            }
            ledger.hosts[host as usize].ranks.push(rank.rank);
            ledger.host_of_rank.push(host as usize);
        }
        ledger
    }

    /// Takes every rank's reading. Gives the TCP segments that were lost, if TCP carried any.
    pub fn add(&mut self, intervals: &[Interval]) -> Option<u64> {
        self.hosts.iter_mut().for_each(|host| host.add(intervals));
        let mut all = Traffic::default();
        let away = intervals.iter().flat_map(|interval| interval.away.values());
        away.for_each(|traffic| all.add(traffic));
        all.settle(all.data_segments[1]);
        (all.data_segments[0] > 0).then(|| all.lost())
    }

    /// The bandwidth of these flows in the last interval, as a percentage of their devices' rate.
    /// They moved `payload` bytes in all. A flow within a node has no such rate.
    pub fn line_rate(&mut self, flows: &[Flow], mb_s: f64, payload: f64) -> Option<f64> {
        let flows = flows.iter().map(|flow| self.hosts_on_two_nodes(*flow));
        let flows: BTreeSet<[usize; 2]> = flows.collect::<Option<_>>()?;
        let loads = Vec::from_iter(self.hosts.iter().map(|host| host.last_load.clone()));
        let capacity = line_rate::capacity(&flows, &loads, payload)?;
        self.share(flows.first()?[0], mb_s, capacity)
    }

    /// The same for the median of links that were measured one after another, each with its MB/s.
    pub fn links_rate(&mut self, links: impl Iterator<Item = (Flow, f64)>) -> Option<f64> {
        let share = |(ends, mb_s): (Flow, f64)| {
            let hosts = self.hosts_on_two_nodes(ends)?;
            let [first, second] = hosts.map(|host| self.hosts[host].last_load.rate());
            Some(mb_s / first?.min(second?))
        };
        let shares: Vec<f64> = links.map(share).collect::<Option<_>>()?;
        self.share(0, stats::median_of(shares)?, 1.0)
    }

    fn hosts_on_two_nodes(&self, flow: Flow) -> Option<[usize; 2]> {
        let [from, to] = flow.map(|rank| self.host_of_rank[rank as usize]);
        (self.hosts[from].node != self.hosts[to].node).then_some([from, to])
    }

    fn share(&mut self, host: usize, mb_s: f64, capacity: f64) -> Option<f64> {
        const DISPROVED: &str = "some rows are faster than the rate that its devices state, and \
                                 so have no line_rate_pct";
        let share = line_rate::share(mb_s, capacity);
        let gap = share.err().map(|_| DISPROVED.to_owned());
        self.hosts[host].gaps.extend(gap);
        share.ok()
    }

    /// A copy that is closed with these readings, while this one goes on.
    pub fn so_far(&mut self, closings: &[Closing]) -> Self {
        let mut copy = self.clone();
        copy.close(closings);
        self.add(&Vec::from_iter(closings.iter().map(|one| one.last.clone())));
        copy
    }

    /// Takes every rank's last reading, and gives each host's line of the record.
    pub fn close(&mut self, closings: &[Closing]) -> Vec<Network> {
        self.add(&Vec::from_iter(closings.iter().map(|one| one.last.clone())));
        let mut owners = HashMap::<IpAddr, Option<usize>>::new();
        for (number, host) in self.hosts.iter().enumerate() {
            for address in host.wires.iter().flat_map(|wire| &wire.port.addresses) {
                // An address that several hosts have is nobody's.
                let owner = owners.entry(address.0).or_insert(Some(number));
                owner.take_if(|owner| *owner != number);
            }
        }
        // By the sender's address and the receiving host.
        let mut arrivals = HashMap::<(IpAddr, usize), u64>::new();
        for (closing, &host) in closings.iter().zip(&self.host_of_rank) {
            for (_, sender, traffic) in &closing.peers {
                *arrivals.entry((*sender, host)).or_default() += traffic.data_segments[1];
            }
        }
        let spans_hosts = self.hosts.len() > 1;
        for host in &mut self.hosts {
            host.close(closings, &owners, &arrivals, spans_hosts);
        }
        Vec::from_iter(self.hosts.iter().map(|host| host.line(&self.hosts)))
    }
}
