//! For tests: jobs of one rank on each host, with sysfs trees and TCP traffic of the test's making.

use std::net::IpAddr;
use std::path::PathBuf;

use osu_model::record::{Network, Rank, Run};
use tempfile::TempDir;

use super::port::Address;
use super::sockets::Traffic;
use super::{Closing, Interval, Inventory, Ledger, Watch, interfaces};
use crate::files;

/// Host `n` is called `hn`. Its interface `ethm` has the address 10.m.0.n/24.
pub struct Job {
    roots: Vec<TempDir>,
    interfaces: Vec<u8>,
    watches: Vec<Watch>,
    /// The sender, the receiver, the interface, the sender's traffic and the segments that arrived.
    traffic: Vec<(usize, usize, u8, Traffic, u64)>,
    reported: usize,
    open: Vec<String>,
    pub ledger: Ledger,
}

fn address(interface: u8, host: usize) -> IpAddr {
    [10, interface, 0, host as u8].into()
}

impl Job {
    /// Each host has interfaces of these speeds.
    pub fn new(hosts: usize, speeds: &[u32]) -> Self {
        let job = Self {
            roots: (0..hosts).map(|_| files::fake_root(&[])).collect(),
            interfaces: (0..speeds.len() as u8).collect(),
            watches: Vec::new(),
            traffic: Vec::new(),
            reported: 0,
            open: Vec::new(),
            ledger: Ledger::default(),
        };
        for (number, speed) in speeds.iter().enumerate() {
            let counters = ["tx_bytes", "rx_bytes", "rx_errors"].map(|c| format!("statistics/{c}"));
            let counters = counters.iter().map(|file| (file.as_str(), 0));
            for (file, value) in counters.chain([("speed", *speed), ("mtu", 1500)]) {
                job.set_all(&format!("net/eth{number}/{file}"), value);
            }
        }
        job
    }

    /// Gives every host an InfiniBand port of 100 Gbit/s, and the file that opens it.
    pub fn with_port(self, adapter: &str) -> Self {
        let port = format!("infiniband/{adapter}/ports/1");
        self.set_all(&format!("{port}/state"), "4: ACTIVE");
        self.set_all(&format!("{port}/link_layer"), "InfiniBand");
        self.set_all(&format!("{port}/rate"), "100 Gb/sec (4X EDR)");
        for counter in ["xmit_data", "rcv_data", "xmit_packets"] {
            self.set_all(&format!("{port}/counters/port_{counter}"), 7);
        }
        self.set_all(&format!("{port}/counters/symbol_error"), 7);
        self.set_all(&format!("{port}/hw_counters/packet_seq_err"), 7);
        self.set_all(
            &format!("infiniband/{adapter}/device/current_link_width"),
            16,
        );
        self.set_all(
            &format!("infiniband/{adapter}/device/current_link_speed"),
            16,
        );
        self.set_all(&format!("../../dev/{adapter}"), "");
        self
    }

    /// A file below `/sys/class`.
    pub fn path(&self, host: usize, file: &str) -> PathBuf {
        self.roots[host].path().join("sys/class").join(file)
    }

    pub fn set(&self, host: usize, file: &str, value: impl ToString) {
        let path = self.path(host, file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, value.to_string()).unwrap();
    }

    pub fn set_all(&self, file: &str, value: impl ToString) {
        (0..self.roots.len()).for_each(|host| self.set(host, file, value.to_string()));
    }

    pub fn count(&self, host: usize, file: &str, more: u64) {
        self.set(
            host,
            file,
            files::number(self.path(host, file)).unwrap() + more,
        );
    }

    pub fn start(&mut self) -> &mut Self {
        let (mut run, mut inventories) = (Run::default(), Vec::new());
        for (host, root) in self.roots.iter().enumerate() {
            let mut inventory = Inventory::of_rdma(root.path());
            inventory.lockable_bytes = None;
            inventory
                .ports
                .extend(self.interfaces.iter().map(|&number| {
                    let own = vec![Address(address(number, host), 24)];
                    interfaces::describe(root.path(), &format!("eth{number}"), own)
                }));
            self.watches
                .push(Watch::over(&inventory, Default::default(), true, true));
            inventories.push(inventory);
            run.ranks.push(Rank {
                rank: host as u32,
                node: host as u32,
                host: format!("h{host}"),
                ..Rank::default()
            });
        }
        let hosts = Vec::from_iter(0..self.roots.len() as u32);
        self.ledger = Ledger::new(&run, &hosts, inventories);
        self
    }

