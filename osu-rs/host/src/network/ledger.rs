//! Adds up the ranks' readings by host and device, on rank 0.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;

use osu_model::record::{Device, DeviceKind, Network, Peer, Run};

use super::interfaces;
use super::line_rate::{self, Flow, Load};
use super::port::{Port, Reading, Role};
use super::sockets::Traffic;
use super::watch::{Closing, Interval, Inventory, MOST_PEERS};

/// Other programs' traffic counts from this share of a device's rate,
const NOTABLE_SHARE_OF_RATE: f64 = 0.1;
/// or where the rate is not known, from this many MB/s and this share of the job's own bytes.
const NOTABLE_WITHOUT_RATE: (f64, f64) = (10.0, 0.25);
/// Some drivers refresh their counters only every 12 ms, so a shorter time gives no true rate.
const SHORTEST_SECONDS: f64 = 0.05;

/// One device, and what it did.
#[derive(Debug, Clone, Default)]
pub(crate) struct Wire {
    pub port: Port,
    /// The job's own TCP traffic: all of it, and by the other host's number.
    pub tcp: Traffic,
    pub peers: BTreeMap<Option<usize>, Traffic>,
    pub is_open: bool,
    pub moved: Reading,
    /// Other programs' bytes in each direction, from the intervals in which they were notable,
    /// and the length of those intervals.
    pub crowding: ([u64; 2], f64),
    pub peak_mb_s: f64,
}

/// The ranks that share network devices.
#[derive(Debug, Clone, Default)]
pub(crate) struct Host {
    pub name: String,
    pub node: u32,
    pub ranks: Vec<u32>,
    pub seconds: f64,
    pub wires: Vec<Wire>,
    /// TCP between its own ranks.
    pub siblings: Option<Traffic>,
    pub maps_shared_memory: bool,
    pub can_open_rdma: bool,
    pub lockable_bytes: Option<u64>,
    gaps: BTreeSet<String>,
    last_load: Load,
}

#[derive(Debug, Default)]
pub struct Ledger {
    pub(crate) hosts: Vec<Host>,
    host_of_rank: Vec<usize>,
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
        (all.data_segments[0] > 0).then(|| all.lost())
    }

    /// The bandwidth of these flows in the last interval, as a percentage of their devices' rate.
    /// They moved `payload` bytes in all. A flow within a node has no such rate.
    pub fn line_rate(&mut self, flows: &[Flow], mb_s: f64, payload: f64) -> Option<f64> {
        let flows = flows.iter().map(|flow| self.hosts_on_two_nodes(*flow));
        let flows: BTreeSet<[usize; 2]> = flows.collect::<Option<_>>()?;
        let loads = Vec::from_iter(self.hosts.iter().map(|host| host.last_load.clone()));
        let capacity = line_rate::capacity(&flows, &loads, payload)?;
        self.share(*flows.first()?, mb_s, capacity)
    }

    /// The same for one link among many that were measured in the last interval.
    pub fn link_rate(&mut self, ends: Flow, mb_s: f64) -> Option<f64> {
        let hosts = self.hosts_on_two_nodes(ends)?;
        let [first, second] = hosts.map(|host| self.hosts[host].last_load.rate());
        self.share(hosts, mb_s, first?.min(second?))
    }

    fn hosts_on_two_nodes(&self, flow: Flow) -> Option<[usize; 2]> {
        let [from, to] = flow.map(|rank| self.host_of_rank[rank as usize]);
        (self.hosts[from].node != self.hosts[to].node).then_some([from, to])
    }

    fn share(&mut self, [sender, _]: [usize; 2], mb_s: f64, capacity: f64) -> Option<f64> {
        const DISPROVED: &str = "some rows are faster than the rate that its devices state, and \
                                 so have no line_rate_pct";
        let share = line_rate::share(mb_s, capacity);
        let gap = share.err().map(|_| DISPROVED.to_owned());
        self.hosts[sender].gaps.extend(gap);
        share.ok()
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
        let spans_hosts = self.hosts.len() > 1;
        for host in &mut self.hosts {
            host.close(closings, &owners, spans_hosts);
        }
        Vec::from_iter(self.hosts.iter().map(|host| host.line(&self.hosts)))
    }
}

impl Host {
    pub fn carriers(&self) -> impl Iterator<Item = &Wire> {
        self.wires.iter().filter(|wire| wire.port.device.carried)
    }

