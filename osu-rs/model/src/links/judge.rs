//! From a map's figures to its findings, in the order in which each explains the next.

use std::collections::BTreeSet;

use super::bench::{Bench, Flow, Reading};
use super::cuts::Crossings;
use super::fabric::Fabric;
use super::inquiry::{Inquiry, State};
use super::ports::HOST_FACTOR;
use super::sites::Sites;
use super::{Class, Link, Places};
use crate::record::{Bottleneck, HostGroup, LinkGroups, LinkOutcome, Slow};

/// What a map found.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Verdict {
    /// Nodes first, then links from the worst on.
    pub slow: Vec<Slow>,
    /// Suspects that were fast when alone.
    pub cleared: usize,
    /// Suspects that no finding explains, and that there was no time to measure again.
    pub unconfirmed: usize,
}

/// How a map is to be judged.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Rules {
    /// The ranks that took part.
    pub members: Vec<u32>,
    /// Without it, the threshold follows the links' spread, and slightly slow hosts are named.
    pub factor: Option<f32>,
    pub pairings: usize,
    pub groups: Vec<HostGroup>,
}

/// All that a map found.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Examination {
    pub verdict: Verdict,
    pub groups: Option<LinkGroups>,
    pub bottlenecks: Vec<Bottleneck>,
    pub outcome: LinkOutcome,
}

/// Names slow hosts, bottlenecks and slow links, and measures the bisection bandwidth.
/// Links keep the best of their measurements.
pub fn examine(
    places: &Places,
    links: &mut [Link],
    rules: &Rules,
    bench: &mut dyn Bench,
) -> Examination {
    let sites = Sites::new(places, &rules.members);
    // The ranks of a host lie at different distances from its adapter, which is no fault.
    let hosts = BTreeSet::from_iter(rules.members.iter().map(|rank| places.host(*rank)));
    let adapts = rules.factor.is_none() && hosts.len() == rules.members.len();
    let mut inquiry = Inquiry::new(places, links, rules.factor, adapts, bench);

    let mut fabric = Fabric::new(&sites);
    // Two or three sites have only one flow at a time.
    let count = rules
        .pairings
        .min(if sites.ranks.len() < 4 { 1 } else { usize::MAX });
    let pairings_mb_s = fabric.bisect(&sites.ranks, count, &mut inquiry);
    let tries_hosts = rules.factor.is_none() && hosts.len() > 2;
    let slow = match tries_hosts {
        true => inquiry.slow_ports(&rules.members),
        false => Vec::new(),
    };
    let host_factor = (tries_hosts && inquiry.has_time).then_some(HOST_FACTOR);
    let named = BTreeSet::from_iter(slow.iter().flat_map(|slow| &slow.ranks));
    let sound = Vec::from_iter(
        sites
            .ranks
            .iter()
            .copied()
            .filter(|rank| !named.contains(rank)),
    );
    let layout = fabric.locate(&sound, &rules.groups, &mut inquiry);
    let (verdict, worst_left) = conclude(&mut inquiry, &layout.crossings, slow);

    let outer = Class::ALL.into_iter().filter(|class| class.leaves_host());
    let outer = outer.filter_map(|class| inquiry.standards[class as usize]);
    let bandwidth_factor = outer
        .map(|standard| standard.bandwidth_factor)
        .reduce(f32::max);
    let worst_ratio = layout
        .bottlenecks
        .iter()
        .map(|found| found.ratio)
        .reduce(f32::max);
    let was_searched = sites.are_hosts && sound.len() >= 4 && layout.doubt.is_none();
    let outcome = LinkOutcome {
        slow_factor: inquiry.factor.max(worst_left),
        bandwidth_factor: bandwidth_factor.map(|factor| factor.max(worst_left)),
        host_factor,
        pairings_mb_s,
        oversubscription: worst_ratio.or(was_searched.then_some(1.0)),
        doubt: layout.doubt.map(str::to_owned),
        ..LinkOutcome::default()
    };
    Examination {
        verdict,
        groups: layout.groups,
        bottlenecks: layout.bottlenecks,
        outcome,
    }
}

/// Also gives the slowdown of the worst suspect that was not measured alone.
fn conclude(inquiry: &mut Inquiry, crossings: &Crossings, mut slow: Vec<Slow>) -> (Verdict, f32) {
    slow.extend(inquiry.slow_nodes(crossings));
    let (links, leftovers) = inquiry.slow_links(crossings);
    slow.extend(links);
    let verdict = Verdict {
        slow,
        cleared: inquiry
            .states
            .iter()
            .filter(|state| **state == State::Cleared)
            .count(),
        unconfirmed: leftovers.unconfirmed,
    };
    (verdict, leftovers.worst_slowdown)
}

/// Names the links that are more than `factor` times worse than the healthy ones of their class,
/// and the nodes that have three quarters of such links. [`examine`] finds more.
///
/// `again` measures a pair while all other ranks are idle, or gives `None` when time is up.
/// Links keep the best of their measurements.
pub fn judge(
    places: &Places,
    links: &mut [Link],
    factor: f32,
    again: &mut dyn FnMut([u32; 2]) -> Option<Link>,
) -> Verdict {
    struct OnlyAlone<'a>(&'a mut dyn FnMut([u32; 2]) -> Option<Link>);
    impl Bench for OnlyAlone<'_> {
        fn alone(&mut self, ends: [u32; 2]) -> Option<Reading> {
            Some(Reading::new(self.0(ends)?, None))
        }

        fn together(&mut self, _: &[Flow], _: u32) -> Option<Vec<f32>> {
            None
        }
    }
    let mut bench = OnlyAlone(again);
    let mut inquiry = Inquiry::new(places, links, Some(factor), false, &mut bench);
    conclude(&mut inquiry, &Crossings::default(), Vec::new()).0
}
