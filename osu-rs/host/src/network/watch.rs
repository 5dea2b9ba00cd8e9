//! One rank's readings. None of them belongs in a timed loop.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use osu_model::record::DeviceKind;
use serde::{Deserialize, Serialize};

use super::port::{Port, Reading, Role};
use super::sockets::{Route, Sockets, Traffic};
use super::{interfaces, rdma};
use crate::{description, transport};

/// How many other hosts a device's traffic is itemised for.
pub const MOST_PEERS: usize = 16;
/// And how many a rank reports.
pub const MOST_ITEMS: usize = 2 * MOST_PEERS;
/// How long an RDMA port is watched while the ranks are idle.
const IDLE_TIME: Duration = Duration::from_millis(10);

/// It is equal for the ranks that share network devices.
pub fn namespace() -> String {
    let space = std::fs::read_link("/proc/self/ns/net");
    let space = space.map_or_else(|_| description::host_name(), |id| id.display().to_string());
    format!("{} {space}", description::node_id())
}

/// What a host has. Only its lowest rank fills this in.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Inventory {
    pub(crate) ports: Vec<Port>,
    pub(crate) can_open_rdma: bool,
    pub(crate) lockable_bytes: Option<u64>,
}

impl Inventory {
    pub(super) fn of_rdma(root: &Path) -> Self {
        let ports = rdma::ports(root);
        if ports.is_empty() {
            return Self::default();
        }
        Self {
            can_open_rdma: rdma::can_open(root, &ports),
            lockable_bytes: rdma::lockable_bytes(),
            ports,
        }
    }
}

/// What a rank saw since its last reading.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Interval {
    pub(crate) seconds: f64,
    /// Its TCP traffic with other hosts, by interface.
    pub(crate) away: BTreeMap<String, Traffic>,
    /// Its traffic within the host, which a proxy may have passed on.
    pub(crate) local: Traffic,
    pub(crate) device_files: BTreeSet<PathBuf>,
    /// From a host's lowest rank: what each port moved, in the inventory's order.
    pub(crate) ports: Vec<Reading>,
}

/// What a rank saw in the whole run.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Closing {
    pub(crate) last: Interval,
    /// The interfaces on which its connections carried messages.
    pub(crate) used: BTreeSet<String>,
    /// By interface and remote address.
    pub(crate) peers: Vec<(String, IpAddr, Traffic)>,
    /// The connections that carried messages from the host's other ranks.
    pub(crate) siblings: Option<Traffic>,
    /// From a host's lowest rank.
    pub(crate) maps_shared_memory: bool,
    /// From a host's lowest rank: each port's counters, and its MB/s while the ranks were idle.
    pub(crate) ports: Vec<(Reading, Option<f64>)>,
    pub(crate) gaps: Vec<String>,
}

pub struct Watch {
    /// A job on one host is read only at its start and its end.
    spans_hosts: bool,
    leads_host: bool,
    sockets: Sockets,
    /// Each port with its first reading and its last.
    ports: Vec<(Port, Reading, Reading)>,
    gaps: Vec<String>,
    start: Instant,
    last: Instant,
}

impl Watch {
    pub fn open(leads_host: bool, spans_hosts: bool) -> (Self, Inventory) {
        let (root, listed) = (Path::new("/"), interfaces::addresses());
        let mut inventory = match leads_host {
            true => Inventory::of_rdma(root),
            false => Inventory::default(),
        };
        let mut owners = HashMap::new();
        for (name, own) in listed.iter().flatten() {
            owners.extend(own.iter().map(|address| (address.0, name.clone())));
            if leads_host && spans_hosts {
                (inventory.ports).push(match interfaces::is_in_sysfs(root, name) {
                    true => interfaces::describe(root, name, own.clone()),
                    false => interfaces::unseen(name, own.clone()),
                });
            }
        }
        let mut watch = Self::over(&inventory, owners, leads_host, spans_hosts);
        let gap = |error| format!("its interfaces cannot be listed ({error})");
        watch.gaps.extend(listed.err().map(gap));
        (watch, inventory)
    }

    /// `owners` has the interface of each of the host's addresses.
    pub(super) fn over(
        inventory: &Inventory,
        owners: HashMap<IpAddr, String>,
        leads_host: bool,
        spans_hosts: bool,
    ) -> Self {
        // A lone host's ports matter only if its ranks have no shared memory.
        let reads =
            spans_hosts || (!inventory.ports.is_empty() && !transport::maps_shared_memory());
        let begin = |port: &Port| {
            let reading = port.read(|_| reads);
            (port.clone(), reading.clone(), reading)
        };
        Self {
            spans_hosts,
            leads_host,
            sockets: Sockets::open(owners),
            ports: inventory.ports.iter().map(begin).collect(),
            gaps: Vec::new(),
            start: Instant::now(),
            last: Instant::now(),
        }
    }

