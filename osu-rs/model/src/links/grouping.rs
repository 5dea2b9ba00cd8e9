//! Infers which hosts share a switch: two that do are never slowed by the traffic of others.

/// A pair counts as apart if it was slow in more than one of six meetings.
const SLOW_WEIGHT: i8 = 5;
const MOST_PASSES: usize = 8;
/// From so many sites on, each has so many pairs that two passes settle any groups that there are.
const MANY_SITES: usize = 1024;

/// How often each pair of sites was slow in a crowd, and how often it was not.
pub struct Conflicts {
    sites: usize,
    /// By the lower site and the higher. It is positive for a pair that seems to be apart.
    weights: Vec<i8>,
}

impl Conflicts {
    /// The table takes this many bytes squared, halved.
    pub const MOST_SITES: usize = 20_000;

    pub fn new(sites: usize) -> Self {
        Self {
            sites,
            weights: vec![0; sites * sites.saturating_sub(1) / 2],
        }
    }

    /// Where a site's pairs with the lower ones begin.
    fn row(site: usize) -> usize {
        site * site.saturating_sub(1) / 2
    }

    pub fn add(&mut self, [one, other]: [usize; 2], was_slow: bool) {
        let weight = &mut self.weights[Self::row(one.max(other)) + one.min(other)];
        *weight = weight.saturating_add(if was_slow { SLOW_WEIGHT } else { -1 });
    }

    /// The groups of two sites or more, in the order of their first. Each site in turn joins the
    /// group that suits it best, until none moves. In doubt it stays with the site before it.
    pub fn groups(&self) -> Vec<Vec<usize>> {
        let mut group_of: Vec<usize> = Vec::with_capacity(self.sites);
        let mut costs = vec![0i32; self.sites];
        for _ in 0..if self.sites < MANY_SITES {
            MOST_PASSES
        } else {
            2
        } {
            let mut has_moved = false;
            for site in 0..self.sites {
                costs.fill(0);
                let lower = &self.weights[Self::row(site)..][..site];
                for (group, weight) in group_of.iter().zip(lower) {
                    costs[*group] += i32::from(*weight);
                }
                for (higher, group) in group_of.iter().enumerate().skip(site + 1) {
                    costs[*group] += i32::from(self.weights[Self::row(higher) + site]);
                }
                let current = *group_of.get(site).or(group_of.last()).unwrap_or(&0);
                let best = (0..self.sites)
                    .min_by_key(|group| costs[*group])
                    .unwrap_or(0);
                let chosen = if costs[best] < costs[current] {
                    best
                } else {
                    current
                };
                has_moved |= group_of.get(site) != Some(&chosen);
                match group_of.get_mut(site) {
                    Some(group) => *group = chosen,
                    None => group_of.push(chosen),
                }
            }
            if !has_moved {
                break;
            }
        }
        let mut groups = vec![Vec::new(); self.sites];
        (0..)
            .zip(group_of)
            .for_each(|(site, group)| groups[group].push(site));
        groups.retain(|group| group.len() > 1);
        groups.sort();
        groups
    }
}
