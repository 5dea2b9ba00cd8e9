//! What the network does when many hosts send at once: its bisection bandwidth and its bottlenecks.

use std::collections::HashMap;

use super::bench::{Flow, median};
use super::cuts::{self, CROWDED, Crossing, Crossings, Cut, Limit};
use super::grouping::Conflicts;
use super::inquiry::Inquiry;
use super::sites::{Sites, pairing};
use crate::record::{Bottleneck, HostGroup, LinkGroups};

/// Every launch tries the same pairings, so that their figures can be compared.
const SEED: u64 = 1;
const FEWEST_SITES: usize = 4;
/// Up to this many sites, the rounds alone bring too few pairs into a crowd.
const MOST_SITES_TO_SEARCH: usize = 128;
/// A batch has this many pairings, or one for every four sites.
const PAIRINGS_IN_A_BATCH: usize = 8;
const MOST_SEARCHES: usize = 3;
const MOST_BATCHES: usize = 8;
/// The search ends when so many batches in a row have left the groups as they were.
const STEADY_BATCHES: usize = 2;

/// What the search for bottlenecks found.
#[derive(Default)]
pub struct Layout {
    pub groups: Option<LinkGroups>,
    pub bottlenecks: Vec<Bottleneck>,
    pub crossings: Crossings,
    /// Why there may be bottlenecks that were not found.
    pub doubt: Option<&'static str>,
}

const NO_TIME: &str = "time ran out before every group was tried for a bottleneck";
const NO_PATTERN: &str = "many links are slow together, but not along the edge of any group of hosts; the \
    routing may be uneven, or the hosts short of CPU time, and --groups can say which hosts share a switch";

pub struct Fabric<'a> {
    sites: &'a Sites<'a>,
    random: fastrand::Rng,
    /// Each flow of the random pairings, with its MB/s.
    flows: Vec<(Flow, f32)>,
    trusts_rounds: bool,
}

impl<'a> Fabric<'a> {
    pub fn new(sites: &'a Sites<'a>) -> Self {
        Self {
            sites,
            random: fastrand::Rng::with_seed(SEED),
            flows: Vec::new(),
            // Several ranks of a host crowd its own port, whatever the switches do.
            trusts_rounds: sites.have_one_rank_each(),
        }
    }

    /// The MB/s of all flows together, for each of `count` pairings of these ranks.
    pub fn bisect(&mut self, ranks: &[u32], count: usize, inquiry: &mut Inquiry) -> Vec<f32> {
        let total = |_| {
            let flows = pairing(ranks, &mut self.random);
            self.run(flows, inquiry)
        };
        (0..count).map_while(total).collect()
    }

    fn run(&mut self, flows: Vec<Flow>, inquiry: &mut Inquiry) -> Option<f32> {
        let rates = inquiry.bench.together(&flows, 1)?;
        self.flows
            .extend(flows.into_iter().zip(rates.iter().copied()));
        Some(rates.iter().sum())
    }

    /// A random pairing whose flows all run down one random order of the `groups`. Flows that
    /// went either way would put only half as much on an uplink.
    fn downhill(&mut self, sound: &[u32], groups: &[Vec<usize>]) -> Vec<Flow> {
        let mut heights =
            HashMap::<u32, u32>::from_iter(sound.iter().map(|rank| (*rank, self.random.u32(..))));
        for group in groups {
            let height = self.random.u32(..);
            heights.extend(group.iter().map(|site| (sound[*site], height)));
        }
        let mut flows = pairing(sound, &mut self.random);
        flows
            .iter_mut()
            .for_each(|flow| flow.sort_by_key(|rank| heights[rank]));
        flows
    }

