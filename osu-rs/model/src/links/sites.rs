//! The ends of a network: its nodes, or on one machine the hosts, or on one host the ranks.

use std::collections::HashMap;

use super::Places;
use super::bench::Flow;
use crate::host_list;

/// So many hosts are named one by one, and more as a host list.
const LISTED_HOSTS: usize = 16;

pub struct Sites<'a> {
    places: &'a Places,
    /// The lowest rank of each, in the order of their hosts' names.
    pub ranks: Vec<u32>,
    /// By site: the ranks on it that take part.
    members: Vec<Vec<u32>>,
    of_rank: Vec<Option<usize>>,
    pub are_hosts: bool,
}

impl<'a> Sites<'a> {
    pub fn new(places: &'a Places, members: &[u32]) -> Self {
        let keys: [&dyn Fn(u32) -> u32; 3] = [
            &|rank| places.node(rank),
            &|rank| places.host(rank),
            &|rank| rank,
        ];
        let differs =
            |key: &dyn Fn(u32) -> u32| members.iter().any(|rank| key(*rank) != key(members[0]));
        let level = (0..2).find(|level| differs(keys[*level])).unwrap_or(2);
        let mut sites = HashMap::<u32, Vec<u32>>::new();
        for &rank in members {
            sites.entry(keys[level](rank)).or_default().push(rank);
        }
        let mut members = Vec::from_iter(sites.into_values());
        members.sort_by_key(|ranks| (host_list::order(places.host_name(ranks[0])), ranks[0]));
        let mut of_rank = vec![None; places.ranks() as usize];
        for (site, ranks) in members.iter().enumerate() {
            ranks
                .iter()
                .for_each(|rank| of_rank[*rank as usize] = Some(site));
        }
        let ranks = members.iter().map(|ranks| ranks[0]).collect();
        Self {
            places,
            ranks,
            members,
            of_rank,
            are_hosts: level < 2,
        }
    }

    pub fn of(&self, rank: u32) -> Option<usize> {
        self.of_rank[rank as usize]
    }

    pub fn have_one_rank_each(&self) -> bool {
        self.members.iter().all(|ranks| ranks.len() == 1)
    }

    /// All ranks on the sites of these.
    pub fn members(&self, ranks: &[u32]) -> Vec<u32> {
        let sites = ranks.iter().filter_map(|rank| self.of(*rank));
        sites
            .flat_map(|site| self.members[site].iter().copied())
            .collect()
    }

    /// The hosts on the sites of these ranks.
    pub fn names(&self, ranks: &[u32]) -> String {
        let mut names = Vec::from_iter(
            self.members(ranks)
                .into_iter()
                .map(|rank| self.places.host_name(rank)),
        );
        names.sort_by_key(|name| host_list::order(name));
        names.dedup();
        match names.len() <= LISTED_HOSTS {
            true => names.join(","),
            false => host_list::fold(names),
        }
    }
}

/// Pairs these ranks at random, and so leaves one out if their number is odd.
pub fn pairing(ranks: &[u32], random: &mut fastrand::Rng) -> Vec<Flow> {
    let mut ranks = ranks.to_vec();
    random.shuffle(&mut ranks);
    ranks
        .chunks_exact(2)
        .map(|pair| [pair[0], pair[1]])
        .collect()
}
