//! The samples of one size, in bounded memory.

use hdrhistogram::Histogram;

use crate::options::Percent;

/// Up to this many samples are all kept, and their percentiles are exact.
pub const EXACT_SAMPLES: usize = 1_000_000;
/// Of three samples, OMB's P50 would be the shortest.
pub const FEWEST_FOR_INTERVAL: u64 = 4;
/// The 97.5% quantiles of Student's t for four and for five samples.
const STUDENT: [f64; 2] = [3.182, 2.776];
/// Beyond the exact ones, a histogram holds picoseconds to this many digits: an error of 0.1% at most.
const HISTOGRAM_DIGITS: u8 = 3;
const PICOSECONDS_PER_US: f64 = 1e6;

/// Samples in microseconds, gathered a batch at a time.
#[derive(Default)]
pub struct Distribution {
    /// Sorted, apart from a batch that is still being written.
    kept: Vec<f64>,
    histogram: Option<Histogram<u64>>,
    count: u64,
    total: f64,
    extremes: Option<(f64, f64)>,
}

impl Distribution {
    /// Touched memory for the next batch, which [`absorb`](Self::absorb) then takes in.
    pub fn batch(&mut self, len: usize) -> &mut [f64] {
        if self.histogram.is_none() && self.kept.len() + len > EXACT_SAMPLES {
            self.histogram =
                Some(Histogram::new(HISTOGRAM_DIGITS).expect("the digits are within range"));
            self.spill();
        }
        let start = self.kept.len();
        self.kept.reserve_exact(len);
        // Not zero, which an allocator could provide without touching the pages.
        self.kept.resize(start + len, f64::NAN);
        &mut self.kept[start..]
    }

    pub fn absorb(&mut self, len: usize) {
        for &sample in &self.kept[self.kept.len() - len..] {
            let (min, max) = self.extremes.unwrap_or((sample, sample));
            self.extremes = Some((min.min(sample), max.max(sample)));
            self.total += sample;
        }
        self.count += len as u64;
        self.spill();
        self.kept.sort_unstable_by(f64::total_cmp);
    }

    /// Forgets the batch, on a rank that only passes its samples on.
    pub fn discard(&mut self) {
        self.kept.clear();
    }

    fn spill(&mut self) {
        if let Some(histogram) = &mut self.histogram {
            for sample in self.kept.drain(..) {
                let picoseconds = (sample * PICOSECONDS_PER_US).round() as u64;
                histogram
                    .record(picoseconds)
                    .expect("the histogram grows to fit");
            }
        }
    }