    /// `sound` has one rank of each site that is not slow itself. Groups are inferred if the
    /// `given` ones show no bottleneck.
    pub fn locate(&mut self, sound: &[u32], given: &[HostGroup], inquiry: &mut Inquiry) -> Layout {
        let mut found = self.search(sound, given, inquiry);
        for _ in 1..MOST_SEARCHES {
            let inferred = found.groups.as_ref().filter(|groups| groups.inferred);
            let leaves_some_out = inferred.is_some_and(|inferred| {
                let is_placed = |rank| {
                    inferred
                        .groups
                        .iter()
                        .any(|group| group.ranks.contains(rank))
                };
                !sound.iter().all(is_placed)
            });
            let is_blurred = leaves_some_out || found.doubt == Some(NO_PATTERN);
            if !is_blurred || sound.len() > MOST_SITES_TO_SEARCH {
                break;
            }
            // A passing disturbance may have done that, so all the evidence is gathered anew.
            self.trusts_rounds = false;
            self.flows.clear();
            self.bisect(sound, 2 * PAIRINGS_IN_A_BATCH, inquiry);
            let again = self.search(sound, given, inquiry);
            if again.doubt != Some(NO_TIME)
                && (found.bottlenecks.is_empty() || !again.bottlenecks.is_empty())
            {
                found = again;
            }
        }
        found
    }

    fn search(&mut self, sound: &[u32], given: &[HostGroup], inquiry: &mut Inquiry) -> Layout {
        let groups = (!given.is_empty()).then(|| LinkGroups {
            inferred: false,
            groups: given.to_vec(),
        });
        let nothing = |doubt| Layout {
            groups: groups.clone(),
            doubt,
            ..Layout::default()
        };
        if !self.sites.are_hosts || sound.len() < FEWEST_SITES {
            return nothing(None);
        }
        let Some(full) = self.full_rate(sound, inquiry) else {
            return nothing(Some(NO_TIME));
        };
        let mut is_sound = vec![false; inquiry.places.ranks() as usize];
        sound
            .iter()
            .for_each(|rank| is_sound[*rank as usize] = true);
        let tried = given.iter().map(|group| {
            let ranks = group
                .ranks
                .iter()
                .copied()
                .filter(|rank| is_sound[*rank as usize]);
            (Some(group.name.as_str()), Vec::from_iter(ranks))
        });
        let mut layout = self.try_groups(tried.collect(), full, inquiry);
        if !layout.bottlenecks.is_empty() || layout.doubt == Some(NO_TIME) {
            return Layout { groups, ..layout };
        }
        let Some(inferred) = self.infer(sound, full, inquiry) else {
            return nothing(layout.doubt);
        };
        let tried = inferred.iter().map(|ranks| (None, ranks.clone()));
        layout = self.try_groups(tried.collect(), full, inquiry);
        if layout.bottlenecks.is_empty() {
            let slow = self
                .flows
                .iter()
                .filter(|(_, rate)| rate * CROWDED < full)
                .count();
            return nothing(
                layout
                    .doubt
                    .or((slow * 8 > self.flows.len()).then_some(NO_PATTERN)),
            );
        }
        let group = |(number, ranks): (usize, &Vec<u32>)| {
            HostGroup::new(format!("group {number}"), self.sites.members(ranks))
        };
        let groups = (1..).zip(&inferred).map(group).collect();
        Layout {
            groups: Some(LinkGroups {
                inferred: true,
                groups,
            }),
            ..layout
        }
    }

    /// The MB/s of a healthy flow. In a large network, most links of a round may have been crowded.
    fn full_rate(&mut self, sound: &[u32], inquiry: &mut Inquiry) -> Option<f32> {
        let flows = pairing(sound, &mut self.random);
        let mut rates = Vec::new();
        for flow in flows.iter().cycle().take(3) {
            rates.extend(inquiry.bench.together(&[*flow], 1)?);
        }
        let in_rounds = inquiry.standards[inquiry.places.class(flows[0]) as usize];
        Some(median(&rates).max(in_rounds.map_or(0.0, |standard| standard.healthy.bandwidth_mb_s)))
    }

