//! A link map's schedule and analysis: which pairs meet when, and which of them are slow.

mod judge;
mod places;
mod schedule;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use judge::{Verdict, judge};
pub use places::{Class, Places};
pub use schedule::Schedule;

use crate::record::Links;

/// What was measured between two ranks. It takes 16 bytes, since a map has millions.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Link {
    /// The lower rank first.
    pub ends: [u32; 2],
    pub latency_us: f32,
    pub bandwidth_mb_s: f32,
}

impl Link {
    /// Keeps the better of each figure: a disturbance can only make a link look worse.
    pub fn improve(&mut self, again: &Self) {
        self.latency_us = self.latency_us.min(again.latency_us);
        self.bandwidth_mb_s = self.bandwidth_mb_s.max(again.bandwidth_mb_s);
    }
}

impl Links {
    pub fn new(links: &[Link], alone: bool) -> Self {
        Self {
            alone,
            first: links.iter().map(|link| link.ends[0]).collect(),
            second: links.iter().map(|link| link.ends[1]).collect(),
            latency_us: links.iter().map(|link| link.latency_us).collect(),
            bandwidth_mb_s: links.iter().map(|link| link.bandwidth_mb_s).collect(),
        }
    }

    /// `None` if the columns differ in length.
    pub fn links(&self) -> Option<impl Iterator<Item = Link>> {
        let len = self.first.len();
        let lens = [
            self.second.len(),
            self.latency_us.len(),
            self.bandwidth_mb_s.len(),
        ];
        (lens == [len; 3]).then_some((0..len).map(|index| Link {
            ends: [self.first[index], self.second[index]],
            latency_us: self.latency_us[index],
            bandwidth_mb_s: self.bandwidth_mb_s[index],
        }))
    }
}

/// A latency and a bandwidth, which need not be those of one link.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Figures {
    pub latency_us: f32,
    pub bandwidth_mb_s: f32,
}

/// The links of one class.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Summary {
    pub links: usize,
    /// What the best third of them reach. Unlike the median, it stays healthy while half are
    /// slow, as with one bad node of four.
    pub healthy: Figures,
    pub median: Figures,
    pub worst: Figures,
}

/// Every link's ends must be among the `places`.
pub fn summarize(places: &Places, links: &[Link]) -> BTreeMap<Class, Summary> {
    let summary = |class: Class| {
        // The count, and the three figures among `cost`s that rise as links get worse.
        let order = |cost: fn(&Link) -> f32| {
            let members = links.iter().filter(|link| places.class(link.ends) == class);
            let mut costs: Vec<f32> = members.map(cost).collect();
            let last = costs.len().checked_sub(1)?;
            let nth = |index| *costs.select_nth_unstable_by(index, f32::total_cmp).1;
            Some((last + 1, [last / 3, last / 2, last].map(nth)))
        };
        let (links, latencies) = order(|link| link.latency_us)?;
        let (_, bandwidths) = order(|link| -link.bandwidth_mb_s)?;
        let [healthy, median, worst] = [0, 1, 2].map(|index| Figures {
            latency_us: latencies[index],
            bandwidth_mb_s: -bandwidths[index],
        });
        Some((
            class,
            Summary {
                links,
                healthy,
                median,
                worst,
            },
        ))
    };
    Class::ALL.into_iter().filter_map(summary).collect()
}
