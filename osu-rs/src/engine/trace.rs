//! For `-G`: a size's samples in the order of their iterations, in bounded memory.

/// Neighbours merge when there are this many.
const MOST_BUCKETS: usize = 2048;

/// The shortest and longest of consecutive samples, so that no stall is averaged away.
#[derive(Debug, Clone, Default)]
pub struct Trace {
    buckets: Vec<[f64; 2]>,
    /// A bucket holds 2 to the power of this many samples.
    merges: u32,
    count: u64,
}

fn union(one: [f64; 2], other: [f64; 2]) -> [f64; 2] {
    [one[0].min(other[0]), one[1].max(other[1])]
}

impl Trace {
    pub(super) fn extend(&mut self, samples: &[f64]) {
        for &sample in samples {
            if self.count >> self.merges == MOST_BUCKETS as u64 {
                self.buckets = self
                    .buckets
                    .chunks(2)
                    .map(|pair| union(pair[0], pair[1]))
                    .collect();
                self.merges += 1;
            }
            match self.buckets.get_mut((self.count >> self.merges) as usize) {
                Some(bucket) => *bucket = union(*bucket, [sample; 2]),
                None => self.buckets.push([sample; 2]),
            }
            self.count += 1;
        }
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// The shortest and longest sample in each of `width` columns.
    pub fn columns(&self, width: usize) -> Vec<[f64; 2]> {
        let len = self.buckets.len();
        let column = |index: usize| {
            let first = index * len / width;
            let end = ((index + 1) * len / width).max(first + 1);
            self.buckets.get(first..end)?.iter().copied().reduce(union)
        };
        (0..width).filter_map(column).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_stall_in_many_samples_keeps_its_place_and_height() {
        let mut samples = vec![1.0; 100_000];
        samples[75_000] = 500.0;
        let mut trace = Trace::default();
        samples.chunks(999).for_each(|batch| trace.extend(batch));
        assert!(trace.buckets.len() <= MOST_BUCKETS);
        let mut expected = [[1.0, 1.0]; 10];
        expected[7] = [1.0, 500.0];
        assert_eq!(trace.columns(10), expected);
    }
}
