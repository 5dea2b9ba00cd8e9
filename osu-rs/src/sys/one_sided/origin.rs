//! The calls that reach into the peer's part of a window.

use std::rc::Rc;

use mpi::ffi::{self, MPI_Aint};

use super::RemoteWindow;
use crate::sys::optional::call_counted;
use crate::sys::{Message, succeed};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Put,
    Get,
    Accumulate,
    GetAccumulate,
    FetchAndAdd,
    CompareAndSwap,
}

impl Operation {
    /// Whether it brings the window's contents to the origin.
    pub fn fetches(self) -> bool {
        !matches!(self, Self::Put | Self::Accumulate)
    }

    /// The messages that `slots` of it send from and fetch into. A compare-and-swap sends the new
    /// value and the expected one.
    pub fn messages(self, slots: usize) -> [usize; 2] {
        match self {
            _ if slots == 0 => [0, 0],
            Self::Put => [slots, 0],
            Self::Get => [0, slots],
            Self::Accumulate => [1, 0],
            Self::GetAccumulate | Self::FetchAndAdd => [1, 1],
            Self::CompareAndSwap => [2, 1],
        }
    }
}

/// One rank's operations on a window. It holds their memory, which stays closed to Rust except
/// through [`open`](Self::open).
///
/// All is checked when it is made: a small put takes so little time that a check would show.
pub struct Origin {
    window: Rc<RemoteWindow>,
    operation: Operation,
    /// What is sent and what is fetched. Each side's messages lie end to end.
    sides: [Vec<Message>; 2],
}

impl Origin {
    /// `first` gives a side's first message. A rank that issues nothing has no `slots`.
    pub fn new(
        window: Rc<RemoteWindow>,
        operation: Operation,
        slots: usize,
        first: impl Fn(usize) -> Message,
    ) -> Self {
        let sides = [0, 1].map(|side| {
            let count = operation.messages(slots)[side];
            let first = (count > 0).then(|| first(side));
            let all = first.iter().flat_map(|first| {
                (0..count).map(|slot| {
                    let offset = first.offset + slot * first.bytes();
                    Message::new(&first.buffer, offset, first.count as usize, &first.element)
                })
            });
            all.collect::<Vec<_>>()
        });
        let shape = |message: &Message| (message.count, message.element.raw);
        if let Some(model) = sides.iter().flatten().next() {
            let mut messages = sides.iter().flatten();
            assert!(model.count > 0 && messages.all(|other| shape(other) == shape(model)));
            let reach = model.bytes().saturating_mul(slots);
            assert!(reach <= window.len, "access outside the window");
        }
        let origin = Self {
            window,
            operation,
            sides,
        };
        origin
            .firsts()
            .for_each(|first| first.buffer.begin_transfer());
        origin
    }

    fn firsts(&self) -> impl Iterator<Item = &Message> {
        self.sides.iter().filter_map(|side| side.first())
    }

    #[inline(always)]
    pub fn window(&self) -> &RemoteWindow {
        &self.window
    }

    /// Opens the sent and the fetched messages and the window to `work`, after a synchronisation.
    pub fn open<T>(&mut self, work: impl FnOnce(&[Vec<Message>; 2], &RemoteWindow) -> T) -> T {
        assert!(!self.window.has_pending.get(), "operations are under way");
        let held = || self.firsts().chain(self.window.exposed());
        held().for_each(|message| message.buffer.end_transfer());
        let result = work(&self.sides, &self.window);
        held().for_each(|message| message.buffer.begin_transfer());
        result
    }

    /// Issues the operations of one iteration.
    #[inline(always)]
    pub fn issue(&self) {
        let [sent, fetched] = &self.sides;
        let side = if sent.is_empty() { fetched } else { sent };
        let (at, count, kind) = (side[0].address(), side[0].count, side[0].element.raw);
        let (peer, start, raw) = (self.window.peer, self.window.peer_start, self.window.raw);
        let len = side[0].bytes();
        let slots = (0..side.len()).map(|slot| slot * len);
        let slots = slots.map(|offset| (at.wrapping_byte_add(offset), start + offset as MPI_Aint));
        self.window.has_pending.set(true);
        // SAFETY: `new` has checked that the messages and the peer's part hold each slot. The
        // messages stay mapped and closed to Rust until a synchronisation has completed the calls.
        unsafe {
            let sum = ffi::RSMPI_SUM;
            match self.operation {
                Operation::Put => slots.for_each(|(at, target)| {
                    call_counted!(MPI_Put, count, |n| (
                        at, n, kind, peer, target, n, kind, raw
                    ))
                }),
                Operation::Get => slots.for_each(|(at, target)| {
                    call_counted!(MPI_Get, count, |n| (
                        at, n, kind, peer, target, n, kind, raw
                    ))
                }),
                Operation::Accumulate => call_counted!(MPI_Accumulate, count, |n| (
                    at, n, kind, peer, start, n, kind, sum, raw
                )),
                Operation::GetAccumulate => {
                    let old = fetched[0].address();
                    call_counted!(MPI_Get_accumulate, count, |n| (
                        at, n, kind, old, n, kind, peer, start, n, kind, sum, raw
                    ))
                }
                Operation::FetchAndAdd => {
                    let old = fetched[0].address();
                    let code = ffi::MPI_Fetch_and_op(at, old, kind, peer, start, sum, raw);
                    succeed("MPI_Fetch_and_op", code)
                }
                Operation::CompareAndSwap => {
                    let (expected, old) = (sent[1].address(), fetched[0].address());
                    let code = ffi::MPI_Compare_and_swap(at, expected, old, kind, peer, start, raw);
                    succeed("MPI_Compare_and_swap", code)
                }
            }
        }
    }
}

impl Drop for Origin {
    fn drop(&mut self) {
        if self.window.has_pending.get() {
            // Only a synchronisation could end the calls, so their memory must never be freed.
            return std::mem::forget(std::mem::take(&mut self.sides));
        }
        self.firsts().for_each(|first| first.buffer.end_transfer());
    }
}