    pub fn rdma_ports(&self) -> impl Iterator<Item = &Wire> {
        (self.wires.iter()).filter(|wire| wire.port.device.kind.is_rdma())
    }

    fn interface(&mut self, name: &str) -> &mut Wire {
        let is_it = |wire: &Wire| wire.is_tcp() && wire.port.device.name == name;
        let index = self.wires.iter().position(is_it).unwrap_or_else(|| {
            let port = interfaces::unseen(name, Vec::new());
            self.wires.push(Wire {
                port,
                ..Wire::default()
            });
            self.wires.len() - 1
        });
        &mut self.wires[index]
    }

    fn add(&mut self, intervals: &[Interval]) {
        let own = Vec::from_iter(self.ranks.iter().map(|rank| &intervals[*rank as usize]));
        let (mut away, mut local) = (BTreeMap::<&str, Traffic>::new(), Traffic::default());
        for interval in &own {
            local.add(&interval.local);
            for (name, traffic) in &interval.away {
                away.entry(name).or_default().add(traffic);
                self.interface(name).tcp.add(traffic);
            }
        }
        for wire in &mut self.wires {
            let is_open = |file| own.iter().any(|rank| rank.device_files.contains(file));
            wire.is_open |= wire.port.device_files.iter().any(is_open);
        }
        // Such an interface may count the port's bytes too, which no socket accounts for.
        let open = self.wires.iter().filter(|wire| wire.is_open);
        let shared = Vec::from_iter(open.filter_map(|wire| wire.port.interface.clone()));
        let (seconds, nothing) = (own[0].seconds, Reading::default());
        self.seconds += seconds;
        self.last_load = Load::default();
        for (index, wire) in self.wires.iter_mut().enumerate() {
            let moved = own[0].ports.get(index).unwrap_or(&nothing);
            let name = &wire.port.device.name;
            let bytes = if wire.is_tcp() {
                let mut tcp = away.get(name.as_str()).copied().unwrap_or_default();
                let bytes = tcp.bytes[0].max(tcp.bytes[1]);
                if !shared.contains(name) {
                    tcp.add(&local);
                    wire.add_foreign(moved, &tcp, seconds);
                }
                bytes
            } else {
                (moved.busier_way_bytes().filter(|_| wire.is_open)).unwrap_or(0)
            };
            if seconds >= SHORTEST_SECONDS {
                wire.peak_mb_s = wire.peak_mb_s.max(bytes as f64 / seconds / 1e6);
            }
            (self.last_load.0).push((bytes, wire.port.device.rate_mbit_s));
        }
    }

    fn close(&mut self, all: &[Closing], owners: &HashMap<IpAddr, Option<usize>>, spans: bool) {
        let own = Vec::from_iter(self.ranks.iter().map(|rank| &all[*rank as usize]));
        for closing in &own {
            self.gaps.extend(closing.gaps.iter().cloned());
            self.maps_shared_memory |= closing.maps_shared_memory;
            if let Some(traffic) = &closing.siblings {
                self.siblings.get_or_insert_default().add(traffic);
            }
            // A lone host's connections to elsewhere are no messages between ranks.
            for name in closing.used.iter().filter(|_| spans) {
                self.interface(name).port.device.carried = true;
            }
            for (name, address, traffic) in &closing.peers {
                let owner = owners.get(address).copied().flatten();
                let peer = self.interface(name).peers.entry(owner);
                peer.or_default().add(traffic);
            }
        }
        for (wire, (moved, idle_mb_s)) in self.wires.iter_mut().zip(&own[0].ports) {
            (wire.moved, wire.port.device.foreign_mb_s) = (moved.clone(), *idle_mb_s);
        }
        let busiest = self.wires.iter().map(Wire::rdma_volume).max().unwrap_or(0);
        for wire in &mut self.wires {
            wire.port.device.carried |= wire.rdma_volume() > busiest / 100;
            wire.complete();
        }
        if spans && self.carriers().next().is_none() {
            const UNSEEN: &str = "no TCP connection or RDMA port was seen to carry its messages";
            self.gaps.insert(UNSEEN.to_owned());
        }
    }

