//! What the analysis can ask of the job that made the map.

use super::Link;

/// A link that was measured while all other ranks were idle.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Reading {
    pub link: Link,
    /// The size of its messages, if it was too slow for those of its class.
    pub short_bytes: Option<u32>,
}

impl Reading {
    pub fn new(link: Link, short_bytes: Option<u32>) -> Self {
        Self { link, short_bytes }
    }
}

/// A sending rank and a receiving one.
pub type Flow = [u32; 2];

/// The measurements give `None` once time is up.
pub trait Bench {
    /// Whether the map's link with this index stayed below the message size of its class.
    fn was_short(&self, _index: usize) -> bool {
        false
    }

    /// The lower rank comes first.
    fn alone(&mut self, ends: [u32; 2]) -> Option<Reading>;

    /// Each flow's MB/s while all of them stream for so many times a pair's time. No rank is in two.
    fn together(&mut self, flows: &[Flow], pair_times: u32) -> Option<Vec<f32>>;
}

/// The upper one of two middle values.
pub(super) fn median(values: &[f32]) -> f32 {
    let mut values = values.to_vec();
    values.sort_unstable_by(f32::total_cmp);
    values[values.len() / 2]
}
