//! The values of `-z`.

use std::fmt;

/// A percentile, in millionths of a per cent so that sample numbers are exact.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Percent(u32);

impl Percent {
    pub const fn whole(percent: u32) -> Self {
        Self(percent * 1_000_000)
    }

    pub fn new(percent: f64) -> Option<Self> {
        let millionths = (percent * 1e6).round();
        ((0.0..=100.0).contains(&percent) && millionths / 1e6 == percent)
            .then_some(Self(millionths as u32))
    }

    /// Which of `count` ascending samples it is, from 1. Rounds down, as OMB does.
    pub fn position(self, count: u64) -> u64 {
        ((u128::from(count) * u128::from(self.0) / 100_000_000) as u64).max(1)
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f64::from(self.0) / 1e6).fmt(out)
    }
}
