//! The cells of a map's matrices. A cell holds the worst link between two blocks of ranks.

use std::collections::{BTreeMap, HashMap, HashSet};

use osu_model::links::{Class, Link, Summary};

use super::LinkMap;

/// A matrix has at most this many rows. Beyond that, a row stands for several ranks.
pub const MOST_BLOCKS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Latency,
    /// At the best of a link's measurements, which is alone if it looked slow.
    Bandwidth,
    /// In the round, beside the other pairs.
    Together,
}

#[derive(Debug, Clone, Copy)]
pub struct Worst {
    pub link: Link,
    /// How many times worse it is than the healthy links of its class.
    pub factor: f32,
    /// Whether that counts as slow, and is confirmed: measured alone, or part of a slow node.
    pub is_slow: bool,
}

/// By index, `together` has the bandwidth in its round of each link that was measured again.
pub fn fill(
    map: &mut LinkMap,
    links: &[Link],
    in_rounds: &BTreeMap<Class, Summary>,
    together: &HashMap<usize, f32>,
) {
    let mut group_of = vec![usize::MAX; map.places.ranks() as usize];
    for (number, group) in map.groups.groups.iter().enumerate() {
        group.ranks.iter().for_each(|rank| {
            group_of
                .get_mut(*rank as usize)
                .into_iter()
                .for_each(|own| *own = number)
        });
    }
    let mut order = map.plan.ranks.clone();
    order.sort_by_key(|rank| group_of[*rank as usize]);
    map.block_len = order.len().div_ceil(MOST_BLOCKS).max(1);
    map.firsts = order.iter().copied().step_by(map.block_len).collect();
    let opens_group =
        |place: &usize| group_of[order[*place - 1] as usize] != group_of[order[*place] as usize];
    map.group_starts = (1..order.len()).filter(opens_group).collect();
    let mut block_of = vec![0; group_of.len()];
    (0..)
        .zip(&order)
        .for_each(|(place, rank)| block_of[*rank as usize] = place / map.block_len);

    let mut is_named = vec![false; group_of.len()];
    let (nodes, cables): (Vec<_>, Vec<_>) = map.slow.iter().partition(|slow| slow.node.is_some());
    for rank in nodes.iter().flat_map(|slow| &slow.ranks) {
        is_named
            .get_mut(*rank as usize)
            .into_iter()
            .for_each(|named| *named = true);
    }
    let cables: HashSet<&[u32]> = cables.iter().map(|slow| &slow.ranks[..]).collect();
    let limit = map.plan.slow_factor as f32;
    let host_limit = map.outcome.host_factor.unwrap_or(limit);
    let healthy = Class::ALL.map(|class| in_rounds.get(&class).map(|summary| summary.healthy));

    let side = map.firsts.len();
    let mut cells: Vec<Option<[Worst; 3]>> = vec![None; side * side];
    for (index, &link) in links.iter().enumerate() {
        let class = map.places.class(link.ends);
        let healthy = healthy[class as usize].expect("its class has a link");
        let (crowded, of_slow_node) = (
            together.get(&index),
            link.ends.iter().any(|rank| is_named[*rank as usize]),
        );
        let is_confirmed = crowded.is_some() || of_slow_node;
        let is_late = healthy.slowdown(&Link {
            bandwidth_mb_s: healthy.bandwidth_mb_s,
            ..link
        }) > limit;
        let narrow = healthy.bandwidth_mb_s / link.bandwidth_mb_s;
        let is_narrow = narrow > limit
            || of_slow_node && class.leaves_host() && narrow > host_limit
            || is_confirmed && !is_late && cables.contains(&link.ends[..]);
        let bandwidth_mb_s = *crowded.unwrap_or(&link.bandwidth_mb_s);
        let own = [
            Worst {
                link,
                factor: link.latency_us / healthy.latency_us,
                is_slow: is_late && is_confirmed,
            },
            Worst {
                link,
                factor: narrow,
                is_slow: is_narrow && is_confirmed,
            },
            Worst {
                link: Link {
                    bandwidth_mb_s,
                    ..link
                },
                factor: healthy.bandwidth_mb_s / bandwidth_mb_s,
                is_slow: false,
            },
        ];
        let [one, other] = link.ends.map(|rank| block_of[rank as usize]);
        for (worst, own) in cells[one.min(other) * side + one.max(other)]
            .get_or_insert(own)
            .iter_mut()
            .zip(own)
        {
            if (own.is_slow, own.factor) > (worst.is_slow, worst.factor) {
                *worst = own;
            }
        }
    }
    let filled = |(cell, worst): (usize, Option<_>)| Some(([cell / side, cell % side], worst?));
    map.blocks = cells.into_iter().enumerate().filter_map(filled).collect();
}
