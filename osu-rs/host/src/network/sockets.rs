//! The TCP connections and the devices that this process has open.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use nix::sys::socket::{SockaddrStorage, getpeername, getsockname};
use serde::{Deserialize, Serialize};

use super::tcp_info::TcpInfo;

/// Ethernet, a VLAN tag, IPv6 and TCP with all its options.
const LONGEST_HEADERS: u64 = 122;
const FEWEST_SEGMENTS: f64 = 12.0;
/// The two ends are not read at one instant, so their counts of segments may differ by so many.
const SEGMENTS_UNDER_WAY: u64 = 2;

/// What some connections did in some time. Pairs hold what was sent and what was received.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    pub bytes: [u64; 2],
    pub segments: [u64; 2],
    pub data_segments: [u64; 2],
    pub retransmissions: u64,
    pub duplicates: u64,
    pub mss: Option<u32>,
}

impl Traffic {
    fn between(before: Option<&TcpInfo>, after: &TcpInfo) -> Self {
        let bytes =
            |count: fn(&TcpInfo) -> u64| count(after).saturating_sub(before.map_or(0, count));
        let growth = |count: &dyn Fn(&TcpInfo) -> u32| {
            u64::from(count(after).wrapping_sub(before.map_or(0, count)))
        };
        Self {
            bytes: [bytes(TcpInfo::sent_bytes), bytes(TcpInfo::received_bytes)],
            segments: [0, 1].map(|way| growth(&|info| info.segments()[way])),
            data_segments: [0, 1].map(|way| growth(&|info| info.data_segments()[way])),
            retransmissions: growth(&TcpInfo::retransmissions),
            duplicates: growth(&TcpInfo::duplicates),
            mss: Some(after.mss()),
        }
    }

    pub fn add(&mut self, other: &Self) {
        for way in 0..2 {
            self.bytes[way] += other.bytes[way];
            self.segments[way] += other.segments[way];
            self.data_segments[way] += other.data_segments[way];
        }
        self.retransmissions += other.retransmissions;
        self.duplicates += other.duplicates;
        self.mss = self.mss.into_iter().chain(other.mss).min();
    }

    /// A rank that waits for a CPU acknowledges late, which causes retransmissions without loss.
    pub fn lost(&self) -> u64 {
        self.retransmissions.saturating_sub(self.duplicates)
    }

    /// Packets that overtake each other are sent again too, and the sender discards some reports
    /// of such duplicates. So where the receivers have seen more segments `arrive` than [`Self::lost`]
    /// allows, their count holds. Gives the segments that were not lost after all.
    pub fn settle(&mut self, arrived: u64) -> u64 {
        let missing = self.data_segments[0].saturating_sub(arrived);
        let found = self.lost().saturating_sub(missing);
        let found = if found > SEGMENTS_UNDER_WAY { found } else { 0 };
        self.duplicates += found;
        found
    }

    /// Making a connection takes a few segments, and keeping it alive rare ones. Messages take more.
    pub fn carried_messages(&self, seconds: f64) -> bool {
        self.data_segments.iter().sum::<u64>() as f64 >= FEWEST_SEGMENTS.max(seconds / 5.0)
    }

    /// The most that an interface can have counted for it.
    pub fn most_wire_bytes(&self) -> [u64; 2] {
        [0, 1].map(|way| self.bytes[way] + LONGEST_HEADERS * self.segments[way])
    }
}

/// Where a connection leads.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    /// Through this interface, to that address.
    Away(String, IpAddr),
    /// From another rank of this host. Only the end that accepted it counts it.
    Sibling,
    /// The other end of the above, or to a launcher's daemon or a proxy.
    Local,
}

struct Connection {
    route: Route,
    last: TcpInfo,
    total: Traffic,
}

/// Remembers a connection after it has closed.
#[derive(Default)]
pub struct Sockets {
    /// This host's addresses, each with its interface.
    interfaces: HashMap<IpAddr, String>,
    /// By the socket's inode.
    connections: HashMap<PathBuf, Connection>,
    unreported: BTreeMap<Route, Traffic>,
    /// The files under `/dev` that were seen open.
    pub device_files: BTreeSet<PathBuf>,
    pub is_blind: bool,
}