    fn line(&self, hosts: &[Host]) -> Network {
        let mut line = Network::default();
        (line.host, line.node) = (self.name.clone(), self.node);
        (line.ranks, line.seconds) = (self.ranks.clone(), self.seconds);
        line.gaps = Vec::from_iter(self.gaps.iter().cloned());
        let mut within = Device::default();
        within.carried = true;
        if let Some(traffic) = &self.siblings {
            (within.name, within.kind) = ("lo".to_owned(), DeviceKind::Loopback);
            let bytes = Some(traffic.bytes.iter().sum());
            (within.sent_bytes, within.received_bytes) = (bytes, bytes);
            line.devices.push(within);
        } else if self.ranks.len() > 1 && self.maps_shared_memory {
            (within.name, within.kind) = ("shm".to_owned(), DeviceKind::SharedMemory);
            line.devices.push(within);
        } else if self.ranks.len() > 1 {
            let gap = "neither shared memory nor TCP was seen between its own ranks";
            line.gaps.push(gap.to_owned());
        }
        for wire in self.wires.iter().filter(|wire| wire.could_have_carried()) {
            let mut device = wire.port.device.clone();
            let peers = wire.peers.iter().map(|(host, traffic)| {
                let mut peer = Peer::default();
                peer.host = host.map(|host| hosts[host].name.clone());
                [peer.sent_bytes, peer.received_bytes] = traffic.bytes;
                (peer.sent_packets, peer.mss) = (traffic.data_segments[0], traffic.mss);
                peer.retransmissions = traffic.lost();
                peer
            });
            device.peers = peers.collect();
            (device.peers).sort_by_key(|peer| Reverse((peer.retransmissions, peer.sent_bytes)));
            device.peers.truncate(MOST_PEERS);
            line.devices.push(device);
        }
        line
    }
}

impl Wire {
    pub fn is_tcp(&self) -> bool {
        self.port.device.kind == DeviceKind::Tcp
    }

    fn could_have_carried(&self) -> bool {
        let device = &self.port.device;
        device.carried || !self.is_tcp() || device.rate_mbit_s.is_some()
    }

    /// The bytes, or else the packets, of an RDMA port that the ranks have open.
    fn rdma_volume(&self) -> u64 {
        let packets = self.moved.packets(0).max(self.moved.packets(1));
        let volume = self.moved.busier_way_bytes().or(packets);
        volume.filter(|_| self.is_open).unwrap_or(0)
    }

    /// Whether other programs' traffic is enough to matter beside the job's.
    pub fn is_crowded_by(&self, foreign_mb_s: f64, own_mb_s: f64) -> bool {
        let (least_mb_s, least_share) = NOTABLE_WITHOUT_RATE;
        match self.port.device.rate_mbit_s {
            Some(rate) => 8.0 * foreign_mb_s >= NOTABLE_SHARE_OF_RATE * rate,
            None => foreign_mb_s >= least_mb_s.max(least_share * own_mb_s),
        }
    }

    fn add_foreign(&mut self, moved: &Reading, own: &Traffic, seconds: f64) {
        let (Some(sent), Some(received)) = (moved.bytes(0), moved.bytes(1)) else {
            return;
        };
        let own = own.most_wire_bytes();
        let foreign = [sent.saturating_sub(own[0]), received.saturating_sub(own[1])];
        let busier = |[sent, received]: [u64; 2]| sent.max(received);
        *self.port.device.foreign_bytes.get_or_insert(0) += busier(foreign);
        let mb_s = |bytes| busier(bytes) as f64 / seconds / 1e6;
        if self.is_crowded_by(mb_s(foreign), mb_s(own)) {
            let ([sent, received], time) = self.crowding;
            self.crowding = ([sent + foreign[0], received + foreign[1]], time + seconds);
        }
    }

    /// Fills in the device's figures.
    fn complete(&mut self) {
        let is_tcp = self.is_tcp();
        let (device, moved, tcp) = (&mut self.port.device, &self.moved, &self.tcp);
        device.drops = moved.sum(Role::Drops);
        device.link_errors = moved.sum(Role::Errors);
        let counters = moved.0.iter().filter(|(_, (_, count))| *count > 0);
        device.counters = (counters.map(|(name, (_, count))| (name.clone(), *count))).collect();
        if is_tcp {
            [device.sent_bytes, device.received_bytes] = tcp.bytes.map(Some);
            device.sent_packets = Some(tcp.data_segments[0]);
            device.retransmissions = Some(tcp.lost());
        } else {
            [device.sent_bytes, device.received_bytes] = [0, 1].map(|way| moved.bytes(way));
            device.sent_packets = moved.packets(0);
            device.retransmissions = moved.sum(Role::Retries);
        }
    }
}
