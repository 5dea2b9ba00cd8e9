//! The causes that lie in the network. Each rule gives at most one warning for the whole job.

mod likeness;
mod paths;
#[cfg(test)]
mod tests;
mod wires;

use std::collections::{BTreeMap, BTreeSet};

use osu_model::cause::{self, Cause};
use osu_model::metric;
use osu_model::record::{Row, Table, Warning};
use osu_model::words::{bit_rate, some_of};

use super::evidence::place;
use super::rules::NOTABLE_SHARE;
use super::words::{bytes, percent};
use crate::network::{Host, Ledger, Wire};

/// How many hosts a warning names.
const NAMED: usize = 4;
/// UCX asks for about this much.
const ENOUGH_LOCKABLE_BYTES: u64 = 500 << 20;
/// Linux sends a lone lost segment again after 200 ms, and a ping-pong's sample is half a round trip.
const SHORTEST_TIMEOUT_US: f64 = 95_000.0;

/// A rule's finding in words, and all the hosts that it blames, of which the words name a few.
struct Found {
    words: String,
    hosts: Vec<String>,
}

impl Found {
    fn on<'a>(hosts: impl IntoIterator<Item = &'a Host>, words: String) -> Self {
        let hosts = hosts.into_iter().map(|host| host.name.clone()).collect();
        Self { words, hosts }
    }

    fn then(self, more: &str) -> Self {
        let words = self.words + more;
        Self { words, ..self }
    }
}

/// What keeps a job from its RDMA ports. It is known before anything is measured.
pub fn rdma_access(ledger: &Ledger) -> Vec<Warning> {
    let with_port = |lacks: fn(&Host) -> bool| {
        let hosts = ledger.hosts.iter().filter(|host| lacks(host));
        let hosts = Vec::from_iter(hosts.filter(|host| host.rdma_ports().next().is_some()));
        Some((
            *hosts.first()?,
            hosts[0].rdma_ports().next()?,
            likewise(&hosts),
        ))
    };
    let unopened = with_port(|host| !host.can_open_rdma).map(|(host, port, likewise)| {
        let files = match port.port.device.kind {
            osu_model::record::DeviceKind::Slingshot => "/dev/cxi*",
            _ => "/dev/infiniband",
        };
        format!(
            "{} has the active {}, but {files} is missing there or closed to this user, so MPI cannot \
             use it{likewise}; pass {files} into the container (in Kubernetes, request the RDMA \
             resource), or load its driver",
            host.name,
            port_in_words(port),
        )
    });
    let is_low = |host: &Host| {
        host.lockable_bytes
            .is_some_and(|n| n < ENOUGH_LOCKABLE_BYTES)
    };
    let low = with_port(is_low).map(|(host, port, likewise)| {
        format!(
            "{} may lock only {} of memory, and its {} must lock every buffer, so MPI may fail, hang \
             or use TCP{likewise}; raise the memlock limit to unlimited (ulimit -l) for the job, or \
             give its container the IPC_LOCK capability",
            host.name,
            bytes(host.lockable_bytes.unwrap_or(0)),
            port_in_words(port),
        )
    });
    warnings([(cause::NO_RDMA_DEVICE, unopened), (cause::LOW_MEMLOCK, low)])
}

/// Whether a row lost a notable share of its time to waiting for lost packets.
fn stalled_on_loss(row: &Row) -> bool {
    let figure = |name| row.metric(name).unwrap_or(0.0);
    let mut longest = row.ranks.iter().filter_map(|rank| rank.max_us);
    figure(metric::RETRANSMISSIONS) > 0.0
        && figure(metric::STALL_SHARE) >= 100.0 * NOTABLE_SHARE
        && longest.any(|us| us >= SHORTEST_TIMEOUT_US)
}

/// Remembers what the rows showed, to set it beside the devices' counters at the end.
#[derive(Debug, Default)]
pub struct NetworkDiagnosis {
    /// The row that lost packets stalled most: the share of its time, and its place in words.
    worst_stall: Option<(f64, String)>,
}

