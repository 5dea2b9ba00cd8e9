//! From a map's figures to its findings. Nothing is named unless it is also slow alone.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Class, Figures, Link, Places, Summary, summarize};
use crate::record::Slow;

/// A few switch hops, or another socket, add up to this much to a healthy link.
const LATENCY_MARGIN_US: f32 = 2.0;
/// A suspect is slow if it is so in this many measurements alone.
const TRIES: usize = 3;
/// So many links are measured alone to confirm that a node, or the way between two, is slow.
const WITNESSES: usize = 3;

/// What a map found.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Verdict {
    /// Nodes first, then links from the worst on.
    pub slow: Vec<Slow>,
    /// Suspects that were fast when alone.
    pub cleared: usize,
    /// Suspects that no finding explains, and that there was no time to measure again.
    pub unconfirmed: usize,
}

impl Figures {
    /// How many times worse than these figures the link is, in latency or in bandwidth.
    pub fn slowdown(&self, link: &Link) -> f32 {
        let is_later = link.latency_us > self.latency_us + LATENCY_MARGIN_US;
        let latency = if is_later {
            link.latency_us / self.latency_us
        } else {
            1.0
        };
        latency.max(self.bandwidth_mb_s / link.bandwidth_mb_s)
    }
}

/// Names the links that are more than `factor` times worse than the healthy ones of their class,
/// and the nodes that have three quarters of such links.
///
/// `again` measures a pair while all other ranks are idle, or gives `None` when time is up.
/// Links keep the best of their measurements.
pub fn judge(
    places: &Places,
    links: &mut [Link],
    factor: f32,
    again: &mut dyn FnMut([u32; 2]) -> Option<Link>,
) -> Verdict {
    let mut inquiry = Inquiry {
        places,
        classes: summarize(places, links),
        states: vec![State::Healthy; links.len()],
        suspects: Vec::new(),
        links,
        factor,
        again,
        has_time: true,
    };
    inquiry.find_suspects();
    let mut slow = inquiry.slow_nodes();
    slow.extend(inquiry.slow_links());
    let count = |wanted| {
        inquiry
            .states
            .iter()
            .filter(|state| **state == wanted)
            .count()
    };
    Verdict {
        slow,
        cleared: count(State::Cleared),
        unconfirmed: count(State::Suspect),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    Healthy,
    Suspect,
    Cleared,
    Confirmed,
    /// A finding about its node, or about the way between its hosts, covers it.
    Explained,
}

/// Links that one fault would slow down together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Group {
    /// One rank's links, or all of the host's.
    rank: Option<u32>,
    host: u32,
    /// Those that leave the host, or those within it.
    outer: bool,
}

struct Inquiry<'a> {
    places: &'a Places,
    classes: BTreeMap<Class, Summary>,
    links: &'a mut [Link],
    states: Vec<State>,
    /// Indices of links, worst first.
    suspects: Vec<usize>,
    factor: f32,
    again: &'a mut dyn FnMut([u32; 2]) -> Option<Link>,
    has_time: bool,
}