    pub fn spans_hosts(&self) -> bool {
        self.spans_hosts
    }

    /// Call it before freeing an MPI object that may have connections of its own, as a window does.
    /// Their bytes would otherwise pass for another program's.
    pub fn note_connections(&mut self) {
        if self.spans_hosts {
            self.sockets.scan();
        }
    }

    /// No message may be under way, or ranks and interfaces would count it in different intervals.
    pub fn interval(&mut self) -> Interval {
        self.sockets.scan();
        let mut interval = Interval {
            seconds: self.last.elapsed().as_secs_f64(),
            device_files: self.sockets.device_files.clone(),
            ..Interval::default()
        };
        self.last = Instant::now();
        for (route, traffic) in self.sockets.take() {
            match route {
                Route::Away(name, _) => interval.away.entry(name).or_default().add(&traffic),
                Route::Sibling | Route::Local => interval.local.add(&traffic),
            }
        }
        for (port, _, last) in &mut self.ports {
            let now = port.read(|role| self.spans_hosts && role.is_volume());
            interval.ports.push(now.since(last));
            *last = now;
        }
        interval
    }

    /// All ranks must be idle until every one of them has returned.
    pub fn close(&mut self) -> Closing {
        let mut closing = Closing {
            last: self.interval(),
            maps_shared_memory: self.leads_host && transport::maps_shared_memory(),
            gaps: self.gaps.clone(),
            ..Closing::default()
        };
        if self.sockets.is_blind {
            (closing.gaps).push("its ranks cannot list their own connections".to_owned());
        }
        self.itemise(&mut closing);
        let idle = self.idle_rates();
        for ((port, first, _), idle) in self.ports.iter().zip(idle) {
            let now = port.read(|_| !first.0.is_empty());
            // InfiniBand's error counters stop at their highest value until they are reset.
            let full = now
                .of(Role::Errors)
                .filter(|(_, n)| [255, 65_535].contains(n));
            let name = &port.device.name;
            let stuck = full.filter(|_| port.device.kind == DeviceKind::Infiniband);
            (closing.gaps).extend(stuck.map(|(counter, _)| {
                format!("{counter} of {name} is full, and counts no further errors")
            }));
            closing.ports.push((now.since(first), idle));
        }
        closing
    }

    fn itemise(&self, closing: &mut Closing) {
        let seconds = self.start.elapsed().as_secs_f64();
        let mut peers = BTreeMap::<_, Traffic>::new();
        for (route, traffic) in self.sockets.totals() {
            let carried = traffic.carried_messages(seconds);
            match route {
                Route::Away(name, address) => {
                    closing.used.extend(carried.then(|| name.clone()));
                    peers.entry((name, address)).or_default().add(traffic);
                }
                Route::Sibling if carried => closing.siblings.get_or_insert_default().add(traffic),
                Route::Sibling | Route::Local => {}
            }
        }
        let mut peers = Vec::from_iter(peers);
        peers.sort_by_key(|(_, traffic)| Reverse((traffic.lost(), traffic.bytes)));
        let peers = peers.into_iter().take(MOST_ITEMS);
        closing.peers = Vec::from_iter(peers.map(|((a, b), traffic)| (a.clone(), *b, traffic)));
    }

    /// A port counts all programs' bytes together, so the others' show only while ours rest. Only
    /// the counters of words are read afresh from the adapter each time.
    fn idle_rates(&self) -> Vec<Option<f64>> {
        let read = |(port, ..): &(Port, _, _)| {
            let is_open = |file| self.sockets.device_files.contains(file);
            let is_open = self.spans_hosts && port.device_files.iter().any(is_open);
            let reading = port.read(|role| is_open && matches!(role, Role::Words(_)));
            (Instant::now(), reading)
        };
        let before = Vec::from_iter(self.ports.iter().map(read));
        if before.iter().any(|(_, reading)| !reading.0.is_empty()) {
            std::thread::sleep(IDLE_TIME);
        }
        let rate = |(port, (start, before))| {
            let (end, after): (Instant, Reading) = read(port);
            let bytes = after.since(&before).busier_way_bytes()?;
            Some(bytes as f64 / end.duration_since(start).as_secs_f64() / 1e6)
        };
        self.ports.iter().zip(before).map(rate).collect()
    }
}