impl NetworkDiagnosis {
    pub fn observe(&mut self, table: &Table, row: &Row) {
        let share = row.metric(metric::STALL_SHARE).unwrap_or(0.0) / 100.0;
        let is_worst = (self.worst_stall.as_ref()).is_none_or(|(worst, _)| share > *worst);
        if is_worst && stalled_on_loss(row) {
            self.worst_stall = Some((share, place(table, row)));
        }
    }

    /// For a ledger that has been closed, worst first.
    pub fn warnings(&self, ledger: &Ledger) -> Vec<Warning> {
        let stall = self.worst_stall.as_ref().map(|(share, place)| {
            format!("{} of the time {place} went to stalls", percent(*share))
        });
        warnings(rules(ledger, stall).map(|(cause, found)| (cause, found.map(|found| found.words))))
    }
}

fn rules(ledger: &Ledger, stall: Option<String>) -> [(Cause, Option<Found>); 9] {
    let hosts = &ledger.hosts;
    let loss = wires::packet_loss(hosts, stall);
    let loss = loss.filter(|found| !(ledger.has_bottleneck && found.hosts.is_empty()));
    [
        (cause::TCP_FALLBACK, paths::tcp_fallback(hosts)),
        (cause::SLOW_INTERFACE, paths::slow_interface(hosts)),
        (cause::NO_SHARED_MEMORY, paths::no_shared_memory(hosts)),
        (cause::IDLE_RAIL, paths::idle_rail(hosts)),
        (cause::PACKET_LOSS, loss),
        (cause::LINK_ERRORS, wires::link_errors(hosts)),
        (cause::FOREIGN_TRAFFIC, wires::foreign_traffic(hosts)),
        (cause::LINK_SPEED, likeness::link_speed(hosts)),
        (cause::MTU_MISMATCH, likeness::mtu_mismatch(hosts)),
    ]
}

/// By host name: the network's causes that lie with it, in a ledger that has been closed.
pub fn causes_by_host(ledger: &Ledger) -> BTreeMap<String, BTreeSet<Cause>> {
    let mut causes = BTreeMap::<_, BTreeSet<_>>::new();
    for (cause, found) in rules(ledger, None) {
        for host in found.into_iter().flat_map(|found| found.hosts) {
            causes.entry(host).or_default().insert(cause);
        }
    }
    causes
}

fn warnings<const N: usize>(found: [(Cause, Option<String>); N]) -> Vec<Warning> {
    let of = |cause: &Cause| {
        let (_, message) = found.iter().find(|(found, _)| found == cause)?;
        Some(Warning::of(*cause, message.clone()?))
    };
    cause::NETWORK.iter().filter_map(of).collect()
}

/// The hosts after the first, which a message has described: ` (likewise on h2, h3)`.
fn likewise(hosts: &[&Host]) -> String {
    let mut names = Vec::from_iter(hosts.iter().map(|host| host.name.clone()));
    names.dedup();
    match names.len() {
        ..=1 => String::new(),
        _ => format!(" (likewise on {})", some_of(names.split_off(1), NAMED + 1)),
    }
}

/// `fast0 (200 Mbit/s)`.
fn with_rate(wire: &Wire) -> String {
    let device = &wire.port.device;
    match device.rate_mbit_s {
        Some(rate) => format!("{} ({})", device.name, bit_rate(rate)),
        None => device.name.clone(),
    }
}

/// `InfiniBand port mlx5_0:1 (100 Gbit/s)`.
fn port_in_words(wire: &Wire) -> String {
    format!("{} port {}", wire.port.device.kind.words(), with_rate(wire))
}

/// Every device of every host.
fn all_wires(hosts: &[Host]) -> impl Iterator<Item = (&Host, &Wire)> {
    (hosts.iter()).flat_map(|host| host.wires.iter().map(move |wire| (host, wire)))
}

/// Says so of a faulty port that cannot have slowed this job.
fn if_unused(wire: &Wire) -> &'static str {
    match wire.port.device.carried {
        true => "",
        false => " (which this job did not use)",
    }
}
