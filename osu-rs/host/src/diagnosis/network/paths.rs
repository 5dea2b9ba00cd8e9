//! The bytes took a worse way than they could have.

use osu_model::words::some_of;

use super::super::words::{bytes, percent};
use super::{Found, NAMED, likewise, port_in_words, with_rate};
use crate::network::{Host, Wire};

/// An interface is blamed if another would have moved all its host's bytes this many times sooner.
const SLOWER: f64 = 1.5;
/// The share of its rate from which a port counts as fully loaded.
const FULL_LOAD: f64 = 0.7;

fn job_bytes(wire: &Wire) -> u64 {
    wire.tcp.bytes.iter().sum()
}

fn tcp_carriers(host: &Host) -> impl Iterator<Item = &Wire> {
    host.carriers().filter(|wire| wire.is_tcp())
}

/// The hosts at the other end of an interface's connections. Where address translation hides one,
/// any host may be it.
fn peers<'a>(hosts: &'a [Host], own: &Host, wire: &Wire) -> Vec<&'a Host> {
    let known: Option<Vec<&Host>> = wire
        .peers
        .keys()
        .map(|peer| Some(&hosts[(*peer)?]))
        .collect();
    let others = || hosts.iter().filter(|other| other.ranks[0] != own.ranks[0]);
    known.unwrap_or_else(|| others().collect())
}

/// The first host's message, and the other hosts that have one.
fn on_hosts(hosts: &[Host], find: impl Fn(&Host) -> Option<String>) -> Option<Found> {
    let found = hosts.iter().filter_map(|host| Some((host, find(host)?)));
    let (hosts, messages): (Vec<&Host>, Vec<String>) = found.unzip();
    let words = messages.first()?.clone() + &likewise(&hosts);
    Some(Found::on(hosts, words))
}

pub fn tcp_fallback(hosts: &[Host]) -> Option<Found> {
    let finding = on_hosts(hosts, |host| {
        let wire = tcp_carriers(host).max_by_key(|wire| job_bytes(wire))?;
        let mut peers = peers(hosts, host, wire);
        peers.retain(|peer| peer.node != host.node);
        let port = host.rdma_ports().find(|port| {
            let is_alike = |other: &Wire| other.port.device.kind == port.port.device.kind;
            peers.iter().any(|peer| peer.rdma_ports().any(is_alike))
        })?;
        Some(format!(
            "{} moved {} by TCP over {}, although its {} is active",
            host.name,
            bytes(job_bytes(wire)),
            with_rate(wire),
            port_in_words(port),
        ))
    })?;
    Some(finding.then(
        "; ask for the RDMA transport by name, so that the library says why it cannot use \
         it (--mca pml ucx with Open MPI, UCX_TLS=^tcp, or FI_PROVIDER with libfabric)",
    ))
}

pub fn slow_interface(hosts: &[Host]) -> Option<Found> {
    let (_, better) = hosts.iter().find_map(|host| detour(hosts, host))?;
    let finding = on_hosts(hosts, |host| {
        let (slow, fast) = detour(hosts, host)?;
        let all: u64 = tcp_carriers(host).map(job_bytes).sum();
        Some(format!(
            "{} moved {} of its {} over {}, although {} leads to the same hosts",
            host.name,
            percent(job_bytes(slow) as f64 / all as f64),
            bytes(all),
            with_rate(slow),
            with_rate(fast),
        ))
    })?;
    let name = &better.port.device.name;
    Some(finding.then(&format!(
        "; tell the library to use only {name} (--mca btl_tcp_if_include {name} with Open \
         MPI, UCX_NET_DEVICES={name} or FI_TCP_IFACE={name})"
    )))
}

