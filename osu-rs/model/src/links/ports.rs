//! Hosts whose bandwidth to all others is a little lower, as behind a slow port.

use std::collections::BTreeSet;

use super::duel::Outcome;
use super::inquiry::{Inquiry, Standing, State, WITNESSES};
use crate::record::Slow;

/// A host is named if it is this many times slower than others are in the same moment.
pub const HOST_FACTOR: f32 = 1.1;
const SUSPICIOUS: f32 = 1.08;
/// After so many hosts in a row were fast alone, it was traffic that slowed the rest as well.
const MOST_ACQUITTALS: usize = 8;

/// Other traffic cannot hide a slow port from this, since it leaves some links alone.
fn top(standing: &Standing) -> f32 {
    let place = usize::from(standing.links >= 8).min(standing.best.len() - 1);
    standing.best[place].0
}

/// And this shows a slow port through noise.
fn mean(standing: &Standing) -> f32 {
    standing.sum / standing.links as f32
}

impl Inquiry<'_> {
    /// The hosts that this score puts below the best third of all, worst first.
    fn laggards(&self, score: fn(&Standing) -> f32) -> Vec<u32> {
        let linked = (0..)
            .zip(&self.standings)
            .filter(|(_, standing)| standing.links > 0);
        let mut scores = Vec::from_iter(linked.map(|(host, standing)| (score(standing), host)));
        scores.sort_by(|a, b| b.0.total_cmp(&a.0));
        let healthy = scores
            .get(scores.len().saturating_sub(1) / 3)
            .map_or(0.0, |best| best.0);
        let behind = scores
            .iter()
            .rev()
            .take_while(|(score, _)| score * SUSPICIOUS < healthy);
        behind.map(|(_, host)| *host).collect()
    }

    pub fn slow_ports(&mut self, members: &[u32]) -> Vec<Slow> {
        let (mut named, mut findings, mut seen) = (BTreeSet::new(), Vec::new(), BTreeSet::new());
        let capped = self.laggards(top);
        let doubtful = BTreeSet::from_iter(capped.iter().copied());
        for suspects in [capped, self.laggards(mean)] {
            let mut acquittals = 0;
            for host in suspects.into_iter().filter(|host| seen.insert(*host)) {
                if acquittals == MOST_ACQUITTALS || !self.has_time {
                    break;
                }
                // Where most hosts are doubtful, those that were not named will do.
                let parties =
                    (self.parties(host, &doubtful)).or_else(|| self.parties(host, &named));
                acquittals += 1;
                if let Some(evidence) = parties.and_then(|parties| self.try_host(parties)) {
                    let ranks = members
                        .iter()
                        .copied()
                        .filter(|rank| self.places.host(*rank) == host);
                    let ranks = Vec::from_iter(ranks);
                    let node = Some(self.places.host_name(ranks[0]).to_owned());
                    findings.push(Slow {
                        node,
                        ranks,
                        evidence,
                    });
                    named.insert(host);
                    acquittals = 0;
                }
            }
        }
        if !named.is_empty() {
            let is_named =
                Vec::from_iter((0..self.places.hosts() as u32).map(|host| named.contains(&host)));
            for (link, state) in self.links.iter().zip(&mut self.states) {
                let [one, other] = link.ends.map(|rank| self.places.host(rank) as usize);
                if *state == State::Suspect && one != other && (is_named[one] || is_named[other]) {
                    *state = State::Explained;
                }
            }
        }
        findings
    }

    /// The host's best links, and for each a link from its far end to a third host.
    fn parties(&self, host: u32, avoided: &BTreeSet<u32>) -> Option<[Vec<[u32; 2]>; 2]> {
        let beyond = |ends: [u32; 2], near: u32| {
            let mut hosts = ends.into_iter().map(|rank| self.places.host(rank));
            hosts.find(|far| ![near, host].contains(far) && !avoided.contains(far))
        };
        let with_control = |ends| {
            let partner = beyond(ends, host)?;
            let mut theirs = self.best_links(partner);
            Some((ends, theirs.find(|ends| beyond(*ends, partner).is_some())?))
        };
        let parties = self
            .best_links(host)
            .filter_map(with_control)
            .take(WITNESSES);
        let (own, controls): (Vec<_>, Vec<_>) = parties.unzip();
        (own.len() > 1).then_some([own, controls])
    }

    fn try_host(&mut self, [own, controls]: [Vec<[u32; 2]>; 2]) -> Option<String> {
        let outcome = self.duel(&own, &controls, HOST_FACTOR);
        self.has_time = outcome.is_some();
        let Outcome::Slower(shares, turns) = outcome? else {
            return None;
        };
        let [slow, fast] = shares.map(|share| share * self.standard(own[0]).healthy.bandwidth_mb_s);
        Some(format!(
            "(its best links to other hosts reach {slow:.1} MB/s alone, which is {:.0}% of the {fast:.1} MB/s \
             that its partners reach elsewhere; each was measured {turns} times)",
            100.0 * slow / fast
        ))
    }
}