impl Inquiry<'_> {
    fn healthy(&self, link: &Link) -> Figures {
        self.classes[&self.places.class(link.ends)].healthy
    }

    fn slowdown(&self, index: usize) -> f32 {
        let link = &self.links[index];
        self.healthy(link).slowdown(link)
    }

    fn find_suspects(&mut self) {
        let slowdowns = (0..self.links.len()).map(|index| (self.slowdown(index), index));
        let mut suspects: Vec<_> = slowdowns
            .filter(|(slowdown, _)| *slowdown > self.factor)
            .collect();
        suspects.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        self.suspects = suspects.into_iter().map(|(_, index)| index).collect();
        for &index in &self.suspects {
            self.states[index] = State::Suspect;
        }
    }

    /// Whether the link is known to be slow alone.
    fn confirm(&mut self, index: usize) -> bool {
        for tried in 1..=TRIES {
            if self.states[index] != State::Suspect || !self.has_time {
                break;
            }
            let Some(again) = (self.again)(self.links[index].ends) else {
                self.has_time = false;
                break;
            };
            self.links[index].improve(&again);
            if self.slowdown(index) <= self.factor {
                self.states[index] = State::Cleared;
            } else if tried == TRIES {
                self.states[index] = State::Confirmed;
            }
        }
        self.states[index] == State::Confirmed
    }

    fn groups(&self, index: usize) -> impl Iterator<Item = Group> + use<> {
        let ends = self.links[index].ends;
        let outer = self.places.class(ends).leaves_host();
        let hosts = ends.map(|rank| self.places.host(rank));
        let of_ranks = [0, 1].map(|end| Group {
            rank: Some(ends[end]),
            host: hosts[end],
            outer,
        });
        let of_hosts = hosts.map(|host| Group {
            rank: None,
            host,
            outer,
        });
        of_ranks
            .into_iter()
            .chain(of_hosts.into_iter().take(1 + usize::from(outer)))
    }

    fn slow_nodes(&mut self) -> Vec<Slow> {
        // By group: its links, and its suspects.
        let mut counts: HashMap<Group, [usize; 2]> = HashMap::new();
        for &index in &self.suspects {
            self.groups(index)
                .for_each(|group| counts.entry(group).or_default()[1] += 1);
        }
        for group in (0..self.links.len()).flat_map(|index| self.groups(index)) {
            counts.entry(group).and_modify(|counts| counts[0] += 1);
        }
        let mut candidates: Vec<_> = counts.into_iter().collect();
        candidates.retain(|(_, [links, suspects])| suspects * 4 >= links * 3);
        // Whole hosts before their ranks, and the clearest case first.
        candidates.sort_by_key(|&(group, [links, suspects])| {
            (
                group.rank.is_some(),
                (links - suspects) * 1000 / links,
                group,
            )
        });
        candidates
            .into_iter()
            .filter_map(|(group, [links, _])| self.convict(group, links))
            .collect()
    }

    /// The finding about a group of `total` links, if enough of them are slow alone.
    fn convict(&mut self, group: Group, total: usize) -> Option<Slow> {
        let is_member = |index: &usize| self.groups(*index).any(|other| other == group);
        let members = self
            .has_time
            .then(|| self.suspects.iter().copied().filter(is_member))?;
        // What another slow node explains counts neither for nor against this one.
        let (explained, mut slow): (Vec<_>, Vec<_>) =
            members.partition(|index| self.states[*index] == State::Explained);
        slow.retain(|index| self.states[*index] != State::Cleared);
        let needed = ((total - explained.len()) * 3).div_ceil(4);
        let ends = || slow.iter().flat_map(|index| self.links[*index].ends);
        let is_own = |rank: &u32| match group.rank {
            Some(own) => *rank == own,
            None => self.places.host(*rank) == group.host,
        };
        let ranks: BTreeSet<u32> = ends().filter(is_own).collect();
        // With one other host, the fault could as well be there, or between the two.
        let hosts: BTreeSet<u32> = ends().map(|rank| self.places.host(rank)).collect();
        let is_ambiguous = group.outer && hosts.len() < 3 && self.is_whole_host(group);
        if slow.len() < needed.max(2) || is_ambiguous {
            return None;
        }
        // From the worst to the mildest that the case needs.
        let witnesses: BTreeSet<usize> = (0..WITNESSES)
            .map(|step| slow[step * (needed.max(2) - 1) / (WITNESSES - 1)])
            .collect();
        if !witnesses.iter().all(|index| self.confirm(*index)) {
            return None;
        }
        slow.iter()
            .for_each(|index| self.states[*index] = State::Explained);
        let whose = group
            .rank
            .map_or("its".into(), |rank| format!("rank {rank}'s"));
        let evidence = format!(
            "({} of {whose} {total} links {} are slow; for example {})",
            slow.len() + explained.len(),
            if group.outer {
                "to other hosts"
            } else {
                "within the host"
            },
            self.figures(slow[(needed.max(2) - 1) / 2]),
        );
        Some(Slow {
            node: Some(self.places.host_name(*ranks.first()?).to_owned()),
            ranks: ranks.into_iter().collect(),
            evidence,
        })
    }

    fn is_whole_host(&self, group: Group) -> bool {
        let on_host = |rank: &u32| self.places.host(*rank) == group.host;
        group.rank.is_none() || (0..self.places.ranks()).filter(on_host).count() == 1
    }

    fn slow_links(&mut self) -> Vec<Slow> {
        let mut findings: Vec<(Slow, usize)> = Vec::new();
        // By pair of hosts: its findings.
        let mut between: HashMap<[u32; 2], Vec<usize>> = HashMap::new();
        for index in std::mem::take(&mut self.suspects) {
            let ends = self.links[index].ends;
            let mut hosts = ends.map(|rank| self.places.host(rank));
            hosts.sort_unstable();
            let known = between.get(&hosts).map_or(&[][..], Vec::as_slice);
            // One bad cable slows down every pair of ranks that uses it.
            if hosts[0] != hosts[1]
                && known.len() == WITNESSES
                && self.states[index] == State::Suspect
            {
                self.states[index] = State::Explained;
                findings[known[WITNESSES - 1]].1 += 1;
            } else if self.confirm(index) {
                between.entry(hosts).or_default().push(findings.len());
                let [one, other] = ends.map(|rank| self.places.host_name(rank));
                let slow = Slow {
                    node: None,
                    ranks: ends.into(),
                    evidence: format!("{one} to {other}: {}", self.figures(index)),
                };
                findings.push((slow, 0));
            }
        }
        let finish = |(slow, more): (Slow, usize)| Slow {
            evidence: match more {
                0 => format!("({})", slow.evidence),
                _ => format!(
                    "({}; {more} more between these hosts look slow)",
                    slow.evidence
                ),
            },
            ..slow
        };
        findings.into_iter().map(finish).collect()
    }

    fn figures(&self, index: usize) -> String {
        let link = &self.links[index];
        let healthy = self.healthy(link);
        format!(
            "{:.2} us and {:.1} MB/s alone, against {:.2} us and {:.1} MB/s on healthy {} links",
            link.latency_us,
            link.bandwidth_mb_s,
            healthy.latency_us,
            healthy.bandwidth_mb_s,
            self.places.class(link.ends).name()
        )
    }
}