/// An interface that held the host up, and the fastest one that it could have used.
fn detour<'a>(hosts: &[Host], host: &'a Host) -> Option<(&'a Wire, &'a Wire)> {
    let rate = |wire: &Wire| wire.port.device.rate_mbit_s.unwrap_or(0.0);
    let all: u64 = tcp_carriers(host).map(job_bytes).sum();
    let mut known = tcp_carriers(host).filter(|wire| rate(wire) > 0.0);
    known.find_map(|slow| {
        let needed = SLOWER * rate(slow) * all as f64 / job_bytes(slow) as f64;
        let peers = peers(hosts, host, slow);
        let reaches = |own: &Wire, peer: &Host| {
            let theirs = peer.wires.iter().filter(|wire| rate(wire) >= needed);
            let mut theirs = theirs.flat_map(|wire| &wire.port.addresses);
            theirs.any(|far| {
                own.port
                    .addresses
                    .iter()
                    .any(|near| near.is_neighbour_of(*far))
            })
        };
        let faster = host.wires.iter().filter(|wire| rate(wire) >= needed);
        let fitting = faster.filter(|wire| peers.iter().any(|peer| reaches(wire, peer)));
        Some((slow, fitting.max_by(|a, b| rate(a).total_cmp(&rate(b)))?))
    })
}

pub fn no_shared_memory(hosts: &[Host]) -> Option<Found> {
    let finding = on_hosts(hosts, |host| {
        // Containers with networks of their own, which MPI takes for one host by their name.
        let is_twin = |other: &Host| (other.node, &other.name) == (host.node, &host.name);
        let to_twins = tcp_carriers(host).flat_map(|wire| {
            let peers = wire.peers.iter();
            let twins = peers.filter(|(peer, _)| peer.is_some_and(|peer| is_twin(&hosts[peer])));
            twins.map(|(_, traffic)| (wire.port.device.name.as_str(), *traffic))
        });
        let siblings = host.siblings.map(|tcp| ("lo", tcp));
        let by_tcp = siblings.into_iter().chain(to_twins).next();
        let by_tcp = by_tcp.map(|(device, traffic)| {
            format!("{} by TCP over {device}", bytes(traffic.bytes.iter().sum()))
        });
        let by_port = |port| format!("their messages through the {}", port_in_words(port));
        let (name, way) = (&host.name, by_tcp.or(host.port_within().map(by_port))?);
        Some(format!(
            "the ranks on {name} sent each other {way}, and not through shared memory"
        ))
    })?;
    Some(finding.then(
        "; unless that was meant, allow the library's shared-memory transport (add vader or \
         sm to Open MPI's btl list and sm to UCX_TLS, and unset MPIR_CVAR_NOLOCAL)",
    ))
}

pub fn idle_rail(hosts: &[Host]) -> Option<Found> {
    let finding = on_hosts(hosts, |host| {
        let load = |port: &Wire| Some(8.0 * port.peak_mb_s / port.port.device.rate_mbit_s?);
        let mut loads = host
            .rdma_ports()
            .filter_map(|port| Some((port, load(port)?)));
        let (busy, load) = loads.find(|(_, load)| *load >= FULL_LOAD)?;
        let is_idle = |port: &&Wire| {
            let [own, other] = [port, busy].map(|wire| &wire.port.device);
            // A port that another program fills is no spare.
            let most = busy.moved.busier_way_bytes().unwrap_or(0) / 100;
            (own.kind, own.rate_mbit_s) == (other.kind, other.rate_mbit_s)
                && port
                    .moved
                    .busier_way_bytes()
                    .is_some_and(|bytes| bytes <= most)
        };
        let idle = host.rdma_ports().filter(is_idle);
        let idle = some_of(idle.map(|port| port.port.device.name.clone()), NAMED);
        (!idle.is_empty()).then(|| {
            let (name, busy, load) = (&host.name, with_rate(busy), percent(load));
            format!("{name} ran {busy} at {load} of its rate, while {idle} stayed unused")
        })
    })?;
    Some(finding.then(
        "; run a rank for each port (osu-mbw-mr), or let the library use them all \
         (UCX_NET_DEVICES and UCX_MAX_RNDV_RAILS)",
    ))
}
