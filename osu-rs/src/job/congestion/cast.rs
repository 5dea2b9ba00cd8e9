//! Which hosts measure and which load the network, and who talks to whom in each cycle.
//!
//! Every rank draws the same from the seed, so none of it has to be sent.

use std::collections::BTreeMap;

use fastrand::Rng;
use osu_model::words;
use serde::{Deserialize, Serialize};

use crate::options::{Congestion, Pattern};

/// Of victims, and of congestors.
const FEWEST: usize = 2;
/// An incast has at most this many hosts, so that its queue drains in the same time in any job.
const INCAST_HOSTS: usize = 32;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Host {
    pub name: String,
    pub ranks: Vec<u32>,
}

impl Host {
    /// The rank that takes the messages of another host's `place`th rank.
    fn counterpart(&self, place: usize) -> u32 {
        self.ranks[place % self.ranks.len()]
    }
}

/// Each list is in the order of the names, in which neighbours tend to share a switch.
#[derive(Debug, Serialize, Deserialize)]
pub struct Cast {
    pub victims: Vec<Host>,
    pub congestors: Vec<Host>,
    seed: u32,
}

impl Cast {
    /// `places` has each rank's host name and node.
    pub fn new(places: Vec<(String, u32)>, options: &Congestion) -> Result<Self, String> {
        let mut ranks = BTreeMap::<_, Vec<u32>>::new();
        for (rank, (name, node)) in (0..).zip(places) {
            // The length comes first, so that n9 stands before n10.
            ranks
                .entry((name.len(), name, node))
                .or_default()
                .push(rank);
        }
        let host = |((_, name, _), ranks)| Host { name, ranks };
        let hosts = Vec::from_iter(ranks.into_iter().map(host));
        if hosts.len() < 2 * FEWEST {
            return Err(format!(
                "a congestion test needs at least {} hosts, two to measure and two to load the network, and the ranks run on {} ({})",
                2 * FEWEST,
                hosts.len(),
                some_names(&hosts),
            ));
        }
        let is_victim = match options.victims.is_empty() {
            true => draw(hosts.len(), options),
            false => named(&hosts, &options.victims)?,
        };
        let mut is_victim = is_victim.into_iter();
        let (victims, congestors) =
            (hosts.into_iter()).partition(|_| is_victim.next() == Some(true));
        Ok(Self {
            victims,
            congestors,
            seed: options.seed,
        })
    }

    pub fn is_victim(&self, rank: u32) -> bool {
        find(&self.victims, rank).is_some()
    }

    pub fn random(&self, cycle: usize) -> Rng {
        Rng::with_seed((cycle as u64 + 1) << 32 | u64::from(self.seed))
    }

    /// A host of the first half meets one of the second, so that the pair lies far apart. Pairs do
    /// not wait for each other as a ring's members do, so each host's own figures tell something.
    pub fn partner(&self, rank: u32, cycle: usize) -> Option<u32> {
        let (host, place) = find(&self.victims, rank)?;
        let (mut order, mut random) = (Vec::from_iter(0..self.victims.len()), self.random(cycle));
        // Of an odd number, the middle one changes sides, and one of the larger half sits out.
        let (near, far) = order.split_at_mut((self.victims.len() + cycle % 2) / 2);
        random.shuffle(near);
        random.shuffle(far);
        let mut pairs = near.iter().zip(&*far).flat_map(|(a, b)| [(a, b), (b, a)]);
        let (_, other) = pairs.find(|(own, _)| **own == host)?;
        self.victims[*other].ranks.get(place).copied()
    }

    /// The ranks to which a congestor sends in turn. The target of an incast has none.
    pub fn receivers(&self, rank: u32, pattern: Pattern, cycle: usize) -> Vec<u32> {
        let Some((host, place)) = find(&self.congestors, rank) else {
            return Vec::new();
        };
        let mut order = Vec::from_iter(0..self.congestors.len());
        self.random(cycle).shuffle(&mut order);
        let own = order.iter().position(|other| *other == host).unwrap_or(0);
        let hosts = match pattern {
            Pattern::Alltoall => [&order[own + 1..], &order[..own]].concat(),
            Pattern::Incast => vec![order[own % order.len().div_ceil(INCAST_HOSTS)]],
        };
        let others = hosts.into_iter().filter(|other| *other != host);
        Vec::from_iter(others.map(|other| self.congestors[other].counterpart(place)))
    }
}

/// The index of a rank's host, and its place among that host's ranks.
fn find(hosts: &[Host], rank: u32) -> Option<(usize, usize)> {
    (hosts.iter().enumerate())
        .find_map(|(index, host)| Some((index, host.ranks.binary_search(&rank).ok()?)))
}

