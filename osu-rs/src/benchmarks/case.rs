//! One row of one table, as a benchmark sees it.

use crate::data::{Datatype, Derived, Init};
use crate::sys::{Buffer, Comm, Message, Type, page_size};

/// The memory that `-c` spends on giving each message in flight a place of its own.
const VALIDATION_BYTES: usize = 8 << 20;

/// One message size of one table, on this rank.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub derived: Option<&'a Derived>,
    pub comm: Comm,
    pub datatype: Datatype,
    /// Basic elements in the table's size.
    pub count: usize,
    /// The table's last size.
    pub largest_bytes: usize,
    /// Messages in flight at once.
    pub window: usize,
    /// Whether each message of a window has memory of its own.
    pub separate_slots: bool,
    /// What the send and receive buffers start with.
    pub contents: [Init; 2],
}

impl Case<'_> {
    /// The table's size.
    pub fn bytes(&self) -> usize {
        self.count * self.datatype.bytes()
    }

    /// The memory that a message spans.
    pub fn span(&self) -> usize {
        self.derived
            .map_or(self.count, |derived| derived.reach(self.count))
            * self.datatype.bytes()
    }

    /// The bytes that a message carries.
    pub fn transmitted(&self) -> usize {
        self.derived
            .map_or(self.count, |derived| derived.carried(self.count))
            * self.datatype.bytes()
    }

    /// A message as MPI is told of it: a count, and the bytes that one element spans.
    pub fn elements(&self) -> (usize, usize) {
        match self.derived {
            Some(_) => (1, self.span()),
            None => (self.count, self.datatype.bytes()),
        }
    }

    /// The type of those elements.
    pub fn element(&self) -> Type {
        match self.derived {
            Some(derived) => Type::derived(derived, self.datatype, self.count),
            None => Type::of(self.datatype),
        }
    }

    /// A message at the start of `buffer`.
    pub fn message(&self, buffer: &Buffer) -> Message {
        Message::new(buffer, 0, self.elements().0, &self.element())
    }

    /// The memory of that many messages in flight.
    pub fn slots_len(&self, slots: usize) -> usize {
        self.slot_stride()
            .saturating_mul(slots - 1)
            .saturating_add(self.span())
    }

    /// Those messages.
    pub fn slots(&self, buffer: &Buffer, slots: usize) -> Vec<Message> {
        let (stride, count, element) = (self.slot_stride(), self.elements().0, self.element());
        (0..slots)
            .map(|slot| Message::new(buffer, slot * stride, count, &element))
            .collect()
    }

    fn slot_stride(&self) -> usize {
        if self.separate_slots {
            self.span().next_multiple_of(page_size())
        } else {
            0
        }
    }

    /// For `-c`: in a shared buffer each message would hide the one before, so each gets a slot,
    /// and large windows to that many `peers` go in parts. Gives a part, and their number.
    pub fn in_checkable_parts(&self, peers: usize) -> (Self, u64) {
        let separate = Self {
            separate_slots: true,
            ..*self
        };
        let fitting = (VALIDATION_BYTES / separate.slot_stride() / peers).clamp(1, self.window);
        let window = if self.separate_slots {
            self.window
        } else {
            fitting
        };
        (
            Self { window, ..separate },
            self.window.div_ceil(window) as u64,
        )
    }
}
