//! Measures what each group of hosts can send to the others and receive from them, all at once.

use super::bench::{Bench, Flow, median};

/// Links are slow together if they are this many times slower than they can be.
pub const CROWDED: f32 = 1.25;
/// Fewer flows than were tested make a control only if they lose less than this.
const UNHINDERED: f32 = 1.15;
/// An uplink is thin beside one that carries this many times as much.
const THINNER: f32 = 1.2;
/// And from this ratio on, beside a larger group without a bottleneck that was not told apart.
const THIN_RATIO: f32 = 1.5;
const TRIES: usize = 3;
const PAIR_TIMES: u32 = 3;

/// What a group's way to the other groups carried, in the slower direction.
#[derive(Debug, Clone)]
pub struct Cut {
    pub flows: usize,
    pub total_mb_s: f32,
    pub limit: Limit,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Limit {
    /// Nothing but the hosts' own ports, or the uplinks of the other groups.
    Elsewhere,
    /// Flows within the groups were slow together too, as on hosts that are short of CPUs.
    Unclear,
    /// With the MB/s of one flow across it alone, and of one among several within the groups.
    Uplink { alone: f32, inside: f32 },
}

impl Cut {
    /// How many times slower a flow across the bottleneck is than it can be.
    pub fn ratio(&self) -> Option<f32> {
        let Limit::Uplink { alone, inside } = self.limit else {
            return None;
        };
        Some(alone.max(inside) * self.flows as f32 / self.total_mb_s)
    }
}

/// Each group has one rank of each of its sites. `full` is the MB/s of a healthy flow. The cuts
/// end early if time does, or if groups that `are_inferred` turn out to be chance.
pub fn measure(
    groups: &[Vec<u32>],
    full: f32,
    are_inferred: bool,
    bench: &mut dyn Bench,
) -> Vec<Cut> {
    // The way out of one of two groups is the way into the other.
    if let [one, other] = groups {
        let smaller = usize::from(other.len() < one.len());
        let Some(cut) = measure_one(groups, smaller, full, bench) else {
            return Vec::new();
        };
        let mut cuts = vec![cut; 2];
        cuts[1 - smaller].limit = Limit::Elsewhere;
        return cuts;
    }
    let mut cuts = Vec::<Cut>::new();
    for own in 0..groups.len() {
        let is_chance =
            are_inferred && own == TRIES && cuts.iter().all(|cut| cut.ratio().is_none());
        if is_chance {
            cuts[0].limit = Limit::Unclear;
            break;
        }
        match measure_one(groups, own, full, bench) {
            Some(cut) => cuts.push(cut),
            None => break,
        }
    }
    // A large group among thin uplinks carries what they do together.
    let (all, is_whole): (f32, _) = (
        cuts.iter().map(|cut| cut.total_mb_s).sum(),
        cuts.len() == groups.len(),
    );
    for cut in cuts
        .iter_mut()
        .filter(|cut| is_whole && cut.total_mb_s * UNHINDERED >= all - cut.total_mb_s)
    {
        cut.limit = Limit::Elsewhere;
    }
    cuts
}

/// The sites of the other groups, in an order that changes with each try: first spread over all
/// of them, then from the next group on, then from the one before. So another group's thin uplink
/// cannot hold back every try.
fn partners(groups: &[Vec<u32>], own: usize, tried: usize) -> Vec<u32> {
    let mut others = Vec::from_iter(groups[own + 1..].iter().chain(&groups[..own]));
    if tried == 2 {
        others.reverse();
    }
    let mut sites = Vec::from_iter(
        others
            .into_iter()
            .flat_map(|group| group.iter().copied().enumerate()),
    );
    if tried == 0 {
        sites.sort_by_key(|(place, _)| *place);
    }
    sites.truncate(groups[own].len());
    let turn = tried % sites.len();
    sites.rotate_left(turn);
    sites.into_iter().map(|(_, rank)| rank).collect()
}

fn measure_one(groups: &[Vec<u32>], own: usize, full: f32, bench: &mut dyn Bench) -> Option<Cut> {
    let total = |rates: &[f32]| rates.iter().sum::<f32>();
    // One slow port among the flows lowers their mean, but not their median.
    let typical = |rates: &[f32]| median(rates).max(total(rates) / rates.len() as f32);
    let mut directions = Vec::new();
    for is_inward in [false, true] {
        let mut best = (Vec::new(), Vec::new());
        for tried in 0..TRIES {
            let pairs = groups[own].iter().zip(partners(groups, own, tried));
            let flows = Vec::from_iter(
                pairs.map(|(&near, far)| if is_inward { [far, near] } else { [near, far] }),
            );
            let rates = bench.together(&flows, PAIR_TIMES)?;
            if total(&rates) > total(&best.1) {
                best = (flows, rates);
            }
            if typical(&best.1) * CROWDED > full {
                break;
            }
        }
        directions.push(best);
    }
    let (flows, rates) =
        (directions.into_iter()).min_by(|a, b| total(&a.1).total_cmp(&total(&b.1)))?;
    let limit = match typical(&rates) * CROWDED > full {
        true => Limit::Elsewhere,
        false => control(groups, own, &flows, [typical(&rates), full], bench)?,
    };
    Some(Cut {
        flows: flows.len(),
        total_mb_s: total(&rates),
        limit,
    })
}

/// Runs as many flows as the `crossing` ones, if it can, that stay within their groups.
fn control(
    groups: &[Vec<u32>],
    own: usize,
    crossing: &[Flow],
    [crowded, full]: [f32; 2],
    bench: &mut dyn Bench,
) -> Option<Limit> {
    let pairs = groups[own..]
        .iter()
        .chain(&groups[..own])
        .flat_map(|group| group.chunks_exact(2));
    let within = Vec::from_iter(pairs.map(|pair| [pair[0], pair[1]]).take(crossing.len()));
    if within.is_empty() {
        return Some(Limit::Unclear);
    }
    let (mut alone, mut inside) = (Vec::new(), Vec::new());
    for flow in crossing.iter().cycle().take(TRIES) {
        alone.extend(bench.together(&[*flow], 1)?);
        inside.push(median(&bench.together(&within, 1)?));
    }
    let (alone, inside) = (median(&alone), median(&inside));
    let is_fair = within.len() == crossing.len() || inside * UNHINDERED >= full;
    Some(match is_fair && inside >= crowded * CROWDED {
        true => Limit::Uplink { alone, inside },
        false => Limit::Unclear,
    })
}

/// Why the bottleneck of group `own` is a fault, if the uplinks of most other hosts are better.
pub fn fault(groups: &[Vec<u32>], cuts: &[Cut], own: usize, are_inferred: bool) -> Option<String> {
    let (cut, size) = (&cuts[own], groups[own].len());
    let ratio = cut.ratio()?;
    let sisters = || {
        groups
            .iter()
            .zip(cuts)
            .enumerate()
            .filter(|(other, _)| *other != own)
            .map(|(_, sister)| sister)
    };
    let is_most = |is_better: &dyn Fn(&[u32], &Cut) -> bool| {
        let better = sisters().filter(|(group, sister)| is_better(group, sister));
        let [better, all] = [
            better.map(|(group, _)| group.len()).sum::<usize>(),
            sisters().map(|(group, _)| group.len()).sum(),
        ];
        better > 0 && 2 * better >= all
    };
    let is_wider = |_: &[u32], sister: &Cut| sister.total_mb_s > THINNER * cut.total_mb_s;
    // Switches whose uplinks carry everything look like one large switch.
    let is_several = |group: &[u32], sister: &Cut| {
        are_inferred
            && ratio >= THIN_RATIO
            && group.len() >= 2 * size
            && sister.limit == Limit::Elsewhere
    };
    if is_most(&is_several) {
        Some("at least twice as many other hosts reach each other at the full rate; if they share one switch, say so with --groups".to_owned())
    } else {
        let best = sisters()
            .map(|(_, sister)| sister.total_mb_s)
            .reduce(f32::max)?;
        is_most(&|group, sister| is_wider(group, sister) || is_several(group, sister))
            .then(|| format!("its sister uplinks carry up to {best:.1} MB/s"))
    }
}

/// The bottleneck that a link passes.
#[derive(Debug, Clone, Copy)]
pub struct Crossing {
    pub group: usize,
    pub ratio: f32,
    pub is_slow_alone: bool,
}

/// Which links pass a bottleneck.
#[derive(Debug, Default)]
pub struct Crossings {
    /// By rank: the bottleneck of its group. It is empty if there is none at all.
    pub behind: Vec<Option<Crossing>>,
}

impl Crossings {
    /// The narrower one, if it passes two.
    pub fn of(&self, ends: [u32; 2]) -> Option<Crossing> {
        match ends.map(|rank| self.behind.get(rank as usize).copied().flatten()) {
            [Some(one), Some(other)] if one.group == other.group => None,
            [Some(one), Some(other)] if other.ratio > one.ratio => Some(other),
            [one, other] => one.or(other),
        }
    }
}
