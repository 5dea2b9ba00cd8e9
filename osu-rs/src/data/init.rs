//! What a buffer holds when a measurement starts: OMB's `set_buffer`, as a choice.

use super::{Datatype, Series};

/// A buffer's initial contents.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Init {
    /// Pages that nothing has written since they were mapped.
    Untouched,
    /// Every byte the same.
    Byte(u8),
    /// Small whole numbers that vary with position.
    Pattern,
    /// Seeded random elements.
    Random,
}

impl Init {
    pub const ZERO: Self = Self::Byte(0);
    /// Bytes of 1, as in OMB.
    pub const ONES: Self = Self::Byte(1);
    /// The modes that users can choose.
    pub const CHOICES: [Self; 5] = [
        Self::Untouched,
        Self::ZERO,
        Self::ONES,
        Self::Pattern,
        Self::Random,
    ];

    pub fn name(self) -> String {
        match self {
            Self::Untouched => "untouched".into(),
            Self::ZERO => "zero".into(),
            Self::ONES => "ones".into(),
            Self::Byte(byte) => format!("0x{byte:02x}"),
            Self::Pattern => "pattern".into(),
            Self::Random => "random".into(),
        }
    }

    /// Floating-point elements are never subnormal or NaN, which would slow a sum down.
    pub fn apply(self, bytes: &mut [u8], datatype: Datatype, seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        match (self, datatype) {
            (Self::Untouched, _) => {}
            (Self::Byte(byte), _) => bytes.fill(byte),
            (Self::Pattern, _) => Series::addends(datatype, 0, 1, 0).fill(bytes),
            (Self::Random, Datatype::Char | Datatype::Int) => random.fill(bytes),
            (Self::Random, Datatype::Float) => bytes
                .as_chunks_mut()
                .0
                .fill_with(|| (1.0 + random.f32()).to_ne_bytes()),
            (Self::Random, Datatype::Double) => bytes
                .as_chunks_mut()
                .0
                .fill_with(|| (1.0 + random.f64()).to_ne_bytes()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn varied_floats_are_normal_numbers() {
        for init in [Init::Pattern, Init::Random] {
            let mut bytes = [0; 4096];
            init.apply(&mut bytes, Datatype::Float, 1);
            let floats: Vec<_> = bytes
                .as_chunks()
                .0
                .iter()
                .map(|b| f32::from_ne_bytes(*b))
                .collect();
            assert!(floats.iter().all(|float| float.is_normal()));
            assert!(floats.iter().any(|float| *float != floats[0]));
        }
    }
}
