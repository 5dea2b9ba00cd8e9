//! `--cold-cache`: each iteration's buffers lie somewhere that the cache has forgotten.

use super::Buffers;
use crate::sys::{Buffer, page_size};

/// Two cache lines, since CPUs fetch them in pairs.
const LANE_ALIGNMENT: usize = 128;

/// The bytes that a pool needs so that a buffer of `len` returns to a place only after `span`.
pub fn pool_len(len: usize, span: usize) -> usize {
    let stride = stride(len);
    span.div_ceil(stride).max(2) * stride
}

/// Whole pages, which prefetchers do not cross.
fn stride(len: usize) -> usize {
    len.max(1).next_multiple_of(page_size())
}

/// Slides both buffers through their pools.
pub struct Rotation([Cursor; 2]);

impl Rotation {
    pub fn new(buffers: &Buffers) -> Self {
        Self([&buffers.send, &buffers.receive].map(Cursor::new))
    }

    /// The iterations that take the buffers once through their pools. One of at most a page
    /// beside a larger one, such as a bandwidth test's reply, does not count: it is too small to
    /// be registered, and its lap would take thousands of the other's.
    pub fn lap(&self) -> u64 {
        let used = self.0.iter().filter(|cursor| cursor.buffer.len() > 0);
        let laps = used.map(|cursor| {
            let lap = cursor.buffer.room() / cursor.stride + 1;
            (cursor.stride > page_size(), lap as u64)
        });
        laps.max().map_or(0, |(_, lap)| lap)
    }

    #[inline]
    pub fn advance(&mut self) {
        self.0.iter_mut().for_each(Cursor::advance);
    }
}

struct Cursor {
    buffer: Buffer,
    stride: usize,
    offset: usize,
    /// Where in its page a small buffer lies. Each lap takes another, so that it uses the
    /// whole pool and not one line of each page.
    lane: usize,
}

impl Cursor {
    fn new(buffer: &Buffer) -> Self {
        Self {
            buffer: buffer.clone(),
            stride: stride(buffer.len()),
            offset: 0,
            lane: 0,
        }
    }

    #[inline]
    fn advance(&mut self) {
        self.offset += self.stride;
        if self.offset > self.buffer.room() {
            self.lane += self.buffer.len().next_multiple_of(LANE_ALIGNMENT);
            if self.lane + self.buffer.len() > self.stride {
                self.lane = 0;
            }
            self.offset = self.lane;
        }
        self.buffer.slide_to(self.offset);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::{Mapping, Pages};

    #[test]
    fn no_byte_is_used_twice_before_the_pool_is_spent() {
        let span = 16 * page_size();
        for len in [8, 1000, page_size(), 3 * page_size() + 1, 2 * span] {
            let pool = pool_len(len, span);
            let buffer = Buffer::new(&Mapping::new(pool, Pages::Default).unwrap(), len);
            let mut cursor = Cursor::new(&buffer);
            let mut used = 0;
            while buffer.with_bytes(0..len, |bytes| bytes.iter().all(|byte| *byte == 0)) {
                buffer.with_bytes(0..len, |bytes| bytes.fill(1));
                used += len.next_multiple_of(LANE_ALIGNMENT);
                cursor.advance();
            }
            assert!(
                used > span * 3 / 4 && used >= 2 * len,
                "{len}: {used} of {pool}"
            );
        }
    }
}