    pub fn is_exact(&self) -> bool {
        self.histogram.is_none()
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn mean(&self) -> f64 {
        self.total / self.count as f64
    }

    /// The sample at `position` in ascending order, from 1. The first and last are always exact.
    pub fn nth(&self, position: u64) -> f64 {
        let (min, max) = self.extremes.expect("a batch was absorbed");
        match &self.histogram {
            _ if position <= 1 => min,
            _ if position >= self.count => max,
            None => self.kept[position as usize - 1],
            Some(histogram) => {
                let picoseconds =
                    histogram.value_at_quantile((position as f64 - 0.5) / self.count as f64);
                (histogram.median_equivalent(picoseconds) as f64 / PICOSECONDS_PER_US)
                    .clamp(min, max)
            }
        }
    }

    pub fn percentile(&self, percent: Percent) -> f64 {
        self.nth(percent.position(self.count))
    }

    /// The width of the median's 95% interval, in per cent of the median.
    ///
    /// It is distribution-free from six samples on. Fewer are taken only of iterations that are
    /// long, and so sums of many parts, which Student's interval suits.
    pub fn median_precision(&self) -> Option<f64> {
        let count = self.count as f64;
        let width = match STUDENT.get(self.count.checked_sub(FEWEST_FOR_INTERVAL)? as usize) {
            Some(quantile) => {
                let squares: f64 = self
                    .kept
                    .iter()
                    .map(|sample| (sample - self.mean()).powi(2))
                    .sum();
                2.0 * quantile * (squares / (count - 1.0) / count).sqrt()
            }
            None => {
                let low = ((count / 2.0 - 0.98 * count.sqrt()).floor() as u64).max(1);
                self.nth(self.count + 1 - low) - self.nth(low)
            }
        };
        let median = self.percentile(Percent::whole(50));
        (median > 0.0).then(|| 100.0 * width / median)
    }

    /// How many samples were stalls, and their time above the median in per cent of all time.
    ///
    /// A stall lasts five medians and 100 µs longer than one, which leaves out interrupts.
    pub fn stalls(&self) -> (u64, f64) {
        let median = self.percentile(Percent::whole(50));
        let threshold = median + (4.0 * median).max(100.0);
        let buckets = self.histogram.iter().flat_map(|histogram| {
            histogram.iter_recorded().map(|bucket| {
                let picoseconds = histogram.median_equivalent(bucket.value_iterated_to());
                (
                    picoseconds as f64 / PICOSECONDS_PER_US,
                    bucket.count_at_value(),
                )
            })
        });
        let stalls = self
            .kept
            .iter()
            .map(|&sample| (sample, 1))
            .chain(buckets)
            .filter(|&(sample, _)| sample > threshold);
        let (count, excess) = stalls.fold((0, 0.0), |(count, excess), (sample, times)| {
            (count + times, excess + (sample - median) * times as f64)
        });
        (
            count,
            if count == 0 {
                0.0
            } else {
                (100.0 * excess / self.total).min(100.0)
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(samples: &[f64], batch: usize) -> Distribution {
        let mut distribution = Distribution::default();
        for batch in samples.chunks(batch) {
            distribution.batch(batch.len()).copy_from_slice(batch);
            distribution.absorb(batch.len());
        }
        distribution
    }

    #[test]
    fn percentiles_are_ombs_sample_numbers_and_never_fall_off_the_ends() {
        let samples: Vec<f64> = (1..=1000).rev().map(f64::from).collect();
        let distribution = of(&samples, 300);
        for (percent, expected) in [
            (0.0, 1.0),
            (0.05, 1.0),
            (50.0, 500.0),
            (57.0, 570.0),
            (99.9, 999.0),
            (100.0, 1000.0),
        ] {
            assert_eq!(
                distribution.percentile(Percent::new(percent).unwrap()),
                expected
            );
        }
        assert_eq!(distribution.mean(), 500.5);
        // Samples 469 and 532 bound the median of a thousand.
        assert_eq!(distribution.median_precision(), Some(100.0 * 63.0 / 500.0));
        assert_eq!(
            of(&samples[..6], 6).median_precision(),
            Some(100.0 * 5.0 / 997.0)
        );
        let few = of(&[10.0, 10.0, 10.0, 14.0], 4).median_precision();
        assert_eq!(few, Some(100.0 * (2.0 * 3.182) / 10.0));
        assert_eq!(of(&samples[..3], 3).median_precision(), None);
    }

    #[test]
    fn stalls_count_their_time_above_the_median() {
        let mut samples = vec![1.0; 100];
        samples[3] = 90.0;
        samples[7] = 188.0;
        assert_eq!(of(&samples, 100).stalls(), (1, 100.0 * 187.0 / 376.0));
    }

    #[test]
    fn past_the_exact_limit_memory_is_bounded_and_the_error_is_as_stated() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut samples: Vec<f64> = (0..EXACT_SAMPLES + 5000)
            .map(|_| 0.1 / (1.0 - random.f64()))
            .collect();
        let distribution = of(&samples, EXACT_SAMPLES);
        assert!(!distribution.is_exact());
        assert!(distribution.kept.capacity() <= EXACT_SAMPLES);
        samples.sort_unstable_by(f64::total_cmp);
        for percent in
            [0.0, 1.0, 50.0, 99.0, 99.999, 100.0].map(|percent| Percent::new(percent).unwrap())
        {
            let exact = samples[percent.position(samples.len() as u64) as usize - 1];
            assert!(
                (distribution.percentile(percent) / exact - 1.0).abs() <= 0.001,
                "P{percent}"
            );
        }
        let stalls = samples.iter().filter(|sample| **sample > 100.2).count() as u64;
        assert!(distribution.stalls().0.abs_diff(stalls) <= 3);
    }
}