fn some_names(hosts: &[Host]) -> String {
    words::some_of(hosts.iter().map(|host| host.name.clone()), 8)
}

/// One from each of equal runs of hosts. A plain draw could put all under one switch, where they
/// share no link with the congestors.
fn draw(hosts: usize, options: &Congestion) -> Vec<bool> {
    let share = (hosts as f64 * options.victim_share_pct / 100.0).round() as usize;
    let victims = share.clamp(FEWEST, hosts - FEWEST);
    let (mut is_victim, mut random) = (vec![false; hosts], Rng::with_seed(options.seed.into()));
    for run in 0..victims {
        is_victim[random.usize(run * hosts / victims..(run + 1) * hosts / victims)] = true;
    }
    is_victim
}

fn named(hosts: &[Host], names: &[String]) -> Result<Vec<bool>, String> {
    let is_called = |host: &Host, name: &String| {
        host.name == *name
            || host
                .name
                .split_once('.')
                .is_some_and(|(short, _)| short == name)
    };
    let is_absent = |name: &&String| !hosts.iter().any(|host| is_called(host, name));
    if let Some(name) = names.iter().find(is_absent) {
        let all = some_names(hosts);
        return Err(format!(
            "--victims: no rank runs on '{name}'; the hosts are {all}"
        ));
    }
    let is_named = |host| names.iter().any(|name| is_called(host, name));
    let is_victim = Vec::from_iter(hosts.iter().map(is_named));
    match is_victim.iter().filter(|is_victim| **is_victim).count() {
        count if (FEWEST..=hosts.len() - FEWEST).contains(&count) => Ok(is_victim),
        count => Err(format!(
            "--victims names {count} of the {} hosts; at least two must measure, and at least two must be left to load the network",
            hosts.len()
        )),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// The hosts n1, n2, … with one rank each, and then the `extra` ranks' hosts.
    fn cast(hosts: u32, extra: &[u32], victim_share_pct: f64, seed: u32) -> Cast {
        let places = (1..=hosts).chain(extra.iter().copied());
        let options = Congestion {
            victims: Vec::new(),
            victim_share_pct,
            patterns: Vec::new(),
            load_bytes: 1,
            time: std::time::Duration::ZERO,
            seed,
        };
        Cast::new(places.map(|n| (format!("n{n}"), 0)).collect(), &options).unwrap()
    }

    #[test]
    fn every_seed_puts_a_victim_under_each_of_two_switches() {
        let draws = BTreeSet::from_iter((0..200).map(|seed| {
            let victims = cast(12, &[], 20.0, seed).victims;
            Vec::from_iter(victims.iter().map(|host| host.ranks[0]))
        }));
        assert!(draws.len() > 30, "{draws:?}");
        assert!(
            (draws.iter()).all(|ranks| matches!(ranks[..], [0..6, 6..12])),
            "{draws:?}"
        );
    }

    #[test]
    fn each_side_keeps_two_hosts_whatever_the_share() {
        let victims = |share| cast(10, &[], share, 1).victims.len();
        assert_eq!([0.1, 50.0, 100.0].map(victims), [2, 5, 8]);
    }

    #[test]
    fn partners_are_mutual_and_every_victim_host_gets_some() {
        let cast = cast(7, &[1, 1, 2, 4, 6, 7, 7], 70.0, 3);
        let mut measured = BTreeSet::new();
        for (cycle, rank) in (0..20).flat_map(|cycle| (0..14).map(move |rank| (cycle, rank))) {
            if let Some(partner) = cast.partner(rank, cycle) {
                assert_eq!(cast.partner(partner, cycle), Some(rank));
                let [own, other] = [rank, partner].map(|rank| find(&cast.victims, rank).unwrap().0);
                assert_ne!(own, other);
                measured.insert(own);
            }
        }
        assert_eq!(measured.len(), 5);
    }

    #[test]
    fn congestors_send_only_to_other_congestors() {
        let cast = cast(100, &[], 20.0, 1);
        let congestors = BTreeSet::from_iter(cast.congestors.iter().map(|host| host.ranks[0]));
        let mut senders = BTreeMap::<u32, usize>::new();
        for &rank in &congestors {
            let mut all = BTreeSet::from_iter(cast.receivers(rank, Pattern::Alltoall, 4));
            assert!(all.insert(rank) && all == congestors);
            for target in cast.receivers(rank, Pattern::Incast, 4) {
                assert!(target != rank && congestors.contains(&target));
                *senders.entry(target).or_default() += 1;
            }
        }
        let mut counts = Vec::from_iter(senders.into_values());
        counts.sort_unstable();
        assert_eq!(counts, [25, 26, 26]);
    }
}