    /// `None` if hardly a link was slow in a crowd.
    fn infer(&mut self, sound: &[u32], full: f32, inquiry: &mut Inquiry) -> Option<Vec<Vec<u32>>> {
        if sound.len() > Conflicts::MOST_SITES {
            return Some(Vec::new());
        }
        let mut place = vec![None; inquiry.places.ranks() as usize];
        (0..)
            .zip(sound)
            .for_each(|(index, rank)| place[*rank as usize] = Some(index));
        // A slow link is one such pair, and a bottleneck makes at least two.
        let (mut conflicts, mut slow_pairs) = (Conflicts::new(sound.len()), Vec::new());
        let mut add = |conflicts: &mut Conflicts, (ends, rate): (Flow, f32)| {
            let [Some(one), Some(other)] = ends.map(|rank| place[rank as usize]) else {
                return slow_pairs.len();
            };
            let (pair, is_slow) = (
                [usize::min(one, other), usize::max(one, other)],
                rate * CROWDED < full,
            );
            if is_slow && slow_pairs.len() < 2 && !slow_pairs.contains(&pair) {
                slow_pairs.push(pair);
            }
            conflicts.add(pair, is_slow);
            slow_pairs.len()
        };
        let rounds = &inquiry.links[..if self.trusts_rounds {
            inquiry.links.len()
        } else {
            0
        }];
        let all = rounds
            .iter()
            .map(|link| (link.ends, link.bandwidth_mb_s))
            .chain(self.flows.iter().copied());
        if all.map(|flow| add(&mut conflicts, flow)).max()? < 2 {
            return None;
        }
        let (mut groups, mut steady) = (conflicts.groups(), 0);
        for _ in 0..if sound.len() <= MOST_SITES_TO_SEARCH {
            MOST_BATCHES
        } else {
            0
        } {
            let known = self.flows.len();
            for _ in 0..PAIRINGS_IN_A_BATCH.max(sound.len() / 4) {
                let flows = self.downhill(sound, &groups);
                self.run(flows, inquiry);
            }
            self.flows[known..]
                .iter()
                .for_each(|flow| _ = add(&mut conflicts, *flow));
            let before = std::mem::replace(&mut groups, conflicts.groups());
            steady = if before == groups { steady + 1 } else { 0 };
            if steady == STEADY_BATCHES {
                break;
            }
        }
        Some(
            groups
                .iter()
                .map(|group| group.iter().map(|site| sound[*site]).collect())
                .collect(),
        )
    }

    fn try_groups(
        &self,
        mut named: Vec<(Option<&str>, Vec<u32>)>,
        full: f32,
        inquiry: &mut Inquiry,
    ) -> Layout {
        named.retain(|(_, ranks)| !ranks.is_empty());
        let (names, groups): (Vec<_>, Vec<_>) = named.into_iter().unzip();
        let mut layout = Layout::default();
        if groups.len() < 2 {
            return layout;
        }
        let cuts = cuts::measure(&groups, full, names[0].is_none(), inquiry.bench);
        layout.doubt = match cuts.iter().any(|cut| cut.limit == Limit::Unclear) {
            true => Some(NO_PATTERN),
            false => (cuts.len() < groups.len()).then_some(NO_TIME),
        };
        for (group, cut) in cuts.iter().enumerate() {
            let (Limit::Uplink { alone, inside }, Some(ratio)) = (cut.limit, cut.ratio()) else {
                continue;
            };
            let is_slow_alone = alone * CROWDED < inside;
            let ranks = self.sites.members(&groups[group]);
            let behind = &mut layout.crossings.behind;
            behind.resize(inquiry.places.ranks() as usize, None);
            ranks.iter().for_each(|rank| {
                behind[*rank as usize] = Some(Crossing {
                    group,
                    ratio,
                    is_slow_alone,
                })
            });
            let others = [groups[..group].concat(), groups[group + 1..].concat()].concat();
            let fault = cuts::fault(&groups, &cuts, group, names[0].is_none());
            layout.bottlenecks.push(Bottleneck {
                group: names[group].map(str::to_owned),
                sides: [&groups[group], &others].map(|side| self.sites.names(side)),
                ranks,
                ratio,
                flows: cut.flows as u32,
                together_mb_s: cut.total_mb_s,
                alone_mb_s: alone,
                is_fault: fault.is_some(),
                evidence: evidence(cut, names[group], [ratio, alone, inside], fault),
            });
        }
        layout
    }
}

fn evidence(
    cut: &Cut,
    name: Option<&str>,
    [ratio, alone, inside]: [f32; 3],
    fault: Option<String>,
) -> String {
    let (flows, total) = (cut.flows, cut.total_mb_s);
    let place = name.map_or_else(String::new, |name| format!(" at the uplink of {name}"));
    let fault = fault.map_or_else(String::new, |why| format!("{}{why}", Bottleneck::FAULT));
    format!(
        "({ratio:.1}:1{place}; {flows} pairs across it get {:.1} MB/s each and {total:.1} MB/s in all, against \
         {alone:.1} MB/s for one alone and {inside:.1} MB/s for pairs that do not cross it{fault})",
        total / flows as f32
    )
}
