//! The shapes of `-D`. Positions count basic elements.

use std::ops::Range;

#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Derived {
    Contiguous,
    /// A block at the start of each whole stride. It is no longer than the stride.
    Vector {
        stride: usize,
        block: usize,
    },
    /// The same blocks at every size. None is empty, and none overlaps another.
    Indexed(Vec<Range<usize>>),
}

impl Derived {
    /// The elements that it carries, of a message of `count`.
    pub fn carried(&self, count: usize) -> usize {
        match self {
            Self::Contiguous => count,
            Self::Vector { stride, block } => count / stride * block,
            Self::Indexed(blocks) => blocks.iter().map(Range::len).sum(),
        }
    }

    /// Where the last of them ends.
    pub fn reach(&self, count: usize) -> usize {
        match self {
            Self::Contiguous => count,
            Self::Vector { stride, block } => (count / stride)
                .checked_sub(1)
                .map_or(0, |last| last * stride + block),
            Self::Indexed(blocks) => blocks.iter().map(|block| block.end).max().unwrap_or(0),
        }
    }
}
