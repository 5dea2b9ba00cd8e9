//! Hosts and ranks of which most links are plainly slow.

use std::collections::BTreeSet;

use super::cuts::Crossings;
use super::inquiry::{Inquiry, State, WITNESSES};
use crate::record::Slow;

/// Links that one fault would slow down together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Bundle {
    /// One rank's links, or all of the host's.
    rank: Option<u32>,
    host: u32,
    /// Those that leave the host, or those within it.
    outer: bool,
}

impl Inquiry<'_> {
    fn bundles(&self, index: usize) -> impl Iterator<Item = Bundle> + use<> {
        let ends = self.links[index].ends;
        let hosts = ends.map(|rank| self.places.host(rank));
        let outer = hosts[0] != hosts[1];
        let bundle = |end: usize, rank| Bundle {
            rank,
            host: hosts[end],
            outer,
        };
        // A host's only rank has the same links as the host.
        let of_rank =
            |end: usize| (!self.places.is_alone(ends[end])).then(|| bundle(end, Some(ends[end])));
        [
            of_rank(0),
            of_rank(1),
            Some(bundle(0, None)),
            outer.then(|| bundle(1, None)),
        ]
        .into_iter()
        .flatten()
    }

    fn slot(&self, bundle: Bundle) -> usize {
        let owner = bundle.rank.map_or(bundle.host as usize, |rank| {
            self.places.hosts() + rank as usize
        });
        2 * owner + usize::from(bundle.outer)
    }

    fn is_plainly_slow(&self, index: usize) -> bool {
        self.states[index] != State::Healthy && self.slowdown(index) > self.factor
    }

    /// Links across a bottleneck say nothing about the hosts at their ends.
    pub fn slow_nodes(&mut self, crossings: &Crossings) -> Vec<Slow> {
        let counted = || {
            (0..self.links.len()).filter(|index| crossings.of(self.links[*index].ends).is_none())
        };
        // By slot: the bundle, its links, and those that are plainly slow.
        let mut tallies =
            vec![(None, 0, 0); 2 * (self.places.hosts() + self.places.ranks() as usize)];
        for index in counted() {
            let is_slow = usize::from(self.is_plainly_slow(index));
            for bundle in self.bundles(index) {
                let (own, links, slow) = &mut tallies[self.slot(bundle)];
                (*own, *links, *slow) = (Some(bundle), *links + 1, *slow + is_slow);
            }
        }
        let is_candidate =
            |(_, links, slow): &(_, usize, usize)| *slow > 1 && slow * 4 >= links * 3;
        let mut members = vec![Vec::new(); tallies.len()];
        if tallies.iter().any(is_candidate) {
            for index in counted().filter(|index| self.is_plainly_slow(*index)) {
                let slots = self.bundles(index).map(|bundle| self.slot(bundle));
                slots
                    .filter(|slot| is_candidate(&tallies[*slot]))
                    .for_each(|slot| members[slot].push(index as u32));
            }
        }
        let candidates = tallies
            .into_iter()
            .zip(members)
            .filter(|(tally, _)| is_candidate(tally));
        let mut candidates = Vec::from_iter(
            candidates.filter_map(|((bundle, links, _), slow)| Some((bundle?, links, slow))),
        );
        // Whole hosts before their ranks, and the clearest case first.
        candidates.sort_by_key(|(bundle, links, slow)| {
            (
                bundle.rank.is_some(),
                (links - slow.len()) * 1000 / links,
                *bundle,
            )
        });
        (candidates.into_iter())
            .filter_map(|(bundle, links, slow)| self.convict(bundle, links, slow))
            .collect()
    }

    /// The finding about a bundle of `total` links, if enough of them are slow alone.
    fn convict(&mut self, bundle: Bundle, total: usize, members: Vec<u32>) -> Option<Slow> {
        let members = self
            .has_time
            .then(|| members.into_iter().map(|index| index as usize))?;
        // What another slow node explains counts neither for nor against this one.
        let (explained, mut slow): (Vec<_>, Vec<_>) =
            members.partition(|index| self.states[*index] == State::Explained);
        slow.retain(|index| self.states[*index] != State::Cleared);
        let needed = ((total - explained.len()) * 3).div_ceil(4).max(2);
        let ends = || slow.iter().flat_map(|index| self.links[*index].ends);
        let is_own = |rank: &u32| match bundle.rank {
            Some(own) => *rank == own,
            None => self.places.host(*rank) == bundle.host,
        };
        let ranks: BTreeSet<u32> = ends().filter(is_own).collect();
        // With one other host, the fault could as well be there, or between the two.
        let hosts: BTreeSet<u32> = ends().map(|rank| self.places.host(rank)).collect();
        let is_ambiguous = bundle.outer && hosts.len() < 3 && bundle.rank.is_none();
        if slow.len() < needed || is_ambiguous {
            return None;
        }
        slow.sort_by(|a, b| self.slowdown(*b).total_cmp(&self.slowdown(*a)));
        // From the worst to the mildest that the case needs.
        let witnesses: BTreeSet<usize> = (0..WITNESSES)
            .map(|step| slow[step * (needed - 1) / (WITNESSES - 1)])
            .collect();
        if !witnesses.iter().all(|index| self.confirm(*index)) {
            return None;
        }
        slow.iter()
            .for_each(|index| self.states[*index] = State::Explained);
        let whose = bundle
            .rank
            .map_or("its".into(), |rank| format!("rank {rank}'s"));
        let evidence = format!(
            "({} of {whose} {total} links {} are slow; for example {})",
            slow.len() + explained.len(),
            if bundle.outer {
                "to other hosts"
            } else {
                "within the host"
            },
            self.figures(slow[(needed - 1) / 2]),
        );
        Some(Slow {
            node: Some(self.places.host_name(*ranks.first()?).to_owned()),
            ranks: ranks.into_iter().collect(),
            evidence,
        })
    }
}
