//! A host's device is unlike those of its peers.

use std::collections::BTreeMap;

use osu_model::record::DeviceKind;
use osu_model::words::{bit_rate, some_of};

use super::{Found, NAMED, all_wires, if_unused};
use crate::network::{Host, Wire};

/// Rates that differ by less are one rate, stated in two ways.
const SLOWER: f64 = 0.95;

type Group<'a> = Vec<(&'a Host, &'a Wire)>;

/// The devices that do the same work on different hosts: each host's only carrier of a kind, or
/// else those of one name. Groups that carried the job come first.
fn counterparts(hosts: &[Host]) -> Vec<Group<'_>> {
    let mut several = BTreeMap::<DeviceKind, bool>::new();
    for host in hosts {
        for kind in host.carriers().map(|wire| wire.port.device.kind) {
            let alike = host.carriers().filter(|wire| wire.port.device.kind == kind);
            *several.entry(kind).or_default() |= alike.count() > 1;
        }
    }
    let mut groups = BTreeMap::<_, Group>::new();
    for (host, wire) in all_wires(hosts) {
        let device = &wire.port.device;
        if device.carried || device.kind.is_rdma() {
            let name = Some(&device.name).filter(|_| !device.carried || several[&device.kind]);
            let group = groups.entry((!device.carried, device.kind, name));
            group.or_default().push((host, wire));
        }
    }
    groups.into_values().collect()
}

/// Describes the devices whose figure is unlike the `usual` one, and those that have it.
fn odd_ones(
    group: &Group,
    figure: impl Fn(&Wire) -> Option<(f64, String)>,
    usual: f64,
    is_odd: impl Fn(f64) -> bool,
) -> Option<Found> {
    let known = group
        .iter()
        .filter_map(|(host, wire)| Some((host, wire, figure(wire)?)));
    let (odd, rest): (Vec<_>, Vec<_>) = known.partition(|(.., (value, _))| is_odd(*value));
    let (.., (_, usual)) = rest.iter().find(|(.., (value, _))| *value == usual)?;
    let each = odd.iter().map(|(host, wire, (_, words))| {
        let device = &wire.port.device.name;
        format!("{device} of {}{} has {words}", host.name, if_unused(wire))
    });
    let peers = match &rest[..] {
        [(host, ..)] => format!("{} has", host.name),
        _ => format!("{} other hosts have", rest.len()),
    };
    let words = format!("{}, where {peers} {usual}", some_of(each, NAMED));
    (!odd.is_empty()).then(|| Found::on(odd.iter().map(|(host, ..)| **host), words))
}

pub fn link_speed(hosts: &[Host]) -> Option<Found> {
    let slower = |group: &Group, figure: fn(&Wire) -> Option<(f64, String)>| {
        let figures = group.iter().filter_map(|(_, wire)| figure(wire));
        let best = figures.map(|(value, _)| value).reduce(f64::max)?;
        odd_ones(group, figure, best, |value| value < SLOWER * best)
    };
    let rate = |wire: &Wire| {
        let rate = wire.port.device.rate_mbit_s?;
        Some((rate, format!("a rate of {}", bit_rate(rate))))
    };
    let pcie = |wire: &Wire| {
        let pcie = wire.port.device.pcie?;
        Some((pcie.mbit_s(), format!("a PCIe link of {pcie}")))
    };
    counterparts(hosts).iter().find_map(|group| {
        let remedy = "; check the cable and the switch port's speed, and renegotiate the link";
        let by_rate = slower(group, rate).map(|finding| finding.then(remedy));
        let remedy = "; reseat the adapter, or move it to a slot with all its lanes";
        by_rate.or_else(|| Some(slower(group, pcie)?.then(remedy)))
    })
}

pub fn mtu_mismatch(hosts: &[Host]) -> Option<Found> {
    let mtu = |wire: &Wire| wire.port.device.mtu.filter(|_| wire.port.device.carried);
    counterparts(hosts).iter().find_map(|group| {
        let mut counts = BTreeMap::<u32, usize>::new();
        for mtu in group.iter().filter_map(|(_, wire)| mtu(wire)) {
            *counts.entry(mtu).or_default() += 1;
        }
        let (usual, _) = counts
            .into_iter()
            .max_by_key(|&(mtu, count)| (count, mtu))?;
        let figure = |wire: &Wire| mtu(wire).map(|mtu| (mtu.into(), format!("an MTU of {mtu}")));
        let finding = odd_ones(group, figure, usual.into(), |mtu| mtu != f64::from(usual))?;
        Some(finding.then(
            ", so their packets are cut to the smaller size; give every host and switch \
             port the same MTU",
        ))
    })
}
