//! Each iteration's slowest rank. A collective is over only when that one has finished.

use osu_model::metric;
use osu_model::record::Row;

use super::distribution::Distribution;
use crate::options::Percent;
use crate::ranks::Control;

/// It is filled on rank 0 only.
#[derive(Default)]
pub struct Slowest {
    times: Distribution,
    /// By rank, how often it was the slowest.
    counts: Vec<u64>,
}

impl Slowest {
    /// Takes in a batch, and replaces rank 0's `samples` with their means over the ranks. All ranks
    /// call this together.
    pub fn add(&mut self, control: &Control, samples: &mut [f64]) {
        let len = if control.is_root() { samples.len() } else { 0 };
        let mut times = self.times.batch(len).iter_mut();
        control.average_and_find_slowest(samples, |time, rank| {
            *times.next().expect("there is room for the batch") = time;
            let rank = rank as usize;
            self.counts.resize(self.counts.len().max(rank + 1), 0);
            self.counts[rank] += 1;
        });
        self.times.absorb(len);
    }

    pub fn describe(&self, row: &mut Row) {
        let by_rank = self.counts.iter().enumerate().rev();
        let (rank, count) = by_rank.max_by_key(|own| own.1).expect("a batch was added");
        let percentile = |percent| self.times.percentile(Percent::whole(percent));
        let share = 100.0 * *count as f64 / self.times.count() as f64;
        let figures = [
            (metric::SLOWEST_MEAN, self.times.mean()),
            (metric::SLOWEST_P50, percentile(50)),
            (metric::SLOWEST_P99, percentile(99)),
            (metric::LAST_RANK, rank as f64),
            (metric::LAST_RANK_SHARE, share),
        ];
        (row.metrics).extend(figures.map(|(name, value)| (name.to_owned(), value)));
    }
}
