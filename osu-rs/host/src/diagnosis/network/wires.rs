//! Something went wrong on a wire: lost packets, link errors, or another program's traffic.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use osu_model::record::DeviceKind;
use osu_model::words::{count, some_of};

use super::super::words::{bytes, duration, percent};
use super::{Found, NAMED, all_wires, if_unused, with_rate};
use crate::network::{Host, Role, Wire};

/// Fewer retransmissions are chance, unless they stalled a row.
const FEWEST_LOST: u64 = 3;
/// TCP, EFA and Slingshot find a path's capacity by losing a few packets.
const NOTABLE_LOSS: f64 = 1e-3;
/// InfiniBand and RoCE should lose none, and send everything again from a lost one.
const NOTABLE_VERBS_LOSS: f64 = 1e-4;
/// One host is blamed if its connections have this share of all retransmissions.
const MOST_OF_THE_LOSS: f64 = 0.8;
/// A burst of logging or of a launcher's output is smaller.
const FEWEST_FOREIGN_BYTES: u64 = 512 << 10;

const CHECK_THE_WIRE: &str = "cable, adapter and switch port for errors and drops";

pub fn packet_loss(hosts: &[Host], stall: Option<String>) -> Option<Found> {
    let (finding, remedy) = tcp_loss(hosts, stall.is_some()).or_else(|| rdma_loss(hosts))?;
    let stall = stall.map_or_else(String::new, |stall| format!(", and {stall}"));
    Some(finding.then(&format!("{stall}; {remedy}")))
}

fn is_notable(lost: u64, sent: u64, share: f64) -> bool {
    lost >= FEWEST_LOST && lost as f64 >= share * sent as f64
}

/// The segments that were lost between two hosts, in both directions, and those that were sent.
#[derive(Default, Clone, Copy)]
struct Loss {
    lost: u64,
    sent: u64,
}

/// A sender retransmits wherever its packet was lost, so the faulty host is the one that the lossy
/// connections have in common, and not the one that retransmits most.
fn tcp_loss(hosts: &[Host], stalled: bool) -> Option<(Found, String)> {
    let mut links = BTreeMap::<[Option<usize>; 2], Loss>::new();
    for (own, host) in hosts.iter().enumerate() {
        for (peer, traffic) in host.carriers().flat_map(|wire| &wire.peers) {
            let ends = [Some(own).max(*peer), Some(own).min(*peer)];
            let link = links.entry(ends).or_default();
            link.lost += traffic.lost();
            link.sent += traffic.data_segments[0];
        }
    }
    links.retain(|_, link| link.lost > 0);
    // By host: the retransmissions on its connections, and how many other hosts they involve.
    let mut involved = BTreeMap::<usize, (u64, usize)>::new();
    for (ends, link) in &links {
        for host in ends.iter().flatten() {
            let (lost, peers) = involved.entry(*host).or_default();
            (*lost, *peers) = (*lost + link.lost, *peers + 1);
        }
    }
    let notable = |link: &Loss| is_notable(link.lost, link.sent, NOTABLE_LOSS);
    let all_segments = |host: &Host| -> u64 {
        let segments = host.carriers().flat_map(|wire| wire.tcp.data_segments);
        segments.sum()
    };
    let is_lossy = |(host, (lost, _)): (&usize, &(u64, usize))| {
        is_notable(*lost, all_segments(&hosts[*host]), NOTABLE_LOSS)
    };
    if !stalled && !links.values().any(notable) && !involved.iter().any(is_lossy) {
        return None;
    }

    let total: u64 = links.values().map(|link| link.lost).sum();
    let is_most = |lost: u64| lost as f64 >= MOST_OF_THE_LOSS * total as f64;
    let interface = |host: usize| {
        let wire = hosts[host]
            .carriers()
            .max_by_key(|wire| (wire.tcp.lost(), wire.tcp.bytes));
        wire.map_or("its interface", |wire| &wire.port.device.name)
    };
    let all = count(total, "retransmission");
    let (&worst, &(lost, peers)) = involved.iter().max_by_key(|(_, involved)| **involved)?;
    let (ends, link) = links.iter().max_by_key(|(_, link)| link.lost)?;
    let (name, device) = (&hosts[worst].name, interface(worst));
    Some(
        if peers > 1 && is_most(lost) && (lost - link.lost) * 10 >= lost {
            let finding = format!(
                "{name} lost packets: {lost} of the job's {all} were on its connections over {device}, \
             with {peers} other hosts"
            );
            (
                Found::on([&hosts[worst]], finding),
                format!("check {name}'s {CHECK_THE_WIRE}"),
            )
        } else if is_most(link.lost) {
            let [far, near] = ends.map(|end| match end {
                Some(host) => format!("{} ({})", hosts[host].name, interface(host)),
                None => "a host behind address translation".to_owned(),
            });
            let Loss { lost, sent } = link;
            let finding = format!(
                "packets were lost between {near} and {far}: {lost} of the {sent} segments between them \
             had to be sent again"
            );
            let remedy = format!(
                "check each one's {CHECK_THE_WIRE}, or run osu link-map on three or more hosts to tell \
             which is at fault"
            );
            let blamed = ends.iter().flatten().map(|host| &hosts[*host]);
            (Found::on(blamed, finding), remedy)
        } else {
            let mut ranked = Vec::from_iter(involved);
            ranked.sort_by_key(|(_, (lost, _))| Reverse(*lost));
            let ranked = ranked.iter().map(|&(host, (lost, _))| {
                format!("{} over {} ({lost})", hosts[host].name, interface(host))
            });
            let finding = format!(
                "several hosts lost packets: the job's {all} were mostly on the connections of {}",
                some_of(ranked, NAMED)
            );
            let remedy = "look for a congested or faulty switch or uplink that they share";
            (Found::on([], finding), remedy.to_owned())
        },
    )
}

