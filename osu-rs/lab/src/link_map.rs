//! A link map from a record, boiled down to what a page can show, however large it is.

use std::collections::{BTreeMap, HashMap, HashSet};

use osu_model::links::{self, Class, Link, Places, Schedule, Summary};
use osu_model::record::{self, Links, Run, Slow};

use crate::words;

/// A matrix has at most this many rows. Beyond that, a row stands for several ranks.
const MOST_BLOCKS: usize = 64;

/// A map whose lines are still being read.
pub struct Draft {
    plan: record::LinkMap,
    places: Places,
    /// By rank: its place among those that took part.
    members: Vec<Option<usize>>,
    links: Vec<Link>,
    alone: HashMap<[u32; 2], Link>,
    pub slow: Vec<Slow>,
}

#[derive(Debug)]
pub struct LinkMap {
    pub source: String,
    pub plan: record::LinkMap,
    pub places: Places,
    pub classes: BTreeMap<Class, Summary>,
    pub slow: Vec<Slow>,
    /// The ranks in one row of the matrix.
    pub block_len: usize,
    /// By row and column, the lower first: the worst link in latency, and that in bandwidth.
    pub blocks: BTreeMap<[usize; 2], [Worst; 2]>,
}

#[derive(Debug, Clone, Copy)]
pub struct Worst {
    pub link: Link,
    /// How many times worse it is than the healthy links of its class.
    pub factor: f32,
    /// Whether that counts as slow, and is confirmed: measured alone, or part of a slow node.
    pub is_slow: bool,
}

impl Draft {
    pub fn new(run: &Run, mut plan: record::LinkMap) -> Self {
        let mut members = vec![None; run.ranks.len()];
        plan.ranks.retain(|rank| (*rank as usize) < members.len());
        for (place, rank) in plan.ranks.iter().enumerate() {
            members[*rank as usize] = Some(place);
        }
        Self {
            plan,
            places: Places::new(run),
            members,
            links: Vec::new(),
            alone: HashMap::new(),
            slow: Vec::new(),
        }
    }

    /// Links that make no sense are left out, and so count as lost.
    pub fn add(&mut self, line: &Links) {
        let is_member = |rank: &u32| {
            self.members
                .get(*rank as usize)
                .is_some_and(Option::is_some)
        };
        let is_figure = |figure: &f32| figure.is_normal() && *figure > 0.0;
        let is_sound = |link: &Link| {
            link.ends.iter().all(is_member)
                && [link.latency_us, link.bandwidth_mb_s].iter().all(is_figure)
        };
        for link in line.links().into_iter().flatten().filter(is_sound) {
            match line.alone {
                true => self.alone.entry(link.ends).or_insert(link).improve(&link),
                false => self.links.push(link),
            }
        }
    }

    pub fn finish(mut self) -> LinkMap {
        // As in the job, what is healthy is settled before any link is measured again.
        let in_rounds = links::summarize(&self.places, &self.links);
        for link in &mut self.links {
            self.alone
                .get(&link.ends)
                .into_iter()
                .for_each(|again| link.improve(again));
        }
        let classes = links::summarize(&self.places, &self.links);
        let block_len = self.plan.ranks.len().div_ceil(MOST_BLOCKS).max(1);
        let limit = self.plan.slow_factor as f32;
        let nodes = self.slow.iter().filter(|slow| slow.node.is_some());
        let named: HashSet<u32> = nodes.flat_map(|slow| slow.ranks.clone()).collect();
        let is_confirmed = |link: &Link| {
            self.alone.contains_key(&link.ends) || link.ends.iter().any(|rank| named.contains(rank))
        };
        let mut blocks = BTreeMap::new();
        for &link in &self.links {
            let healthy = in_rounds[&self.places.class(link.ends)].healthy;
            let late = Link {
                bandwidth_mb_s: healthy.bandwidth_mb_s,
                ..link
            };
            let narrow = healthy.bandwidth_mb_s / link.bandwidth_mb_s;
            let own = [
                Worst {
                    link,
                    factor: link.latency_us / healthy.latency_us,
                    is_slow: healthy.slowdown(&late) > limit && is_confirmed(&link),
                },
                Worst {
                    link,
                    factor: narrow,
                    is_slow: narrow > limit && is_confirmed(&link),
                },
            ];
            let mut place = link
                .ends
                .map(|rank| self.members[rank as usize].unwrap_or(0) / block_len);
            place.sort_unstable();
            for (worst, own) in blocks.entry(place).or_insert(own).iter_mut().zip(own) {
                if (own.is_slow, own.factor) > (worst.is_slow, worst.factor) {
                    *worst = own;
                }
            }
        }
        LinkMap {
            source: String::new(),
            plan: self.plan,
            places: self.places,
            classes,
            slow: self.slow,
            block_len,
            blocks,
        }
    }
}

impl LinkMap {
    pub fn links(&self) -> usize {
        self.classes.values().map(|class| class.links).sum()
    }

    /// Its findings in one line.
    pub fn headline(&self) -> String {
        let nodes: Vec<_> = self
            .slow
            .iter()
            .filter_map(|slow| slow.node.clone())
            .collect();
        let links = self.slow.len() - nodes.len();
        let found = [
            (!nodes.is_empty()).then(|| {
                format!(
                    "{} ({})",
                    words::count(nodes.len(), "slow node"),
                    words::some_of(nodes, 3)
                )
            }),
            (links > 0).then(|| words::count(links, "slow link")),
        ];
        let found = found
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" and ");
        let verdict = match self.loss() {
            _ if !found.is_empty() => found,
            Some(_) => "an unfinished map".to_owned(),
            None => "no slow link or node".to_owned(),
        };
        format!(
            "{}: {verdict} among {}",
            self.source,
            words::count(self.links(), "link")
        )
    }

    /// Says so if the record does not hold every link that it set out to measure.
    pub fn loss(&self) -> Option<String> {
        let planned = Schedule::new(self.plan.ranks.len() as u32, Some(self.plan.rounds)).pairs();
        (self.links() != planned)
            .then(|| format!("{} of the map's {planned} links are readable", self.links()))
    }
}
