//! A link map from a record, boiled down to what a page can show, however large it is.

mod blocks;
mod draft;
mod hosts;

use std::collections::{BTreeMap, HashMap};

pub use blocks::{MOST_BLOCKS, Measure, Worst};
pub use draft::Draft;
use osu_model::links::{Class, Link, Places, Schedule, Summary};
use osu_model::record::{self, Bottleneck, LinkGroups, LinkOutcome, Slow};

use crate::words;

#[derive(Debug, Default)]
pub struct LinkMap {
    pub source: String,
    pub plan: record::LinkMap,
    pub places: Places,
    pub classes: BTreeMap<Class, Summary>,
    /// By class: the size of its messages for bandwidth, if the record tells.
    pub sizes: [Option<u32>; Class::ALL.len()],
    pub groups: LinkGroups,
    pub slow: Vec<Slow>,
    pub bottlenecks: Vec<Bottleneck>,
    pub outcome: LinkOutcome,
    pub was_measured_again: bool,
    pub hosts: hosts::Bandwidths,
    /// The ranks in one row of the matrix, and the first of each row. They are in their groups' order.
    pub block_len: usize,
    pub firsts: Vec<u32>,
    /// In that order, the place of the first rank of each group but the first.
    pub group_starts: Vec<usize>,
    /// By row and column, the lower first: the worst link in each [`Measure`].
    pub blocks: BTreeMap<[usize; 2], [Worst; 3]>,
    /// Empty unless the reader was asked to keep it.
    pub every_link: EveryLink,
}

#[derive(Debug, Default)]
pub struct EveryLink {
    /// Each at its best, of the rounds and of any measurement alone.
    pub links: Vec<Link>,
    /// By their index, the bandwidth in the rounds of those that were measured alone.
    pub together: HashMap<usize, f32>,
}

impl LinkMap {
    pub fn links(&self) -> usize {
        self.classes.values().map(|class| class.links).sum()
    }

    /// How many times lower than the healthy one a bandwidth between hosts had to be, to be a suspect.
    pub fn bandwidth_factor(&self) -> f32 {
        let factor = self.plan.slow_factor as f32;
        (self.outcome.bandwidth_factor).map_or(factor, |own| own.min(factor))
    }

    pub fn has_findings(&self) -> bool {
        !self.slow.is_empty() || !self.bottlenecks.is_empty()
    }

    /// Its findings in one line.
    pub fn headline(&self) -> String {
        let nodes: Vec<_> = self
            .slow
            .iter()
            .filter_map(|slow| slow.node.clone())
            .collect();
        let links = self.slow.len() - nodes.len();
        let (thin, designed): (Vec<_>, Vec<_>) =
            self.bottlenecks.iter().partition(|found| found.is_fault);
        let found = [
            (!nodes.is_empty()).then(|| {
                format!(
                    "{} ({})",
                    words::count(nodes.len(), "slow node"),
                    words::some_of(nodes, 3)
                )
            }),
            (links > 0).then(|| words::count(links, "slow link")),
            (!thin.is_empty()).then(|| words::count(thin.len(), "thin uplink")),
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
        let ratio = designed.iter().map(|found| found.ratio).reduce(f32::max);
        let oversubscribed = ratio.map_or_else(String::new, |ratio| {
            format!("; the network is oversubscribed {ratio:.1}:1")
        });
        format!(
            "{}: {verdict} among {}{oversubscribed}",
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
