//! The calls that reach into the peer's part of a window.

use mpi::ffi::{self, MPI_Aint};

use super::RemoteWindow;
use crate::sys::optional::call_counted;
use crate::sys::{Message, succeed};

impl RemoteWindow {
    /// The displacement of `message`'s counterpart, `offset` bytes into the peer's part.
    #[inline(always)]
    fn target(&self, message: &Message, offset: usize) -> MPI_Aint {
        assert!(
            offset + message.bytes() <= self.len,
            "access outside the window"
        );
        self.peer_start + offset as MPI_Aint
    }

    #[inline(always)]
    pub fn put(&self, message: &Message, offset: usize) {
        let (at, kind, target) = (
            message.address(),
            message.element.raw,
            self.target(message, offset),
        );
        // SAFETY: both ends hold the message.
        unsafe {
            call_counted!(MPI_Put, message.count, |n| (
                at, n, kind, self.peer, target, n, kind, self.raw
            ))
        }
    }

    #[inline(always)]
    pub fn get(&self, message: &Message, offset: usize) {
        let (at, kind, target) = (
            message.address(),
            message.element.raw,
            self.target(message, offset),
        );
        // SAFETY: both ends hold the message.
        unsafe {
            call_counted!(MPI_Get, message.count, |n| (
                at, n, kind, self.peer, target, n, kind, self.raw
            ))
        }
    }

    #[inline(always)]
    pub fn accumulate(&self, message: &Message) {
        let (at, kind, target) = (
            message.address(),
            message.element.raw,
            self.target(message, 0),
        );
        // SAFETY: both ends hold the message.
        unsafe {
            let sum = ffi::RSMPI_SUM;
            call_counted!(MPI_Accumulate, message.count, |n| (
                at, n, kind, self.peer, target, n, kind, sum, self.raw
            ));
        }
    }

    #[inline(always)]
    pub fn get_accumulate(&self, message: &Message, result: &Message) {
        assert!(result.bytes() >= message.bytes());
        let (at, kind, target) = (
            message.address(),
            message.element.raw,
            self.target(message, 0),
        );
        // SAFETY: both ends and the result hold the message.
        unsafe {
            let (old, sum) = (result.address(), ffi::RSMPI_SUM);
            call_counted!(MPI_Get_accumulate, message.count, |n| (
                at, n, kind, old, n, kind, self.peer, target, n, kind, sum, self.raw
            ));
        }
    }

    #[inline(always)]
    pub fn fetch_and_add(&self, message: &Message, result: &Message) {
        assert!(message.count > 0 && result.bytes() >= message.bytes());
        let (at, kind, target) = (
            message.address(),
            message.element.raw,
            self.target(message, 0),
        );
        // SAFETY: both ends and the result hold an element.
        let code = unsafe {
            ffi::MPI_Fetch_and_op(
                at,
                result.address(),
                kind,
                self.peer,
                target,
                ffi::RSMPI_SUM,
                self.raw,
            )
        };
        succeed("MPI_Fetch_and_op", code);
    }

    #[inline(always)]
    pub fn compare_and_swap(&self, message: &Message, expected: &Message, result: &Message) {
        assert!(message.count > 0 && result.bytes().min(expected.bytes()) >= message.bytes());
        let (at, kind, target) = (
            message.address(),
            message.element.raw,
            self.target(message, 0),
        );
        // SAFETY: both ends, the expected value and the result hold an element.
        let code = unsafe {
            ffi::MPI_Compare_and_swap(
                at,
                expected.address(),
                result.address(),
                kind,
                self.peer,
                target,
                self.raw,
            )
        };
        succeed("MPI_Compare_and_swap", code);
    }
}
