//! The figures that stand for a class of link. They are exact, and need no copy of the links.

use std::collections::BTreeMap;

use super::{Class, Figures, Link, Places};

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

/// Counted from the best link, the places wanted are the last one divided by these.
const PLACES: [usize; 4] = [10, 3, 2, 1];
const HALF_WORD: usize = 1 << 16;

/// The upper half of a key and its place among those that share it, and the counts of their lower halves.
type Wanted = ([usize; 2], Vec<u32>);
type ByFigure = [[Wanted; PLACES.len()]; 2];

/// Every link's ends must be among the `places`.
pub fn summarize(places: &Places, links: &[Link]) -> BTreeMap<Class, Summary> {
    let classes = with_best_tenth(places, links).into_iter();
    classes
        .map(|(class, (summary, _))| (class, summary))
        .collect()
}

/// Figures are positive, so their bits sort as they do. These keys rise as a link gets worse.
fn keys(link: &Link) -> [usize; 2] {
    [link.latency_us.to_bits(), !link.bandwidth_mb_s.to_bits()].map(|key| key as usize)
}

/// The bin that holds the value in this `place`, and its place within the bin.
fn locate(counts: &[u32], mut place: usize) -> [usize; 2] {
    for (bin, &count) in counts.iter().enumerate() {
        match place.checked_sub(count as usize) {
            Some(beyond) => place = beyond,
            None => return [bin, place],
        }
    }
    unreachable!("the place lies among the values that were counted")
}

/// A radix selection: one pass finds the upper half of each wanted key, and a second the lower.
pub(super) fn with_best_tenth(
    places: &Places,
    links: &[Link],
) -> BTreeMap<Class, (Summary, Figures)> {
    let bins = || vec![0u32; HALF_WORD];
    let mut coarse = Class::ALL.map(|_| (0, [bins(), bins()]));
    for link in links {
        let (len, counts) = &mut coarse[places.class(link.ends) as usize];
        *len += 1;
        (0..2).for_each(|figure| counts[figure][keys(link)[figure] / HALF_WORD] += 1);
    }
    let mut fine = coarse.map(|(len, counts): (usize, _)| {
        let last = len.checked_sub(1)?;
        let wanted = |counts: Vec<u32>| PLACES.map(|part| (locate(&counts, last / part), bins()));
        Some((len, counts.map(wanted)))
    });
    for link in links {
        let (_, wanted) = fine[places.class(link.ends) as usize]
            .as_mut()
            .expect("it was counted");
        for (key, wanted) in keys(link).into_iter().zip(wanted) {
            for ([upper, _], counts) in wanted {
                if *upper == key / HALF_WORD {
                    counts[key % HALF_WORD] += 1;
                }
            }
        }
    }
    let summary = |(class, found): (Class, Option<(usize, ByFigure)>)| {
        let (links, wanted) = found?;
        let key = |([upper, place], counts): Wanted| {
            (upper * HALF_WORD + locate(&counts, place)[0]) as u32
        };
        let [latencies, bandwidths] = wanted.map(|wanted| wanted.map(key));
        let [tenth, healthy, median, worst] = [0, 1, 2, 3].map(|index| Figures {
            latency_us: f32::from_bits(latencies[index]),
            bandwidth_mb_s: f32::from_bits(!bandwidths[index]),
        });
        Some((
            class,
            (
                Summary {
                    links,
                    healthy,
                    median,
                    worst,
                },
                tenth,
            ),
        ))
    };
    Class::ALL
        .into_iter()
        .zip(fine)
        .filter_map(summary)
        .collect()
}
