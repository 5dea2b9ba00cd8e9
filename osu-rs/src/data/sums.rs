//! Validation data for reductions: small integers, whose sum is exact in any order.
//!
//! Overflow would be no fault of the library's, yet vector and scalar code disagree about it.

use super::{Datatype, Mismatch, compare};

/// The elements `scale × base(index, round) + bias`: one rank's addends, or their sums.
#[derive(Debug, Clone, Copy)]
pub struct Series {
    datatype: Datatype,
    round: u32,
    scale: u32,
    bias: u32,
}

/// The mask of the base values, and how many ranks can add to them within the type's range:
/// 127 for a char, and 2^24 for a float.
fn limits(datatype: Datatype) -> (u32, u32) {
    match datatype {
        Datatype::Char => (7, 8),
        _ => (255, 4096),
    }
}

impl Series {
    /// What `rank` adds. Where there are too many ranks, they take turns and the rest add zero.
    pub fn addends(datatype: Datatype, rank: u32, ranks: u32, round: u64) -> Self {
        let contributors = ranks.min(limits(datatype).1);
        let turn = ((u64::from(rank) + round * u64::from(contributors)) % u64::from(ranks)) as u32;
        let (scale, bias) = if turn < contributors {
            (1, turn + 1)
        } else {
            (0, 0)
        };
        Self {
            datatype,
            round: round as u32,
            scale,
            bias,
        }
    }

    /// The sum of all ranks' addends.
    pub fn sums(datatype: Datatype, ranks: u32, round: u64) -> Self {
        let scale = ranks.min(limits(datatype).1);
        Self {
            datatype,
            round: round as u32,
            scale,
            bias: scale * (scale + 1) / 2,
        }
    }

    pub fn fill(self, message: &mut [u8]) {
        self.fill_from(0, message);
    }

    /// Checks a message that holds the series from element `first` on.
    pub fn check(self, first: usize, message: &[u8]) -> Result<(), Mismatch> {
        compare(message, |offset, block| {
            self.fill_from(first + offset / self.datatype.bytes(), block)
        })
    }

    fn fill_from(self, first: usize, bytes: &mut [u8]) {
        match self.datatype {
            Datatype::Char => self.write(first, bytes, |value| [value as u8]),
            Datatype::Int => self.write(first, bytes, i32::to_ne_bytes),
            Datatype::Float => self.write(first, bytes, |value| (value as f32).to_ne_bytes()),
            Datatype::Double => self.write(first, bytes, |value| f64::from(value).to_ne_bytes()),
        }
    }

    fn write<const N: usize>(
        self,
        first: usize,
        bytes: &mut [u8],
        encode: impl Fn(i32) -> [u8; N],
    ) {
        const STEP: u32 = 0x9E37_79B9;
        let mask = limits(self.datatype).0;
        let mut position = STEP.wrapping_mul(first as u32);
        for element in bytes.as_chunks_mut::<N>().0 {
            let base = (position >> 24).wrapping_add(self.round) & mask;
            *element = encode((base * self.scale + self.bias) as i32);
            position = position.wrapping_add(STEP);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Adds as MPI would, in the type itself; an integer overflow panics.
    fn add(datatype: Datatype, total: &mut [u8], addend: &[u8]) {
        macro_rules! add_as {
            ($type:ty) => {
                for (a, b) in total.as_chunks_mut().0.iter_mut().zip(addend.as_chunks().0) {
                    *a = (<$type>::from_ne_bytes(*a) + <$type>::from_ne_bytes(*b)).to_ne_bytes();
                }
            };
        }
        match datatype {
            Datatype::Char => add_as!(i8),
            Datatype::Int => add_as!(i32),
            Datatype::Float => add_as!(f32),
            Datatype::Double => add_as!(f64),
        }
    }

    proptest! {
        #![proptest_config(crate::data::seeded())]

        #[test]
        fn sums_are_exact_and_any_wrong_bit_is_found(
            datatype in prop::sample::select(&Datatype::ALL[..]),
            ranks in prop_oneof![2..20u32, 4000..9000u32],
            round in 0..100_000u64,
            at: prop::sample::Index,
            bit in 0..8,
        ) {
            let (mut total, mut addend) = ([0; 64], [0; 64]);
            for rank in 0..ranks {
                Series::addends(datatype, rank, ranks, round).fill(&mut addend);
                add(datatype, &mut total, &addend);
            }
            let sums = Series::sums(datatype, ranks, round);
            prop_assert_eq!(sums.check(0, &total), Ok(()));
            prop_assert_eq!(sums.check(8 / datatype.bytes(), &total[8..]), Ok(()));
            let stale = Series::sums(datatype, ranks, round + 1).check(0, &total);
            prop_assert!(stale.unwrap_err().offset < datatype.bytes());
            let at = at.index(total.len());
            total[at] ^= 1u8 << bit;
            prop_assert_eq!(sums.check(0, &total).unwrap_err().offset, at);
        }
    }
}
