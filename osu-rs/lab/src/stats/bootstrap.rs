//! Percentile bootstrap intervals for a median and for a ratio of medians.
//!
//! A resample's median depends only on its one or two middle draws, and the k-th lowest of n
//! uniform draws follows Beta(k, n + 1 − k). Drawing just those gives the same distribution as
//! resampling in full, at a cost that does not grow with the number of launches.

use std::collections::HashMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Beta, Distribution};

/// The share of resamples outside each end of a 95% interval.
const TAIL: f64 = 0.025;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

pub struct Bootstrap {
    seed: u64,
    resamples: usize,
    /// The middle places of each resample, by sample size and side. They depend on nothing else,
    /// so an interval stays the same whatever else is compared.
    middles: HashMap<(usize, u64), Vec<[u32; 2]>>,
}

impl Bootstrap {
    pub fn new(seed: u64, resamples: usize) -> Self {
        Self {
            seed,
            resamples,
            middles: HashMap::new(),
        }
    }

    pub fn median(&mut self, sorted: &[f64]) -> Interval {
        central(self.medians(sorted, 0))
    }

    pub fn ratio(&mut self, baseline: &[f64], candidate: &[f64]) -> Interval {
        let pairs = self
            .medians(baseline, 0)
            .into_iter()
            .zip(self.medians(candidate, 1));
        central(
            pairs
                .map(|(baseline, candidate)| super::ratio(baseline, candidate))
                .collect(),
        )
    }

    fn medians(&mut self, sorted: &[f64], side: u64) -> Vec<f64> {
        let count = sorted.len();
        let middles = self.middles.entry((count, side)).or_insert_with(|| {
            let mut random = ChaCha8Rng::seed_from_u64(self.seed);
            random.set_stream(side);
            draw_middles(count, self.resamples, &mut random)
        });
        middles
            .iter()
            .map(|&[low, high]| f64::midpoint(sorted[low as usize], sorted[high as usize]))
            .collect()
    }
}

fn draw_middles(count: usize, resamples: usize, random: &mut ChaCha8Rng) -> Vec<[u32; 2]> {
    let lower_rank = count.div_ceil(2);
    let draws_above = (count - lower_rank) as f64;
    let lower_draw =
        Beta::new(lower_rank as f64, draws_above + 1.0).expect("a sample is never empty");
    let place = |draw: f64| ((draw * count as f64) as usize).min(count - 1) as u32;
    let middle = |_| {
        let lower = lower_draw.sample(random);
        if count % 2 == 1 {
            return [place(lower); 2];
        }
        // The lowest of the draws above, which are uniform between `lower` and 1.
        let upper = 1.0 - (1.0 - lower) * libm::pow(random.random(), 1.0 / draws_above);
        [place(lower), place(upper)]
    };
    (0..resamples).map(middle).collect()
}

fn central(mut estimates: Vec<f64>) -> Interval {
    let last = estimates.len() - 1;
    let outside = (TAIL * last as f64) as usize;
    let mut nth = |place| *estimates.select_nth_unstable_by(place, f64::total_cmp).1;
    Interval {
        low: nth(outside),
        high: nth(last - outside),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcut_has_the_distribution_of_full_resampling() {
        const DRAWS: usize = 40_000;
        for count in 1..=6_usize {
            let mut expected = HashMap::new();
            let all_resamples = count.pow(count as u32);
            for code in 0..all_resamples {
                let mut places: Vec<_> = (0..count)
                    .map(|digit| (code / count.pow(digit as u32) % count) as u32)
                    .collect();
                places.sort_unstable();
                *expected
                    .entry([places[(count - 1) / 2], places[count / 2]])
                    .or_insert(0.0) += 1.0 / all_resamples as f64;
            }
            let drawn = draw_middles(count, DRAWS, &mut ChaCha8Rng::seed_from_u64(1));
            for (middle, chance) in expected {
                let share =
                    drawn.iter().filter(|&&draw| draw == middle).count() as f64 / DRAWS as f64;
                assert!(
                    (share - chance).abs() < 0.008,
                    "{count} values, {middle:?}: {share} against {chance}"
                );
            }
        }
    }

    #[test]
    fn the_seed_decides_the_interval() {
        let baseline: Vec<_> = (0..200)
            .map(|step| 100.0 + f64::from(step).sqrt())
            .collect();
        let interval = |seed| Bootstrap::new(seed, 1000).ratio(&baseline, &baseline);
        assert_eq!(interval(1), interval(1));
        assert_ne!(interval(1), interval(2));
        assert!(interval(1).low < 1.0 && 1.0 < interval(1).high);
    }
}
