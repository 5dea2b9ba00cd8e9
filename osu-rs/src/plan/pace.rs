//! How long each size runs: by OMB's counts, to a precision, or at the pace of a suite or a soak.

use std::time::Duration;

use super::Plan;
use crate::benchmarks::Spec;
use crate::engine::{Goal, Schedule};
use crate::options::Pace;

const DEFAULT_MAX_TIME: Duration = Duration::from_secs(5);
/// With `--samples`, the most for one size over all ranks: a line of about 200 MB.
const MOST_RAW_SAMPLES: u64 = 10_000_000;

pub const SUITE_PRECISION: f64 = 5.0;
pub const SUITE_MAX_TIME: Duration = Duration::from_millis(20);
const SUITE_MIN_TIME: Duration = Duration::from_millis(1);
/// A warm-up that has moved this much has touched and registered all of its memory.
const SUITE_WARMUP_BYTES: usize = 16 << 20;

/// A soak run aims at this many rounds, within the bounds on a row's time.
const SOAK_ROUNDS: u32 = 100;
const SOAK_ROW_TIME: [Duration; 2] = [Duration::from_millis(10), Duration::from_secs(1)];
/// However long it lasts, it writes about this many rows at most.
const SOAK_ROWS: u32 = 20_000;
/// Ranks look for a signal between batches, and a launcher's SIGKILL can follow it in a second.
const SOAK_BATCH: Duration = Duration::from_millis(50);

/// The iterations before a size's timed ones.
pub fn warmup(spec: &Spec, pace: &Pace, size: usize, window: usize) -> u64 {
    let (_, mut warmup) = spec.class.counts(size);
    if pace.in_suite {
        warmup = (SUITE_WARMUP_BYTES / size.saturating_mul(window).max(1)).clamp(1, warmup as usize)
            as u32;
    }
    pace.warmup.unwrap_or(warmup).into()
}

impl Plan<'_> {
    pub fn schedule(&self, size: usize, window: usize) -> Schedule {
        let pace = &self.options.pace;
        let (iterations, _) = self.spec.class.counts(size);
        let goal = self.goal();
        let default = match goal {
            None => iterations.into(),
            Some(_) if self.options.sampling.keeps_samples => self.most_raw_samples(),
            Some(_) => u64::MAX,
        };
        Schedule {
            warmup: warmup(&self.spec, pace, size, window),
            iterations: pace.iterations.map_or(default, u64::from),
            goal,
            longest_batch: pace.duration.map(|_| SOAK_BATCH),
        }
    }

    fn goal(&self) -> Option<Goal> {
        let pace = &self.options.pace;
        // What a soak run gives each row, which bounds the size of its record.
        let share = pace
            .duration
            .map_or(Duration::ZERO, |duration| duration / SOAK_ROWS);
        let min_time = if pace.in_suite {
            share.max(SUITE_MIN_TIME)
        } else {
            share
        };
        let (precision, max_time) = match (pace.precision, pace.max_time) {
            (Some(precision), time) => {
                (Some(precision), time.unwrap_or(DEFAULT_MAX_TIME.max(share)))
            }
            (None, None) if pace.iterations.is_some() => return None,
            (None, time) if pace.in_suite => (
                Some(SUITE_PRECISION),
                time.unwrap_or(SUITE_MAX_TIME.max(share)),
            ),
            (None, Some(time)) => (None, time),
            (None, None) => {
                let rows: usize = self.sweeps.iter().map(|sweep| sweep.sizes.len()).sum();
                let time = pace.duration? / SOAK_ROUNDS / rows.max(1) as u32;
                (
                    None,
                    time.clamp(SOAK_ROW_TIME[0], SOAK_ROW_TIME[1]).max(share),
                )
            }
        };
        Some(Goal {
            precision,
            min_time,
            max_time,
        })
    }

    pub(super) fn most_raw_samples(&self) -> u64 {
        MOST_RAW_SAMPLES / u64::from(self.site.comm.size())
    }
}
