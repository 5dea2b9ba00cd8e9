//! Times as shares of bins, which can be added up over any number of ranks and cycles.

use serde::{Deserialize, Serialize};

/// Each bin is 1% wider than the one before.
const BINS_PER_E: f64 = 100.0;
/// A coarse clock may not have moved.
const SHORTEST_US: f64 = 1e-3;

/// What a rank tells of its times besides their bins.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Outline {
    /// The lowest and the highest.
    pub bins: [i32; 2],
    pub samples: u64,
    pub mean_us: f64,
    pub p50_us: f64,
}

#[derive(Debug, Clone)]
pub struct Spread {
    first: i32,
    /// The share of the times in each bin and those below it.
    shares: Vec<f64>,
    pub samples: u64,
    pub mean_us: f64,
}

impl Spread {
    /// There must be at least one.
    pub fn of(samples_us: &[f64]) -> Self {
        let bin = |us: &f64| (us.max(SHORTEST_US).ln() * BINS_PER_E).round() as i32;
        let ends = [f64::min, f64::max].map(|end| samples_us.iter().copied().reduce(end));
        let [first, last] = ends.map(|us| bin(&us.expect("there is a sample")));
        let mut counts = vec![0.0; (last - first + 1) as usize];
        (samples_us.iter()).for_each(|us| counts[(bin(us) - first) as usize] += 1.0);
        let mean_us = samples_us.iter().sum::<f64>() / samples_us.len() as f64;
        Self::of_weights(first, &counts, samples_us.len() as u64, mean_us)
    }

    /// From the weight of each bin, in any unit.
    pub fn of_weights(first: i32, weights: &[f64], samples: u64, mean_us: f64) -> Self {
        let (total, mut below) = (weights.iter().sum::<f64>(), 0.0);
        let share = |weight: &f64| {
            below += weight;
            below / total
        };
        Self {
            first,
            shares: weights.iter().map(share).collect(),
            samples,
            mean_us,
        }
    }

    pub fn outline(&self) -> Outline {
        Outline {
            bins: [self.first, self.last()],
            samples: self.samples,
            mean_us: self.mean_us,
            p50_us: quantile(&[self], 0.5),
        }
    }

    pub fn weight(&self, bin: i32) -> f64 {
        self.up_to(bin) - self.up_to(bin - 1)
    }

    fn last(&self) -> i32 {
        self.first + self.shares.len() as i32 - 1
    }

    fn up_to(&self, bin: i32) -> f64 {
        match bin {
            _ if bin < self.first => 0.0,
            _ if bin >= self.last() => 1.0,
            _ => self.shares[(bin - self.first) as usize],
        }
    }
}

/// In µs, of some spreads that each weigh the same. By the number of samples, a moment without a
/// queue would outweigh a long time with one.
pub fn quantile(spreads: &[&Spread], share: f64) -> f64 {
    let mut low = spreads.iter().map(|spread| spread.first).min().unwrap_or(0);
    let mut high = spreads
        .iter()
        .map(|spread| spread.last())
        .max()
        .unwrap_or(0);
    // Rounding must not carry an exact share into the next bin.
    let wanted = (share - 1e-9) * spreads.len() as f64;
    while low < high {
        let middle = low + (high - low) / 2;
        match spreads.iter().map(|one| one.up_to(middle)).sum::<f64>() >= wanted {
            true => high = middle,
            false => low = middle + 1,
        }
    }
    (f64::from(low) / BINS_PER_E).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_near(found: f64, exact: f64) -> bool {
        (found / exact - 1.0).abs() <= 0.0051
    }

    #[test]
    fn quantiles_are_right_to_half_a_per_cent() {
        let spread = Spread::of(&Vec::from_iter((1..=1000).map(|n| f64::from(n) / 100.0)));
        assert!(is_near(quantile(&[&spread], 0.5), 5.0));
        assert!(is_near(quantile(&[&spread], 0.99), 9.9));
        assert!(is_near(spread.mean_us, 5.005));
    }

    #[test]
    fn many_quick_samples_do_not_outweigh_two_slow_cycles() {
        let (quick, slow) = (Spread::of(&[2.0; 1000]), Spread::of(&[900.0]));
        assert!(is_near(quantile(&[&quick, &slow, &slow], 0.5), 900.0));
    }
}
