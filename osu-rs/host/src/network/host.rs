//! One host's account in the ledger, which decides what carried its bytes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;

use osu_model::record::{Device, DeviceKind, Network, Peer};

use super::line_rate::Load;
use super::port::Reading;
use super::sockets::Traffic;
use super::watch::{Closing, Interval, MOST_ITEMS, MOST_PEERS};
use super::{Wire, interfaces};

/// Some drivers refresh their counters only every 12 ms, so a shorter time gives no true rate.
const SHORTEST_SECONDS: f64 = 0.05;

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
    pub(super) gaps: BTreeSet<String>,
    pub(super) last_load: Load,
}

impl Host {
    pub fn carriers(&self) -> impl Iterator<Item = &Wire> {
        self.wires.iter().filter(|wire| wire.port.device.carried)
    }

    pub fn rdma_ports(&self) -> impl Iterator<Item = &Wire> {
        (self.wires.iter()).filter(|wire| wire.port.device.kind.is_rdma())
    }

    /// The RDMA port that its own ranks must have used among themselves, for want of another way.
    pub fn port_within(&self) -> Option<&Wire> {
        let has_no_other =
            self.ranks.len() > 1 && !self.maps_shared_memory && self.siblings.is_none();
        (self.rdma_ports()).find(|wire| has_no_other && wire.port.device.carried)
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

    pub(super) fn add(&mut self, intervals: &[Interval]) {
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
        let ports = self.wires.iter().zip(&own[0].ports);
        let busy = ports.filter(|(wire, moved)| wire.is_open && moved.volume() > 0);
        let shared = Vec::from_iter(busy.filter_map(|(wire, _)| wire.port.interface.clone()));
        let uses_tcp = away.values().any(|tcp| tcp.carried_messages(0.0));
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
                (moved
                    .busier_way_bytes()
                    .filter(|_| wire.is_open && !uses_tcp))
                .unwrap_or(0)
            };
            if seconds >= SHORTEST_SECONDS {
                wire.peak_mb_s = wire.peak_mb_s.max(bytes as f64 / seconds / 1e6);
            }
            (self.last_load.0).push((bytes, wire.port.device.rate_mbit_s));
        }
    }

    pub(super) fn close(
        &mut self,
        all: &[Closing],
        owners: &HashMap<IpAddr, Option<usize>>,
        arrivals: &HashMap<(IpAddr, usize), u64>,
        spans: bool,
    ) {
        let own = Vec::from_iter(self.ranks.iter().map(|rank| &all[*rank as usize]));
        self.maps_shared_memory |= own[0].maps_shared_memory;
        for closing in &own {
            self.gaps.extend(closing.gaps.iter().cloned());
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
        // If one rank has left out a peer that another lists, too little would seem to have been sent.
        if own.len() == 1 || own.iter().all(|closing| closing.peers.len() < MOST_ITEMS) {
            self.wires.iter_mut().for_each(|wire| wire.settle(arrivals));
        }
        for (wire, (moved, idle_mb_s)) in self.wires.iter_mut().zip(&own[0].ports) {
            (wire.moved, wire.port.device.foreign_mb_s) = (moved.clone(), *idle_mb_s);
        }
        let busiest = self.wires.iter().map(Wire::rdma_volume).max().unwrap_or(0);
        // Libraries keep ports open that they do not use, and a port counts every program's bytes.
        let uses_tcp = self.carriers().next().is_some() || (!spans && self.siblings.is_some());
        for wire in &mut self.wires {
            match wire.rdma_volume() > busiest / 100 {
                true if uses_tcp => self.gaps.extend([format!(
                    "{} was busy while the job used TCP, and does not tell whose bytes those were",
                    wire.port.device.name
                )]),
                is_busy => wire.port.device.carried |= is_busy,
            }
            wire.complete();
        }
        if spans && self.carriers().next().is_none() {
            const UNSEEN: &str = "no TCP connection or RDMA port was seen to carry its messages";
            self.gaps.insert(UNSEEN.to_owned());
        }
    }

    pub(super) fn line(&self, hosts: &[Host]) -> Network {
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
        } else if self.ranks.len() > 1 && self.port_within().is_none() {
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
