//! The three arguments that describe data to MPI: address, count and datatype.

use std::ffi::{c_int, c_void};

use super::{Buffer, Type};

/// The most elements that a call without `_c` can take.
pub const MAX_COUNT: usize = c_int::MAX as usize;

/// Elements within a buffer, which it keeps alive.
#[derive(Clone)]
pub struct Message {
    pub(super) buffer: Buffer,
    pub(super) offset: usize,
    pub(super) count: i64,
    pub(super) element: Type,
}

impl Message {
    /// `count` elements, starting `offset` bytes into the buffer.
    pub fn new(buffer: &Buffer, offset: usize, count: usize, element: &Type) -> Self {
        let end = count
            .checked_mul(element.extent)
            .and_then(|bytes| bytes.checked_add(offset));
        assert!(
            end.is_some_and(|end| end <= buffer.len()),
            "message outside its buffer"
        );
        let count = count.try_into().expect("sizes are far below 2^63");
        Self {
            buffer: buffer.clone(),
            offset,
            count,
            element: element.clone(),
        }
    }

    pub fn bytes(&self) -> usize {
        self.count as usize * self.element.extent
    }

    /// Hands out the message's memory.
    pub fn with_bytes<T>(&self, work: impl FnOnce(&mut [u8]) -> T) -> T {
        self.buffer
            .with_bytes(self.offset..self.offset + self.bytes(), work)
    }

    /// Valid for `count` elements while `self` lives.
    #[inline(always)]
    pub(super) fn address(&self) -> *mut c_void {
        self.buffer.start().wrapping_add(self.offset).cast()
    }
}
