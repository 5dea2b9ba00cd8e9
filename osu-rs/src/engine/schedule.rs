//! How many iterations a size gets.

use std::time::Duration;

use super::distribution::{EXACT_SAMPLES, FEWEST_FOR_INTERVAL};

/// Enough for the median to have an interval worth the name.
const FEWEST_FOR_PRECISION: u64 = 12;

/// When the timed loop of one size ends.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Schedule {
    pub warmup: u64,
    /// The count, or with a `goal` the most.
    pub iterations: u64,
    pub goal: Option<Goal>,
    /// How long a batch may last, for ranks that see no progress within one.
    pub longest_batch: Option<Duration>,
}

/// `--precision` and `--max-time`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Goal {
    pub precision: Option<f64>,
    /// Samples that lie too close together share their luck, so precision counts only after this.
    pub min_time: Duration,
    pub max_time: Duration,
}

impl Schedule {
    /// Whether the batches depend on what rank 0 has measured.
    pub fn adapts(&self) -> bool {
        self.goal.is_some() || self.longest_batch.is_some()
    }

    /// The length of the next batch, or 0. Ranks stop to combine their samples between batches.
    pub fn next_batch(&self, done: u64, elapsed: Duration, precision: Option<f64>) -> u64 {
        let mut left = (self.iterations - done).min(EXACT_SAMPLES as u64);
        if let Some(longest) = self.longest_batch {
            left = left.min(((done as f64 * longest.div_duration_f64(elapsed)) as u64).max(1));
        }
        let Some(goal) = self.goal else { return left };
        if done < FEWEST_FOR_INTERVAL {
            return left.min(FEWEST_FOR_INTERVAL - done);
        }
        let is_precise = goal
            .precision
            .zip(precision)
            .is_some_and(|(asked, reached)| reached <= asked);
        if is_precise && done >= FEWEST_FOR_PRECISION && elapsed >= goal.min_time {
            return 0;
        }
        // Doubling keeps the stops few; the pace so far keeps the last batch within the time.
        let until = |time: Duration| {
            (done as f64 * time.saturating_sub(elapsed).div_duration_f64(elapsed)) as u64
        };
        left.min(done.max(until(goal.min_time.mul_f64(1.2))))
            .min(until(goal.max_time))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_fixed_count_runs_in_as_few_batches_as_memory_allows() {
        let schedule = Schedule {
            warmup: 0,
            iterations: 1_000_007,
            goal: None,
            longest_batch: None,
        };
        let batches =
            [0, 1_000_000, 1_000_007].map(|done| schedule.next_batch(done, SECOND, Some(0.0)));
        assert_eq!(batches, [1_000_000, 7, 0]);
    }

    #[test]
    fn a_goal_ends_at_its_precision_or_its_time() {
        let goal = Some(Goal {
            precision: Some(1.0),
            min_time: Duration::ZERO,
            max_time: 10 * SECOND,
        });
        let schedule = Schedule {
            warmup: 0,
            iterations: u64::MAX,
            goal,
            longest_batch: None,
        };
        assert_eq!(schedule.next_batch(8, SECOND, Some(0.5)), 8);
        assert_eq!(schedule.next_batch(64, SECOND, Some(1.1)), 64);
        assert_eq!(schedule.next_batch(64, SECOND, Some(1.0)), 0);
        assert_eq!(schedule.next_batch(64, 8 * SECOND, Some(1.1)), 16);
        assert_eq!(schedule.next_batch(64, 11 * SECOND, Some(1.1)), 0);
    }
}
