//! Combines the ranks' times of each iteration, on their way up the tree.

use mpi::traits::Communicator;

use super::Control;

/// Samples go this many at a time, which bounds the memory for them on every rank.
const AT_ONCE: usize = 4096;

impl Control {
    /// Replaces rank 0's `len` samples with their means over the ranks that `contribute`.
    ///
    /// A rank other than 0 that does not contribute needs no samples.
    pub fn average_on_root(&self, len: usize, samples: &mut [f64], contribute: bool) {
        for start in (0..len).step_by(AT_ONCE) {
            let end = len.min(start + AT_ONCE);
            let own = |index| [if contribute { samples[index] } else { 0.0 }];
            let mut sums = Vec::from_iter((start..end).map(own));
            sums.push([contribute.into()]);
            self.fold(&mut sums, |[sum], [more]| [sum + more]);
            if let ([sums @ .., [contributors]], true) = (&sums[..], self.is_root) {
                for (sample, [sum]) in samples[start..].iter_mut().zip(sums) {
                    *sample = sum / contributors;
                }
            }
        }
    }

    /// The same where all ranks have samples. On rank 0, `slowest` hears of each iteration's
    /// longest time, and of the lowest rank that took it.
    pub fn average_and_find_slowest(&self, samples: &mut [f64], mut slowest: impl FnMut(f64, u32)) {
        let (rank, ranks) = (f64::from(self.comm.rank()), f64::from(self.comm.size()));
        for samples in samples.chunks_mut(AT_ONCE) {
            let mut all = Vec::from_iter(samples.iter().map(|&own| [own, own, rank]));
            self.fold(
                &mut all,
                |[sum, longest, last], [more, other, others]| match other > longest {
                    true => [sum + more, other, others],
                    false => [sum + more, longest, last],
                },
            );
            if self.is_root {
                for (sample, [sum, longest, last]) in samples.iter_mut().zip(all) {
                    *sample = sum / ranks;
                    slowest(longest, last as u32);
                }
            }
        }
    }
}
