//! A link map's schedule and analysis: which pairs meet when, and which of them are slow.

mod bench;
mod cables;
mod cuts;
mod duel;
mod fabric;
mod grouping;
mod inquiry;
mod judge;
mod nodes;
mod places;
mod ports;
mod schedule;
#[cfg(test)]
mod simulation;
mod sites;
mod summary;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

pub use bench::{Bench, Flow, Reading};
pub use inquiry::PLAINLY_SLOW;
pub use judge::{Examination, Rules, Verdict, examine, judge};
pub use places::{Class, Places};
pub use schedule::Schedule;
pub use summary::{Summary, summarize};

use crate::record::Links;

/// A few switch hops, or another socket, add up to this much to a healthy link.
pub const LATENCY_MARGIN_US: f32 = 2.0;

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

    /// The same, but the bandwidth of the larger message counts. `size` compares the new
    /// message with the old.
    pub fn update(&mut self, again: &Self, size: Ordering) {
        let old = self.bandwidth_mb_s;
        self.improve(again);
        match size {
            Ordering::Less => self.bandwidth_mb_s = old,
            Ordering::Equal => {}
            Ordering::Greater => self.bandwidth_mb_s = again.bandwidth_mb_s,
        }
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

impl Figures {
    /// How many times worse than these figures the link is, in latency or in bandwidth.
    pub fn slowdown(&self, link: &Link) -> f32 {
        let latency = match link.latency_us > self.latency_us + LATENCY_MARGIN_US {
            true => link.latency_us / self.latency_us,
            false => 1.0,
        };
        latency.max(self.bandwidth_mb_s / link.bandwidth_mb_s)
    }
}
