//! A map whose lines are still being read.

use std::cmp::Ordering;
use std::collections::HashMap;

use osu_model::links::{self, Class, Link, Places};
use osu_model::record::{self, Line, LinkSizes, Links, Run};

use super::{EveryLink, LinkMap, blocks, hosts};

pub struct Draft {
    map: LinkMap,
    is_member: Vec<bool>,
    /// As they were in the rounds.
    links: Vec<Link>,
    /// Each with the index of the first link that it is about.
    sizes: Vec<(usize, LinkSizes)>,
    /// Every measurement alone, with its size if the record tells.
    alone: Vec<(Link, Option<u32>)>,
    /// Of the last line of links: whether they were alone, and the index of the first.
    last: Option<(bool, usize)>,
}

impl Draft {
    pub fn new(run: &Run, mut plan: record::LinkMap) -> Self {
        let mut is_member = vec![false; run.ranks.len()];
        (plan.ranks).retain(|rank| {
            is_member
                .get_mut(*rank as usize)
                .is_some_and(|known| !std::mem::replace(known, true))
        });
        Self {
            map: LinkMap {
                plan,
                places: Places::new(run),
                ..LinkMap::default()
            },
            is_member,
            links: Vec::new(),
            sizes: Vec::new(),
            alone: Vec::new(),
            last: None,
        }
    }

    /// Links that make no sense are left out, and so count as lost.
    pub fn add(&mut self, line: &Links) {
        let is_member = |rank: &u32| self.is_member.get(*rank as usize) == Some(&true);
        let is_figure = |figure: &f32| figure.is_normal() && *figure > 0.0;
        let is_sound = |link: &Link| {
            link.ends.iter().all(is_member)
                && [link.latency_us, link.bandwidth_mb_s].iter().all(is_figure)
        };
        let sound = line.links().into_iter().flatten().filter(is_sound);
        if line.alone {
            self.last = Some((true, self.alone.len()));
            self.alone.extend(sound.map(|link| (link, None)));
        } else {
            self.last = Some((false, self.links.len()));
            self.links.extend(sound);
        }
    }

    /// Takes any of a map's other lines.
    pub fn note(&mut self, line: Line) {
        match line {
            Line::LinkSizes(sizes) => match self.last.take() {
                Some((true, first)) => (0..)
                    .zip(&mut self.alone[first..])
                    .for_each(|(place, (_, bytes))| *bytes = sizes.of(place)),
                Some((false, first)) => self.sizes.push((first, sizes)),
                None => {}
            },
            Line::LinkGroups(groups) => self.map.groups = groups,
            Line::Slow(slow) => self.map.slow.push(slow),
            Line::Bottleneck(bottleneck) => self.map.bottlenecks.push(bottleneck),
            Line::LinkOutcome(outcome) => self.map.outcome = outcome,
            _ => {}
        }
    }

    fn size_of(&self, index: usize) -> Option<u32> {
        let line = self.sizes.partition_point(|(first, _)| *first <= index);
        let (first, sizes) = &self.sizes[line.checked_sub(1)?];
        sizes.of(index - first)
    }

    pub fn finish(mut self) -> LinkMap {
        // As in the job, what is healthy is settled before any link is measured again.
        let in_rounds = links::summarize(&self.map.places, &self.links);
        let mut again = HashMap::<[u32; 2], Vec<_>>::new();
        for found in &self.alone {
            again.entry(found.0.ends).or_default().push(found);
        }
        let (mut together, mut sizes) = (HashMap::new(), [None; Class::ALL.len()]);
        for index in 0..self.links.len() {
            let (mut link, mut size) = (self.links[index], self.size_of(index));
            for (found, bytes) in again.get(&link.ends).into_iter().flatten() {
                together.entry(index).or_insert(link.bandwidth_mb_s);
                let growth = bytes.zip(size).map(|(new, old)| new.cmp(&old));
                link.update(found, growth.unwrap_or(Ordering::Equal));
                size = size.max(*bytes);
            }
            let largest = &mut sizes[self.map.places.class(link.ends) as usize];
            (self.links[index], *largest) = (link, size.max(*largest));
        }
        let mut map = self.map;
        (map.classes, map.sizes) = (links::summarize(&map.places, &self.links), sizes);
        map.was_measured_again = !together.is_empty();
        blocks::fill(&mut map, &self.links, &in_rounds, &together);
        map.hosts = hosts::Bandwidths::new(&map, &self.links, &in_rounds, &together);
        map.every_link = EveryLink {
            links: self.links,
            together,
        };
        map
    }
}
