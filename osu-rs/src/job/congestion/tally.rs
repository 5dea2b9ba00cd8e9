//! Brings the victims' times of each cycle together on rank 0.

use osu_model::stats;

use super::cast::Cast;
use super::spread::{Outline, Spread};
use crate::ranks::Control;

/// One value for each condition.
pub type Trio<T> = [T; 3];

/// One test's cycles.
#[derive(Default)]
pub struct Series {
    /// Of all victims, each of which weighs the same.
    pub cycles: Vec<Trio<Spread>>,
    /// For each victim host, its median µs in each cycle in which it took part.
    pub hosts: Vec<Vec<Trio<f64>>>,
}

/// Empty on all ranks but 0.
#[derive(Default)]
pub struct Tally {
    pub tests: [Series; 3],
    /// Of each cycle.
    pub loads_mb_s: Vec<f64>,
}

impl Tally {
    /// All ranks call this together, with their times by condition and test.
    pub fn add(
        &mut self,
        control: &Control,
        cast: &Cast,
        own: &Trio<[Option<Spread>; 3]>,
        mb_s: f64,
    ) {
        let own = own.as_flattened();
        let outlines = Vec::from_iter(own.iter().map(|one| one.as_ref().map(Spread::outline)));
        let all = control.gather(&(outlines, mb_s)).unwrap_or_default();
        let of_slot = |slot: usize| all.iter().filter_map(move |(outlines, _)| outlines[slot]);
        let ranges: Vec<[i32; 2]> = control.decide(|| {
            let widest = |a: [i32; 2], b: [i32; 2]| [a[0].min(b[0]), a[1].max(b[1])];
            let range = |slot| of_slot(slot).map(|one| one.bins).reduce(widest);
            Vec::from_iter(
                (0..own.len()).map(|slot| range(slot).expect("two victims take each test")),
            )
        });
        let mut weights = Vec::new();
        for (spread, [first, last]) in own.iter().zip(&ranges) {
            let weight = |bin| spread.as_ref().map_or(0.0, |spread| spread.weight(bin));
            weights.extend((*first..=*last).map(weight));
        }
        control.average_on_root(weights.len(), &mut weights, true);
        if !control.is_root() {
            return;
        }

        let pooled = |slot: usize| {
            let len = |[first, last]: &[i32; 2]| (last - first + 1) as usize;
            let start = ranges[..slot].iter().map(len).sum();
            let weights = &weights[start..][..len(&ranges[slot])];
            let samples = of_slot(slot).map(|one| one.samples).sum();
            let means: f64 = of_slot(slot).map(|one| one.mean_us).sum();
            let mean_us = means / of_slot(slot).count() as f64;
            Spread::of_weights(ranges[slot][0], weights, samples, mean_us)
        };
        for (test, series) in self.tests.iter_mut().enumerate() {
            let slots = [0, 1, 2].map(|condition| 3 * condition + test);
            series.cycles.push(slots.map(pooled));
            series.hosts.resize(cast.victims.len(), Vec::new());
            for (host, cycles) in cast.victims.iter().zip(&mut series.hosts) {
                let median = |slot: usize| {
                    let ranks = host
                        .ranks
                        .iter()
                        .filter_map(|rank| all[*rank as usize].0[slot]);
                    stats::median_of(ranks.map(|one: Outline| one.p50_us))
                };
                if let [Some(alone), Some(control), Some(loaded)] = slots.map(median) {
                    cycles.push([alone, control, loaded]);
                }
            }
        }
        self.loads_mb_s.push(all.iter().map(|(_, mb_s)| mb_s).sum());
    }
}
