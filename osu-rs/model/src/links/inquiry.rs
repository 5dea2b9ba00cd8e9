//! What is known of each link while a map is judged. Nothing is named unless it is also slow alone.

use std::collections::{BTreeMap, HashMap};

use super::bench::Bench;
use super::duel::{Outcome, duel};
use super::{Class, Figures, Link, Places, summary};
use crate::words;

/// Without a given factor, this is the one for latency and within a host, and the highest of all.
pub const PLAINLY_SLOW: f32 = 2.0;
/// A longer way through the switches costs a healthy link less bandwidth than this.
const LOWEST_FACTOR: f32 = 1.15;
/// Five standard deviations, in units of the way from the best tenth to the best third. Traffic
/// only ever slows a link, so the better links show the spread that is the network's own.
const SPREADS: f32 = 5.9;
/// A suspect is slow if it is so in this many measurements alone.
const TRIES: usize = 3;
/// So many links are measured alone to confirm that a node, or the way between two, is slow.
pub const WITNESSES: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Healthy,
    Suspect,
    Cleared,
    Confirmed,
    /// A finding about its node, or about the way between its hosts, covers it.
    Explained,
}

/// What a link of one class is held against.
#[derive(Debug, Clone, Copy)]
pub struct Standard {
    pub healthy: Figures,
    pub bandwidth_factor: f32,
}

/// A host's links to other hosts, with each bandwidth as a share of the healthy one.
#[derive(Debug, Clone, Default)]
pub struct Standing {
    pub links: u32,
    /// Of the shares, each cut off so that no single link can decide it.
    pub sum: f32,
    /// The best first, each to another host: the share and the link's index.
    pub best: Vec<(f32, usize)>,
}

pub struct Inquiry<'a> {
    pub places: &'a Places,
    pub links: &'a mut [Link],
    pub states: Vec<State>,
    pub standards: [Option<Standard>; Class::ALL.len()],
    /// By host.
    pub standings: Vec<Standing>,
    /// A link that is worse than this is plainly slow.
    pub factor: f32,
    /// Whether a low bandwidth between hosts must also lose a duel.
    duels: bool,
    pub bench: &'a mut dyn Bench,
    pub has_time: bool,
    /// By link: the size of its messages when it was alone, if that stayed below its class's.
    short: HashMap<usize, u32>,
}

impl<'a> Inquiry<'a> {
    /// If it `adapts`, bandwidth between hosts gets a factor that follows its spread.
    pub fn new(
        places: &'a Places,
        links: &'a mut [Link],
        given: Option<f32>,
        adapts: bool,
        bench: &'a mut dyn Bench,
    ) -> Self {
        let factor = given.unwrap_or(PLAINLY_SLOW);
        let classes: BTreeMap<_, _> = summary::with_best_tenth(places, links);
        let standard = |class: Class| {
            let (summary, tenth) = classes.get(&class)?;
            let spread = tenth.bandwidth_mb_s / summary.healthy.bandwidth_mb_s;
            let bandwidth_factor = match adapts && class.leaves_host() {
                true => spread.powf(SPREADS).max(LOWEST_FACTOR).min(factor),
                false => factor,
            };
            Some(Standard {
                healthy: summary.healthy,
                bandwidth_factor,
            })
        };
        let mut inquiry = Self {
            places,
            states: Vec::with_capacity(links.len()),
            links,
            standards: Class::ALL.map(standard),
            standings: vec![Standing::default(); places.hosts()],
            factor,
            bench,
            duels: given.is_none(),
            has_time: true,
            short: HashMap::new(),
        };
        for index in 0..inquiry.links.len() {
            let was_short = inquiry.bench.was_short(index);
            let is_suspect = was_short || inquiry.is_slow(&inquiry.links[index]);
            inquiry.states.push(if is_suspect {
                State::Suspect
            } else {
                State::Healthy
            });
            inquiry.enter(index, was_short);
        }
        inquiry
    }

