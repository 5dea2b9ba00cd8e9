//! What buffers hold: initial contents, and the data that `-c` sends and expects.

mod bytes;
mod derived;
mod init;
mod sums;

pub use bytes::Stream;
pub use derived::Derived;
pub use init::Init;
pub use sums::Series;

/// The type of a message's elements.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Datatype {
    Char,
    Int,
    Float,
    Double,
}

impl Datatype {
    pub const ALL: [Self; 4] = [Self::Char, Self::Int, Self::Float, Self::Double];

    pub fn name(self) -> &'static str {
        match self {
            Self::Char => "MPI_CHAR",
            Self::Int => "MPI_INT",
            Self::Float => "MPI_FLOAT",
            Self::Double => "MPI_DOUBLE",
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Char => 1,
            Self::Int | Self::Float => 4,
            Self::Double => 8,
        }
    }
}

/// The first wrong byte of a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Mismatch {
    pub offset: usize,
    pub expected: u8,
    pub found: u8,
}

impl std::fmt::Display for Mismatch {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (offset, found, expected) = (self.offset, self.found, self.expected);
        write!(
            out,
            "offset {offset} holds 0x{found:02x} and should hold 0x{expected:02x}"
        )
    }
}

/// Checked in one go: small enough for the first-level cache, and a multiple of every element.
const BLOCK: usize = 4096;

/// Compares `received` with what `generate` writes for each block, given the block's offset.
///
/// Comparing bytes, not numbers, also catches a flipped sign of zero.
fn compare(received: &[u8], generate: impl Fn(usize, &mut [u8])) -> Result<(), Mismatch> {
    let mut expected = [0; BLOCK];
    for (index, found) in received.chunks(BLOCK).enumerate() {
        let expected = &mut expected[..found.len()];
        generate(index * BLOCK, expected);
        if found != expected {
            let at = found
                .iter()
                .zip(&*expected)
                .take_while(|(a, b)| a == b)
                .count();
            return Err(Mismatch {
                offset: index * BLOCK + at,
                expected: expected[at],
                found: found[at],
            });
        }
    }
    Ok(())
}

#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    }
}