    /// Sends that many segments of 1000 bytes, of which some are `lost`.
    pub fn tcp(&mut self, [from, to]: [usize; 2], interface: u8, segments: u64, lost: u64) {
        let traffic = Traffic {
            bytes: [1000 * segments, 0],
            segments: [segments, 0],
            data_segments: [segments, 0],
            // A late acknowledgement has caused as many again.
            retransmissions: 2 * lost,
            duplicates: lost,
            mss: Some(1000),
        };
        self.traffic
            .push((from, to, interface, traffic, segments - lost));
        for (host, way) in [(from, "tx"), (to, "rx")] {
            let counter = format!("net/eth{interface}/statistics/{way}_bytes");
            self.count(host, &counter, 1066 * segments);
        }
    }

    /// As [`Self::tcp`], but the segments that were sent again have all arrived twice, unreported.
    pub fn reordered(&mut self, ends: [usize; 2], segments: u64, again: u64) {
        self.tcp(ends, 0, segments, again);
        self.traffic.last_mut().unwrap().4 = segments;
    }

    pub fn rdma(&mut self, [from, to]: [usize; 2], adapter: &str, bytes: u64) {
        self.open.push(adapter.to_owned());
        let counter = |name| format!("infiniband/{adapter}/ports/1/counters/port_{name}");
        self.count(from, &counter("xmit_data"), bytes / 4);
        self.count(from, &counter("xmit_packets"), bytes / 4096);
        self.count(to, &counter("rcv_data"), bytes / 4);
    }

    /// A host's view of the traffic from `first` on: the interface, the peer and the counts.
    fn seen_by(&self, host: usize, first: usize) -> Vec<(String, IpAddr, Traffic)> {
        let seen = |&(from, to, interface, sent, arrived): &(usize, usize, u8, Traffic, u64)| {
            let received = Traffic {
                bytes: [0, sent.bytes[0]],
                segments: [0, sent.segments[0]],
                data_segments: [0, arrived],
                ..Traffic::default()
            };
            let (peer, traffic) = match host {
                _ if host == from => (to, sent),
                _ if host == to => (from, received),
                _ => return None,
            };
            Some((format!("eth{interface}"), address(interface, peer), traffic))
        };
        self.traffic[first..].iter().filter_map(seen).collect()
    }

    /// Ends a row that took one second.
    pub fn row(&mut self) -> Option<u64> {
        let mut intervals = Vec::from_iter(self.watches.iter_mut().map(Watch::interval));
        for (host, interval) in intervals.iter_mut().enumerate() {
            let file = |adapter| self.roots[host].path().join("dev").join(adapter);
            *interval = Interval {
                seconds: 1.0,
                device_files: self.open.iter().map(file).collect(),
                ports: std::mem::take(&mut interval.ports),
                ..Interval::default()
            };
            for (name, _, traffic) in self.seen_by(host, self.reported) {
                interval.away.entry(name).or_default().add(&traffic);
            }
        }
        self.reported = self.traffic.len();
        self.ledger.add(&intervals)
    }

    /// `adjust` may change each host's last reading.
    pub fn end(&mut self, adjust: impl Fn(usize, &mut Closing)) -> Vec<Network> {
        self.row();
        let mut closings = Vec::from_iter(self.watches.iter_mut().map(Watch::close));
        for (host, closing) in closings.iter_mut().enumerate() {
            // Other tests' sockets are in this process too.
            (closing.siblings, closing.last.local) = (None, Traffic::default());
            closing.peers = self.seen_by(host, 0);
            closing.used = closing.peers.iter().map(|peer| peer.0.clone()).collect();
            adjust(host, closing);
        }
        self.ledger.close(&closings)
    }
}
