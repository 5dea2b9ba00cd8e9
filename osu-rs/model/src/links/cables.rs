//! Single links that are slow, where no host is.

use std::collections::{BTreeMap, BinaryHeap};

use super::cuts::Crossings;
use super::inquiry::{Inquiry, State, WITNESSES};
use crate::record::Slow;

/// After so many links in a row were fast alone, the milder ones are left.
const MOST_ACQUITTALS: usize = 64;
/// Flows share a bottleneck unevenly, so it can slow one by this many times its ratio.
const UNEVEN: f32 = 3.0;

/// What one fault would slow down.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    Bottleneck(usize),
    Between([u32; 2]),
}

/// The suspects that no finding covers, and that were not measured alone.
#[derive(Debug, Default)]
pub struct Leftovers {
    /// Those that are plainly slow, and not for a bottleneck.
    pub unconfirmed: usize,
    pub worst_slowdown: f32,
}

impl Inquiry<'_> {
    pub fn slow_links(&mut self, crossings: &Crossings) -> (Vec<Slow>, Leftovers) {
        let suspects = (0..self.links.len())
            .filter(|index| matches!(self.states[*index], State::Suspect | State::Confirmed));
        let mut queue = Vec::with_capacity(suspects.clone().count());
        // A short link's figure says little, and nothing in its favour.
        let urgency = |index| match self.states[index] {
            State::Confirmed => f32::MAX,
            _ if self.bench.was_short(index) => self.slowdown(index).max(self.factor),
            _ => self.slowdown(index),
        };
        queue.extend(suspects.map(|index| (urgency(index).to_bits(), index as u32)));
        let mut queue = BinaryHeap::from(queue);

        // By way: its findings, and its further suspects.
        let mut ways = BTreeMap::<Way, (Vec<usize>, usize)>::new();
        let (mut named, mut acquittals, mut rest) = (Vec::new(), 0, Vec::new());
        while let Some((urgency, index)) = queue.pop() {
            let place = index as usize;
            let is_excused = self.is_excused(place, crossings);
            if self.is_covered(place, crossings, &mut ways) {
                continue;
            }
            if (acquittals < MOST_ACQUITTALS || !is_excused) && self.confirm(place) {
                ways.entry(self.way(place, crossings))
                    .or_default()
                    .0
                    .push(place);
                named.push(place);
                acquittals = 0;
            } else if self.states[place] == State::Cleared {
                acquittals += 1;
            } else {
                rest = queue.into_vec();
                rest.push((urgency, index));
                break;
            }
        }
        let mut leftovers = Leftovers::default();
        for (urgency, index) in rest {
            if !self.is_covered(index as usize, crossings, &mut ways) {
                leftovers.unconfirmed += usize::from(!self.is_excused(index as usize, crossings));
                leftovers.worst_slowdown = leftovers.worst_slowdown.max(f32::from_bits(urgency));
            }
        }
        let finding = |index: usize| {
            let (ends, way) = (self.links[index].ends, self.way(index, crossings));
            let [one, other] = ends.map(|rank| self.places.host_name(rank));
            let more = match (&ways[&way], way) {
                ((found, more), _) if *more == 0 || found.last() != Some(&index) => String::new(),
                ((_, more), Way::Between(_)) => {
                    format!("; {more} more between these hosts look slow")
                }
                ((_, more), Way::Bottleneck(_)) => {
                    format!("; {more} more across the bottleneck look slow")
                }
            };
            Slow {
                node: None,
                ranks: ends.into(),
                evidence: format!("({one} to {other}: {}{more})", self.figures(index)),
            }
        };
        (named.into_iter().map(finding).collect(), leftovers)
    }

    /// Whether it is only a little slow, or no slower than a bottleneck makes it.
    fn is_excused(&self, index: usize, crossings: &Crossings) -> bool {
        let ratio = crossings
            .of(self.links[index].ends)
            .map_or(0.0, |crossing| crossing.ratio);
        self.slowdown(index) <= self.factor.max(UNEVEN * ratio)
    }

    fn way(&self, index: usize, crossings: &Crossings) -> Way {
        let ends = self.links[index].ends;
        let [one, other] = ends.map(|rank| self.places.host(rank));
        match crossings.of(ends).filter(|crossing| crossing.is_slow_alone) {
            Some(crossing) => Way::Bottleneck(crossing.group),
            None => Way::Between([one.min(other), one.max(other)]),
        }
    }

    /// One bad cable slows down every pair of ranks that uses it, so a few findings stand for all.
    fn is_covered(
        &mut self,
        index: usize,
        crossings: &Crossings,
        ways: &mut BTreeMap<Way, (Vec<usize>, usize)>,
    ) -> bool {
        let way = self.way(index, crossings);
        let is_inner = matches!(way, Way::Between([one, other]) if one == other);
        let Some((_, more)) = ways
            .get_mut(&way)
            .filter(|(found, _)| found.len() == WITNESSES && !is_inner)
        else {
            return false;
        };
        *more += 1;
        self.states[index] = State::Explained;
        true
    }
}
