//! The calls that reach into the peer's part of a window.

use std::ffi::c_void;

use mpi::ffi::{self, MPI_Aint};

use super::RemoteWindow;
use crate::sys::optional::call_counted;
use crate::sys::{Message, succeed};

impl RemoteWindow {
    /// The displacement of `message`'s counterpart, at the start of the peer's part.
    #[inline(always)]
    fn target(&self, message: &Message) -> MPI_Aint {
        assert!(message.bytes() <= self.len, "access outside the window");
        self.peer_start
    }

    /// The addresses and displacements of `count` messages that lie end to end from `first`.
    ///
    /// They are checked all at once: a small put takes so little time that a check would show.
    #[inline(always)]
    fn slots(
        &self,
        first: &Message,
        count: usize,
    ) -> impl Iterator<Item = (*mut c_void, MPI_Aint)> {
        let (len, room) = (
            first.bytes(),
            self.len.min(first.buffer.len() - first.offset),
        );
        assert!(
            len.saturating_mul(count) <= room,
            "access outside the buffer or window"
        );
        let (start, target) = (first.address(), self.peer_start);
        (0..count).map(move |slot| {
            (
                start.wrapping_byte_add(slot * len),
                target + (slot * len) as MPI_Aint,
            )
        })
    }

    #[inline(always)]
    pub fn put(&self, first: &Message, slots: usize) {
        let (count, kind, peer, raw) = (first.count, first.element.raw, self.peer, self.raw);
        for (at, target) in self.slots(first, slots) {
            // SAFETY: both ends hold the slot.
            unsafe {
                call_counted!(MPI_Put, count, |n| (
                    at, n, kind, peer, target, n, kind, raw
                ))
            }
        }
    }

    #[inline(always)]
    pub fn get(&self, first: &Message, slots: usize) {
        let (count, kind, peer, raw) = (first.count, first.element.raw, self.peer, self.raw);
        for (at, target) in self.slots(first, slots) {
            // SAFETY: both ends hold the slot.
            unsafe {
                call_counted!(MPI_Get, count, |n| (
                    at, n, kind, peer, target, n, kind, raw
                ))
            }
        }
    }

    #[inline(always)]
    pub fn accumulate(&self, message: &Message) {
        let (at, kind, target) = (message.address(), message.element.raw, self.target(message));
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
        let (at, kind, target) = (message.address(), message.element.raw, self.target(message));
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
        let (at, kind, target) = (message.address(), message.element.raw, self.target(message));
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
        let (at, kind, target) = (message.address(), message.element.raw, self.target(message));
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