/// A port's counters do not tell to which host the packets went.
fn rdma_loss(hosts: &[Host]) -> Option<(Found, String)> {
    let retries = |wire: &Wire| wire.port.device.retransmissions.unwrap_or(0);
    let mut lossy = Vec::from_iter(all_wires(hosts).filter(|(_, wire)| {
        let device = &wire.port.device;
        let share = match device.kind {
            DeviceKind::Infiniband | DeviceKind::Roce => NOTABLE_VERBS_LOSS,
            _ => NOTABLE_LOSS,
        };
        // Slingshot counts no packets in all; its largest hold 2 KiB.
        let sent = device.sent_packets.or(device.sent_bytes.map(|n| n / 2048));
        device.carried
            && device.kind.is_rdma()
            && is_notable(retries(wire), sent.unwrap_or(0), share)
    }));
    lossy.sort_by_key(|(_, wire)| Reverse(retries(wire)));
    let each = lossy.iter().map(|(host, wire)| {
        let (port, counters) = (&wire.port.device.name, risen(wire, Role::Retries));
        format!("{port} of {} ({counters})", host.name)
    });
    let remedy = format!(
        "check the {CHECK_THE_WIRE} at both ends, and on RoCE that flow control (PFC and ECN) is on"
    );
    let ports = some_of(each, NAMED);
    (!lossy.is_empty()).then(|| {
        (
            Found::on(
                lossy.iter().map(|(host, _)| *host),
                format!("packets were lost and sent again by {ports}"),
            ),
            remedy,
        )
    })
}

/// `symbol_error +12, link_downed +1`.
fn risen(wire: &Wire, role: Role) -> String {
    let risen = wire.moved.of(role).filter(|(_, count)| *count > 0);
    Vec::from_iter(risen.map(|(name, count)| format!("{name} +{count}"))).join(", ")
}

pub fn link_errors(hosts: &[Host]) -> Option<Found> {
    let errors = |wire: &Wire| wire.port.device.link_errors.unwrap_or(0);
    let counts = |wire: &Wire| errors(wire) > 0 && (wire.port.device.carried || !wire.is_tcp());
    let mut faulty = Vec::from_iter(all_wires(hosts).filter(|(_, wire)| counts(wire)));
    faulty.sort_by_key(|(_, wire)| Reverse((wire.port.device.carried, errors(wire))));
    let each = faulty.iter().map(|(host, wire)| {
        let (port, counters) = (&wire.port.device.name, risen(wire, Role::Errors));
        format!("{port} of {}{} ({counters})", host.name, if_unused(wire))
    });
    let ports = some_of(each, NAMED);
    (!faulty.is_empty()).then(|| {
        let words = format!(
            "link errors were counted during the run on {ports}; reseat or replace the cable, and \
             then try another switch port"
        );
        Found::on(faulty.iter().map(|(host, _)| *host), words)
    })
}

pub fn foreign_traffic(hosts: &[Host]) -> Option<Found> {
    let carriers = all_wires(hosts).filter(|(_, wire)| wire.port.device.carried);
    let mut crowded =
        Vec::from_iter(carriers.filter_map(|(host, wire)| Some((host, crowding(host, wire)?))));
    crowded.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));
    let hosts = some_of(crowded.iter().map(|(_, (_, words))| words.clone()), NAMED);
    (!hosts.is_empty()).then(|| {
        let words = format!(
            "other programs shared the network with the job: {hosts}; stop or move that traffic, or \
             ask for exclusive nodes"
        );
        Found::on(crowded.iter().map(|(host, _)| *host), words)
    })
}

/// The MB/s of other programs' traffic, and the evidence.
fn crowding(host: &Host, wire: &Wire) -> Option<(f64, String)> {
    let (name, device) = (&host.name, with_rate(wire));
    if let Some(mb_s) = wire.port.device.foreign_mb_s {
        // It counts only if it can have been there for half of the run.
        let run_mb_s = wire.moved.busier_way_bytes()? as f64 / host.seconds / 1e6;
        let words = format!("{device} of {name} carried {mb_s:.0} MB/s while the ranks were idle");
        return (wire.is_crowded_by(mb_s, run_mb_s) && run_mb_s >= mb_s / 2.0)
            .then_some((mb_s, words));
    }
    let ([sent, received], seconds) = wire.crowding;
    let (verb, most) = match sent >= received {
        true => ("sent", sent),
        false => ("received", received),
    };
    let mb_s = most as f64 / seconds / 1e6;
    let share = wire
        .port
        .device
        .rate_mbit_s
        .map(|rate| percent(8.0 * mb_s / rate));
    let share = share.map_or_else(String::new, |share| format!(" ({share} of its rate)"));
    let (amount, time, device) = (bytes(most), duration(seconds * 1e6), &wire.port.device.name);
    let words = format!("{name} {verb} {amount} of theirs over {device} in {time}{share}");
    (most >= FEWEST_FOREIGN_BYTES).then_some((mb_s, words))
}
