//! A link map against the baseline's maps: each host, each link between two hosts, and the bottlenecks.

use std::collections::HashMap;

use osu_model::{metric, stats};

use super::GROUP;
use crate::check::{Case, Doubt, context};
use crate::data::Log;
use crate::link_map::LinkMap;
use crate::words;

/// A figure may be this many times worse than the baseline's worst, or more if a map's links spread more.
const LOWEST_FACTOR: f32 = 1.2;
/// A link has one reading, where a host has the best of many.
const LINK_MARGIN: f32 = 1.1;
const RATIO_MARGIN: f32 = 1.25;

type Key<'a> = [&'a str; 2];

pub fn cases(saved: &[Log], found: &[Log]) -> Vec<Case> {
    let saved = Vec::from_iter(saved.iter().flat_map(|log| &log.maps));
    let mut cases = Vec::new();
    for log in found.iter().filter(|_| !saved.is_empty()) {
        for map in log.maps.iter().filter(|map| map.hosts.class.is_some()) {
            let mut case = case(&saved, map);
            let table = log.tables.iter().rfind(|table| table.shape.is_link_map());
            if let Some(table) = table.filter(|_| !case.faults.is_empty()) {
                case.context = context::warnings(std::slice::from_ref(log), &table.shape);
            }
            cases.push(case);
        }
    }
    cases
}

fn case(saved: &[&LinkMap], map: &LinkMap) -> Case {
    let name = format!("each host and link of {}", map.source);
    let mut case = Case::new(GROUP, name, bottlenecks(saved, map));
    let size = |map: &LinkMap| map.sizes[map.hosts.class? as usize];
    let is_alike = |old: &&LinkMap| {
        old.hosts.class == map.hosts.class
            && size(old).zip(size(map)).is_none_or(|(old, new)| old == new)
    };
    let alike = Vec::from_iter(saved.iter().copied().filter(is_alike));
    if alike.is_empty() {
        case.doubt = Some(Doubt::NotCompared);
        (case.details).push(
            "no map of the baseline has such links, measured at the same message size".to_owned(),
        );
        return case;
    }
    let factors = alike.iter().chain([&map]).map(|map| map.bandwidth_factor());
    let factor = factors.fold(LOWEST_FACTOR, f32::max);

    let old_hosts = worst(alike.iter().flat_map(|old| hosts(old)));
    // Another allocation has other hosts, which must do as well as a typical one.
    let typical = stats::median_of(old_hosts.values().map(|mb_s| f64::from(*mb_s)));
    for ([host, _], new) in hosts(map) {
        let old = old_hosts.get(&[host; 2]).copied();
        let whose = if old.is_some() {
            ""
        } else {
            " for the baseline's typical host"
        };
        let slower = old
            .or(typical.map(|mb_s| mb_s as f32))
            .and_then(|old| slower([new, old], factor));
        case.faults
            .extend(slower.map(|figures| format!("{host}: its best link has {figures}{whose}")));
    }
    let (old_pairs, mut compared) = (worst(alike.iter().flat_map(|old| pairs(old))), 0);
    for (ends @ [one, other], new) in pairs(map) {
        let Some(old) = old_pairs.get(&ends) else {
            continue;
        };
        compared += 1;
        case.faults.extend(
            slower([new, *old], factor * LINK_MARGIN)
                .map(|figures| format!("{one} to {other}: {figures}")),
        );
    }
    case.details.push(format!(
        "{} may be {factor:.2}× slower, and {} that both sides measured {:.2}×",
        words::count(map.hosts.of_hosts.len(), "host"),
        words::count(compared, "link"),
        factor * LINK_MARGIN
    ));
    case
}

fn hosts(map: &LinkMap) -> impl Iterator<Item = (Key<'_>, f32)> {
    let hosts = map.hosts.of_hosts.iter();
    hosts.map(|(rank, mb_s)| ([map.places.host_name(*rank); 2], *mb_s))
}

fn pairs(map: &LinkMap) -> impl Iterator<Item = (Key<'_>, f32)> {
    map.hosts.of_pairs.iter().flatten().map(|(ranks, mb_s)| {
        let [one, other] = ranks.map(|rank| map.places.host_name(rank));
        ([one.min(other), one.max(other)], *mb_s)
    })
}

fn worst<'a>(figures: impl Iterator<Item = (Key<'a>, f32)>) -> HashMap<Key<'a>, f32> {
    let mut worst = HashMap::new();
    for (key, mb_s) in figures {
        let known = worst.entry(key).or_insert(mb_s);
        *known = mb_s.min(*known);
    }
    worst
}

fn slower([new, old]: [f32; 2], factor: f32) -> Option<String> {
    let [now, then] = [new, old].map(|mb_s| words::amount(mb_s.into(), metric::BANDWIDTH));
    (old > new * factor).then(|| format!("{now} against {then}, {:.2}× slower", old / new))
}

/// Only a baseline that has looked for bottlenecks can forbid one.
fn bottlenecks(saved: &[&LinkMap], map: &LinkMap) -> Vec<String> {
    let ratios = saved.iter().filter_map(|old| old.outcome.oversubscription);
    let Some(old) = ratios.reduce(f32::max) else {
        return Vec::new();
    };
    let worse = map
        .bottlenecks
        .iter()
        .filter(|found| found.ratio > old * RATIO_MARGIN);
    worse
        .map(|found| format!("{found}; the baseline had {old:.1}:1"))
        .collect()
}