    fn enter(&mut self, index: usize, was_short: bool) {
        const KEPT: usize = 4;
        let (places, link) = (self.places, self.links[index]);
        let hosts = link.ends.map(|rank| places.host(rank));
        if hosts[0] == hosts[1] {
            return;
        }
        // A short message may have passed in a burst, faster than the wire could go on.
        let share = self.share(&link).min(if was_short {
            1.0 / PLAINLY_SLOW
        } else {
            f32::MAX
        });
        for (own, other) in [(hosts[0], hosts[1]), (hosts[1], hosts[0])] {
            let standing = &mut self.standings[own as usize];
            standing.links += 1;
            standing.sum += share.clamp(0.5, 1.25);
            let best = &mut standing.best;
            if best.len() == KEPT && share <= best[KEPT - 1].0 {
                continue;
            }
            let leads_there = |(_, known): &(f32, usize)| {
                self.links[*known]
                    .ends
                    .map(|rank| places.host(rank))
                    .contains(&other)
            };
            match best.iter().position(leads_there) {
                Some(twin) if best[twin].0 >= share => continue,
                Some(twin) => drop(best.remove(twin)),
                None => best.truncate(KEPT - 1),
            }
            best.insert(
                best.partition_point(|(known, _)| *known >= share),
                (share, index),
            );
        }
    }

    pub fn standard(&self, ends: [u32; 2]) -> Standard {
        self.standards[self.places.class(ends) as usize].expect("the class has a link")
    }

    /// Its bandwidth, as a share of the healthy one.
    pub fn share(&self, link: &Link) -> f32 {
        link.bandwidth_mb_s / self.standard(link.ends).healthy.bandwidth_mb_s
    }

    pub fn slowdown(&self, index: usize) -> f32 {
        let link = &self.links[index];
        self.standard(link.ends).healthy.slowdown(link)
    }

    fn is_slow(&self, link: &Link) -> bool {
        let Standard {
            healthy,
            bandwidth_factor,
        } = self.standard(link.ends);
        healthy.slowdown(link) > self.factor
            || healthy.bandwidth_mb_s / link.bandwidth_mb_s > bandwidth_factor
    }

    /// Whether the link is known to be slow alone. It keeps the best of its measurements.
    pub fn confirm(&mut self, index: usize) -> bool {
        if self.states[index] == State::Suspect && self.has_time {
            match self.try_alone(index) {
                Some(true) => self.states[index] = State::Confirmed,
                Some(false) => self.states[index] = State::Cleared,
                None => self.has_time = false,
            }
        }
        self.states[index] == State::Confirmed
    }

    fn try_alone(&mut self, index: usize) -> Option<bool> {
        let (ends, mut is_short) = (self.links[index].ends, self.bench.was_short(index));
        for _ in 0..TRIES {
            let again = self.bench.alone(ends)?;
            let link = &mut self.links[index];
            link.update(&again.link, is_short.cmp(&again.short_bytes.is_some()));
            is_short &= again.short_bytes.is_some();
            match again.short_bytes.filter(|_| is_short) {
                Some(bytes) => self.short.insert(index, bytes),
                None => self.short.remove(&index),
            };
            if !self.is_slow(&self.links[index]) {
                return Some(false);
            }
        }
        let Standard {
            healthy,
            bandwidth_factor,
        } = self.standard(ends);
        let in_latency = Link {
            bandwidth_mb_s: healthy.bandwidth_mb_s,
            ..self.links[index]
        };
        let control = |rank: u32| {
            self.best_links(self.places.host(rank))
                .find(|other| *other != ends)
        };
        let controls = Vec::from_iter(ends.into_iter().filter_map(control));
        let can_duel = self.duels && self.places.class(ends).leaves_host() && !controls.is_empty();
        match can_duel && healthy.slowdown(&in_latency) <= self.factor {
            true => Some(self.duel(&[ends], &controls, bandwidth_factor)? != Outcome::Alike),
            false => Some(self.slowdown(index) > self.factor),
        }
    }

    pub fn best_links(&self, host: u32) -> impl Iterator<Item = [u32; 2]> {
        let best = self.standings[host as usize].best.iter();
        best.map(|(_, index)| self.links[*index].ends)
    }

    /// Its figures are shares of the healthy bandwidth.
    pub fn duel(
        &mut self,
        suspects: &[[u32; 2]],
        controls: &[[u32; 2]],
        factor: f32,
    ) -> Option<Outcome> {
        duel(suspects, controls, factor, |ends| {
            let reading = self.bench.alone(ends)?;
            Some(self.share(&reading.link))
        })
    }

    pub fn figures(&self, index: usize) -> String {
        let link = &self.links[index];
        let healthy = self.standard(link.ends).healthy;
        let short = self
            .short
            .get(&index)
            .map(|bytes| format!(" with messages of only {}", words::size((*bytes).into())));
        format!(
            "{:.2} us and {:.1} MB/s alone{}, against {:.2} us and {:.1} MB/s on healthy {} links",
            link.latency_us,
            link.bandwidth_mb_s,
            short.unwrap_or_default(),
            healthy.latency_us,
            healthy.bandwidth_mb_s,
            self.places.class(link.ends).name()
        )
    }
}
