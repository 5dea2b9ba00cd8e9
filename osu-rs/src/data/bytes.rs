//! Validation data for operations that copy bytes.

use super::{Mismatch, compare};

/// An odd step with well-mixed bits, so that no two words of a message are alike.
const STEP: u64 = 0x9E37_79B9_7F4A_7C15;

/// The bytes of one message. Every one of them differs from the round before.
#[derive(Debug, Clone, Copy)]
pub struct Stream {
    key: u64,
}

impl Stream {
    /// `part` tells apart a sender's messages within a round: window slots, or destinations.
    pub fn new(sender: u32, part: usize, round: u64) -> Self {
        let origin = (u64::from(sender) << 32 | part as u64)
            .wrapping_add(1)
            .wrapping_mul(STEP);
        Self {
            key: (origin ^ origin >> 32) ^ u64::from_ne_bytes([round as u8; 8]),
        }
    }

    pub fn fill(self, message: &mut [u8]) {
        self.fill_from(0, message);
    }

    pub fn check(self, message: &[u8]) -> Result<(), Mismatch> {
        compare(message, |offset, block| self.fill_from(offset, block))
    }

    /// `offset` is a multiple of 8. An add and an xor per word, which the compiler vectorises.
    fn fill_from(self, offset: usize, bytes: &mut [u8]) {
        let mut word = STEP.wrapping_mul(offset as u64 / 8);
        let (words, tail) = bytes.as_chunks_mut::<8>();
        for slot in words {
            *slot = (word ^ self.key).to_le_bytes();
            word = word.wrapping_add(STEP);
        }
        tail.copy_from_slice(&(word ^ self.key).to_le_bytes()[..tail.len()]);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn message(stream: Stream, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        stream.fill(&mut bytes);
        bytes
    }

    proptest! {
        #![proptest_config(crate::data::seeded())]

        #[test]
        fn any_wrong_bit_is_found(len in 1..10_000usize, at: prop::sample::Index, bit in 0..8, round: u64) {
            let stream = Stream::new(1, 0, round);
            let mut bytes = message(stream, len);
            prop_assert_eq!(stream.check(&bytes), Ok(()));
            let at = at.index(len);
            bytes[at] ^= 1u8 << bit;
            prop_assert_eq!(stream.check(&bytes).unwrap_err().offset, at);
        }

        #[test]
        fn every_byte_changes_each_round(len in 1..1000usize, round: u32) {
            let [old, new] = [0, 1].map(|next| message(Stream::new(0, 0, u64::from(round) + next), len));
            prop_assert!(old.iter().zip(&new).all(|(a, b)| a != b));
        }
    }

    #[test]
    fn misdelivered_and_shifted_data_fail() {
        let bytes = message(Stream::new(0, 0, 5), 8192);
        assert!(Stream::new(1, 0, 5).check(&bytes[..1]).is_err());
        assert!(Stream::new(0, 1, 5).check(&bytes[..1]).is_err());
        assert!(Stream::new(0, 0, 5).check(&bytes[4096..]).is_err());
    }
}