impl Sockets {
    /// Counts from now on.
    pub fn open(interfaces: HashMap<IpAddr, String>) -> Self {
        let mut sockets = Self {
            interfaces,
            ..Self::default()
        };
        sockets.scan();
        sockets.unreported.clear();
        let connections = sockets.connections.values_mut();
        connections.for_each(|connection| connection.total = Traffic::default());
        sockets
    }

    pub fn scan(&mut self) {
        let Ok(entries) = std::fs::read_dir("/proc/self/fd") else {
            self.is_blind = true;
            return;
        };
        let (mut listening, mut found) = (BTreeSet::new(), Vec::new());
        for entry in entries.flatten() {
            let descriptor = entry.file_name().to_str().and_then(|fd| fd.parse().ok());
            let (Some(fd), Ok(file)) = (descriptor, std::fs::read_link(entry.path())) else {
                continue;
            };
            if file.starts_with("/dev") {
                self.device_files.insert(file);
            } else if let Some(info) = TcpInfo::of(fd) {
                match info.is_listening() {
                    true => listening.extend(address(getsockname(fd)).map(|own| own.port())),
                    false => found.push((fd, file, info)),
                }
            }
        }
        for (fd, inode, info) in found {
            let known = self.connections.get(&inode);
            let ends = || Some([address(getsockname(fd))?, address(getpeername(fd))?]);
            let route = known.map(|connection| connection.route.clone());
            let Some(route) = route.or_else(|| Some(self.route(ends()?, &listening))) else {
                continue;
            };
            let traffic = Traffic::between(known.map(|connection| &connection.last), &info);
            let mut total = known.map_or_else(Traffic::default, |connection| connection.total);
            total.add(&traffic);
            let unreported = self.unreported.entry(route.clone());
            unreported.or_default().add(&traffic);
            let last = info;
            (self.connections).insert(inode, Connection { route, last, total });
        }
    }

    fn route(&self, [own, other]: [SocketAddr; 2], listening: &BTreeSet<u16>) -> Route {
        let [own_ip, other_ip] = [own, other].map(|end| end.ip().to_canonical());
        if !other_ip.is_loopback() && other_ip != own_ip && !self.interfaces.contains_key(&other_ip)
        {
            let interface = self
                .interfaces
                .get(&own_ip)
                .map_or("unknown", String::as_str);
            Route::Away(interface.to_owned(), other_ip)
        } else if listening.contains(&own.port()) {
            Route::Sibling
        } else {
            Route::Local
        }
    }

    /// What the scans have found since the last call.
    pub fn take(&mut self) -> BTreeMap<Route, Traffic> {
        std::mem::take(&mut self.unreported)
    }

    /// Each connection's traffic since the start.
    pub fn totals(&self) -> impl Iterator<Item = (&Route, &Traffic)> {
        let connections = self.connections.values();
        connections.map(|connection| (&connection.route, &connection.total))
    }
}

fn address(found: nix::Result<SockaddrStorage>) -> Option<SocketAddr> {
    socket_address(&found.ok()?)
}

pub fn socket_address(address: &SockaddrStorage) -> Option<SocketAddr> {
    let old = address.as_sockaddr_in().map(|old| SocketAddr::from(*old));
    old.or_else(|| Some(SocketAddr::from(*address.as_sockaddr_in6()?)))
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn a_connection_is_counted_from_the_start_of_the_watch_and_remembered_after_its_end() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (mut server, _) = listener.accept().unwrap();
        let mut exchange = |len| {
            client.write_all(&vec![1; len]).unwrap();
            server.read_exact(&mut vec![0; len]).unwrap();
            server.write_all(b"ok").unwrap();
            client.read_exact(&mut [0; 2]).unwrap();
        };
        exchange(500);
        let mut sockets = Sockets::open(HashMap::new());
        (0..3).for_each(|_| exchange(1000));
        sockets.scan();
        drop((client, server));
        sockets.scan();
        let found = sockets.take();
        assert_eq!(found[&Route::Sibling].bytes, [6, 3000]);
        assert_eq!(found[&Route::Sibling].data_segments, [3, 3]);
        assert_eq!(found[&Route::Local].bytes, [3000, 6]);
        assert_eq!(found[&Route::Local].lost(), 0);
        assert_eq!(sockets.totals().count(), 2);
        assert!(sockets.take().is_empty());
    }
}
