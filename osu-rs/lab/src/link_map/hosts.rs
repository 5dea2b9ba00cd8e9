//! The bandwidth of each host and of each pair of hosts, by which two maps are compared.

use std::collections::{BTreeMap, HashMap};

use osu_model::links::{Class, Link, Summary};

use super::LinkMap;

/// A larger map keeps only its hosts' figures.
pub const MOST_PAIRS: usize = 250_000;

/// Of the links of one class, the farthest that the map has. Hosts go by their lowest ranks.
#[derive(Debug, Default)]
pub struct Bandwidths {
    pub class: Option<Class>,
    /// Each host's best link, which other traffic is least likely to have slowed.
    pub of_hosts: BTreeMap<u32, f32>,
    /// The best link between two hosts. One that looked slow counts only if it was measured alone.
    pub of_pairs: Option<BTreeMap<[u32; 2], f32>>,
}

impl Bandwidths {
    pub fn new(
        map: &LinkMap,
        links: &[Link],
        in_rounds: &BTreeMap<Class, Summary>,
        again: &HashMap<usize, f32>,
    ) -> Self {
        let Some((&class, summary)) = in_rounds
            .last_key_value()
            .filter(|(class, _)| class.leaves_host())
        else {
            return Self::default();
        };
        let places = &map.places;
        let mut firsts = vec![u32::MAX; places.hosts()];
        (0..places.ranks())
            .rev()
            .for_each(|rank| firsts[places.host(rank) as usize] = rank);
        let mut best = vec![0f32; places.hosts()];
        let mut of_pairs =
            (links.len().min(places.hosts().pow(2) / 2) <= MOST_PAIRS).then(BTreeMap::new);
        let suspect = summary.healthy.bandwidth_mb_s / map.bandwidth_factor();
        for (index, link) in links
            .iter()
            .enumerate()
            .filter(|(_, link)| places.class(link.ends) == class)
        {
            let mut hosts = link.ends.map(|rank| places.host(rank) as usize);
            hosts
                .iter()
                .for_each(|host| best[*host] = best[*host].max(link.bandwidth_mb_s));
            if let Some(pairs) = of_pairs
                .as_mut()
                .filter(|_| link.bandwidth_mb_s >= suspect || again.contains_key(&index))
            {
                hosts.sort_unstable();
                let known = pairs.entry(hosts.map(|host| firsts[host])).or_default();
                *known = link.bandwidth_mb_s.max(*known);
            }
        }
        let of_hosts = firsts
            .into_iter()
            .zip(best)
            .filter(|(_, best)| *best > 0.0)
            .collect();
        Self {
            class: Some(class),
            of_hosts,
            of_pairs,
        }
    }
}
