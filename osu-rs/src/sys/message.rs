//! The three arguments that describe data to MPI: address, count and datatype.

use std::ffi::{c_int, c_void};

use mpi::ffi::{self, MPI_Datatype};

use super::Buffer;
use crate::data::Datatype;

unsafe extern "C" {
    static OSU_CHAR: MPI_Datatype;
    static OSU_SIGNED_CHAR: MPI_Datatype;
    static OSU_INT: MPI_Datatype;
}

/// The most elements that one message can hold.
pub const MAX_COUNT: usize = c_int::MAX as usize;

/// An MPI datatype.
#[derive(Clone)]
pub struct Type {
    pub(super) raw: MPI_Datatype,
    /// The bytes that one element spans.
    extent: usize,
}

impl Type {
    pub fn of(datatype: Datatype) -> Self {
        // SAFETY: constants, set before `main`.
        let raw = unsafe {
            match datatype {
                Datatype::Char => OSU_CHAR,
                Datatype::Int => OSU_INT,
                Datatype::Float => ffi::RSMPI_FLOAT,
                Datatype::Double => ffi::RSMPI_DOUBLE,
            }
        };
        Self {
            raw,
            extent: datatype.bytes(),
        }
    }

    /// The type to reduce. `MPI_SUM` is defined on `MPI_SIGNED_CHAR`, but not on `MPI_CHAR`.
    pub fn summable(datatype: Datatype) -> Self {
        match datatype {
            Datatype::Char => Self {
                // SAFETY: a constant, set before `main`.
                raw: unsafe { OSU_SIGNED_CHAR },
                extent: 1,
            },
            other => Self::of(other),
        }
    }
}

/// Elements within a buffer, which it keeps alive.
#[derive(Clone)]
pub struct Message {
    pub(super) buffer: Buffer,
    offset: usize,
    pub(super) count: c_int,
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
        let count = count.try_into().expect("the plan limits counts");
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
    pub fn with_bytes<T>(&self, work: impl FnOnce(&mut [u8]) -> T + Send) -> T {
        self.buffer
            .with_bytes(self.offset..self.offset + self.bytes(), work)
    }

    /// Valid for `count` elements while `self` lives.
    #[inline(always)]
    pub(super) fn address(&self) -> *mut c_void {
        self.buffer.start().wrapping_add(self.offset).cast()
    }
}
