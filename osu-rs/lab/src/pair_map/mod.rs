//! A link map from runs of any tool that each used two hosts.

mod gather;
mod judge;
mod names;
mod reading;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

pub use gather::Gatherer;
pub use judge::FEWEST_PAIRS;
pub use names::in_file_name;
pub use reading::Aspect;

use crate::words;

/// Places among a map's hosts, the lower first.
pub type Pair = [usize; 2];

#[derive(Debug)]
pub struct PairMap {
    /// The folder of the runs.
    pub source: String,
    pub hosts: Vec<String>,
    /// Those that cover the most pairs come first, and bandwidths before latencies.
    pub gauges: Vec<Gauge>,
    /// Every pair that was run, or meant to be.
    pub pairs: BTreeMap<Pair, State>,
    /// Nodes first, and then links from the worst on.
    pub findings: Vec<Finding>,
    /// What is no finding, but keeps the map from being the whole truth.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Healthy,
    Slow,
    Failed,
    /// It ran other sizes or benchmarks than the rest.
    Unmatched,
}

/// One figure of one kind of table, by which pairs are held against each other.
#[derive(Debug)]
pub struct Gauge {
    pub benchmark: String,
    /// Such as `bw · 2 ranks at 1 MiB to 4 MiB`.
    pub title: String,
    pub aspect: Aspect,
    /// What the best third of the pairs reach.
    pub healthy: f64,
    /// A pair that is more than this many times worse is slow.
    pub factor: f64,
    pub readings: BTreeMap<Pair, Reading>,
}

#[derive(Debug, Clone)]
pub struct Reading {
    pub value: f64,
    pub source: Rc<str>,
}

#[derive(Debug, PartialEq)]
pub struct Finding {
    /// Such as `slow link`.
    pub kind: &'static str,
    pub hosts: Vec<String>,
    pub evidence: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts = self.hosts.join(" ");
        write!(out, "{}: {hosts} ({})", self.kind, self.evidence)
    }
}

impl PairMap {
    /// Its findings in one line.
    pub fn headline(&self) -> String {
        format!("{}: {}", self.source, self.verdict())
    }

    pub fn verdict(&self) -> String {
        let kinds = self.findings.chunk_by(|a, b| a.kind == b.kind).map(|own| {
            let counted = words::count(own.len(), own[0].kind);
            let names = own.iter().map(|finding| finding.hosts.join(" and "));
            match own[0].hosts.len() == 1 || own.len() == 1 {
                true => format!("{counted} ({})", words::some_of(names, 3)),
                false => counted,
            }
        });
        let verdict = match self.findings.is_empty() {
            true => "no slow link or node".to_owned(),
            false => Vec::from_iter(kinds).join(", "),
        };
        let (run, hosts) = (self.pairs.len(), self.hosts.len());
        let coverage = match hosts * (hosts - 1) / 2 {
            possible if possible == run => format!("all {run}"),
            possible => format!("{run} of the {possible}"),
        };
        format!("{verdict} among {coverage} pairs of {hosts} hosts")
    }

    /// The gauge of this aspect that covers the most pairs.
    pub fn foremost(&self, aspect: Aspect) -> Option<&Gauge> {
        self.gauges.iter().find(|gauge| gauge.aspect == aspect)
    }

    pub fn faults(&self) -> impl Iterator<Item = String> {
        self.findings.iter().map(ToString::to_string)
    }
}
