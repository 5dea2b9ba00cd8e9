//! One device's account in the ledger.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;

use osu_model::record::DeviceKind;

use super::port::{Port, Reading, Role};
use super::sockets::Traffic;

/// Other programs' traffic counts from this share of a device's rate,
const NOTABLE_SHARE_OF_RATE: f64 = 0.1;
/// or where the rate is not known, from this many MB/s and this share of the job's own bytes.
const NOTABLE_WITHOUT_RATE: (f64, f64) = (10.0, 0.25);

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

impl Wire {
    pub fn is_tcp(&self) -> bool {
        self.port.device.kind == DeviceKind::Tcp
    }

    pub(super) fn could_have_carried(&self) -> bool {
        let device = &self.port.device;
        device.carried || !self.is_tcp() || device.rate_mbit_s.is_some()
    }

    /// That of an RDMA port that the ranks have open.
    pub(super) fn rdma_volume(&self) -> u64 {
        u64::from(self.is_open) * self.moved.volume()
    }

    /// Whether other programs' traffic is enough to matter beside the job's.
    pub fn is_crowded_by(&self, foreign_mb_s: f64, own_mb_s: f64) -> bool {
        let (least_mb_s, least_share) = NOTABLE_WITHOUT_RATE;
        match self.port.device.rate_mbit_s {
            Some(rate) => 8.0 * foreign_mb_s >= NOTABLE_SHARE_OF_RATE * rate,
            None => foreign_mb_s >= least_mb_s.max(least_share * own_mb_s),
        }
    }

    pub(super) fn add_foreign(&mut self, moved: &Reading, own: &Traffic, seconds: f64) {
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

    /// `arrivals` has the segments that came from each address to each host.
    pub(super) fn settle(&mut self, arrivals: &HashMap<(IpAddr, usize), u64>) {
        for (peer, traffic) in &mut self.peers {
            let own = self.port.addresses.iter();
            let arrived = own.filter_map(|address| arrivals.get(&(address.0, (*peer)?)));
            self.tcp.duplicates += traffic.settle(arrived.sum());
        }
    }

    /// Fills in the device's figures.
    pub(super) fn complete(&mut self) {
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
