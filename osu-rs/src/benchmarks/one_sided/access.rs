//! One rank's window and operations, and the data that `-c` moves through them.

use std::rc::Rc;

use crate::benchmarks::Case;
use crate::data::{Datatype, Mismatch, Series, Stream};
use crate::engine::{Buffers, Layout};
use crate::sys::{Exposure, Message, Operation, Origin, RemoteWindow, Type, WindowKind, page_size};

/// What this rank does, and so what its buffers hold.
#[derive(Clone, Copy)]
pub struct Arrangement {
    pub operation: Operation,
    pub window_kind: WindowKind,
    pub is_origin: bool,
    pub is_target: bool,
}

impl Arrangement {
    fn slots(&self, case: &Case) -> usize {
        case.window * usize::from(self.is_origin)
    }

    /// The messages that the origin sends from and fetches into.
    fn messages(&self, case: &Case) -> [usize; 2] {
        self.operation.messages(self.slots(case))
    }

    /// The window lies after the origin's data: in the send buffer if it is only read.
    fn window_side(&self) -> usize {
        usize::from(self.operation != Operation::Get)
    }

    fn window_offset(&self, case: &Case) -> usize {
        (self.messages(case)[self.window_side()] * case.bytes()).next_multiple_of(page_size())
    }

    pub fn layout(&self, case: &Case) -> Layout {
        let mut lens = self.messages(case).map(|count| count * case.bytes());
        if self.window_kind != WindowKind::Allocate {
            lens[self.window_side()] = self.window_offset(case) + case.window * case.bytes();
        }
        Layout {
            send: lens[0],
            receive: lens[1],
        }
    }
}

pub struct Access {
    pub origin: Origin,
    pub arrangement: Arrangement,
    rank: u32,
    datatype: Datatype,
    /// The bytes of one operation.
    len: usize,
}

impl Access {
    /// A window that is `kept` from another size may be longer than needed, so it is not for `-c`.
    pub fn new(
        arrangement: Arrangement,
        case: &Case,
        buffers: &Buffers,
        kept: Option<Rc<RemoteWindow>>,
    ) -> Self {
        let Arrangement {
            operation,
            window_kind,
            ..
        } = arrangement;
        let element = match operation {
            Operation::Put | Operation::Get => Type::of(case.datatype),
            Operation::CompareAndSwap => Type::comparable(case.datatype),
            _ => Type::summable(case.datatype),
        };
        let (sides, len, side) = (
            [&buffers.send, &buffers.receive],
            case.bytes(),
            arrangement.window_side(),
        );
        let own = || {
            Message::new(
                sides[side],
                arrangement.window_offset(case),
                case.window * case.count,
                &element,
            )
        };
        let used = case.window * len;
        let window = kept.unwrap_or_else(|| {
            let exposure = match window_kind {
                WindowKind::Create => Exposure::Create(own()),
                WindowKind::Dynamic => Exposure::Dynamic(own()),
                WindowKind::Allocate => Exposure::Allocate(used),
            };
            Rc::new(RemoteWindow::new(case.comm, exposure))
        });
        let (rank, datatype, init) = (case.comm.rank(), case.datatype, case.contents[side]);
        if window_kind == WindowKind::Allocate && arrangement.is_target {
            window.with_bytes(|bytes| init.apply(&mut bytes[..used], datatype, rank.into()));
        }
        // No operation may reach a window that is still being filled.
        case.comm.barrier();
        let first = |side: usize| Message::new(sides[side], 0, case.count, &element);
        Self {
            origin: Origin::new(window, operation, arrangement.slots(case), first),
            arrangement,
            rank,
            datatype,
            len,
        }
    }

    /// What a slot holds in a round, for operations that `origin` issues.
    fn data(&self, origin: u32, round: u64) -> Data {
        Data {
            operation: self.arrangement.operation,
            datatype: self.datatype,
            origin,
            round,
        }
    }

    /// No epoch of the peer's may be open.
    pub fn fill(&mut self, round: u64) {
        let (own, peers, len) = (
            self.data(self.rank, round),
            self.data(1 - self.rank, round),
            self.len,
        );
        self.origin.open(|[sent, _], window| {
            for (slot, message) in sent.iter().enumerate() {
                message.with_bytes(|bytes| own.sent(slot).fill(bytes));
            }
            window.with_bytes(|bytes| {
                let slots = bytes.chunks_mut(len).enumerate();
                slots.for_each(|(slot, bytes)| peers.before(slot).fill(bytes));
            });
        });
    }

    /// Likewise.
    pub fn check(&mut self, round: u64) -> Result<(), Mismatch> {
        let (own, peers, len) = (
            self.data(self.rank, round),
            self.data(1 - self.rank, round),
            self.len,
        );
        self.origin.open(|[_, fetched], window| {
            for (slot, message) in fetched.iter().enumerate() {
                message.with_bytes(|bytes| own.before(slot).check(bytes))?;
            }
            if !self.arrangement.is_target {
                return Ok(());
            }
            window.with_bytes(|bytes| {
                let mut slots = bytes.chunks(len).enumerate();
                slots.try_for_each(|(slot, bytes)| peers.after(slot).check(bytes))
            })
        })
    }
}

#[derive(Clone, Copy)]
struct Data {
    operation: Operation,
    datatype: Datatype,
    origin: u32,
    round: u64,
}

impl Data {
    fn adds(self) -> bool {
        matches!(
            self.operation,
            Operation::Accumulate | Operation::GetAccumulate | Operation::FetchAndAdd
        )
    }

    /// Every other compare-and-swap expects the wrong value, and must then change nothing.
    fn misses(self) -> bool {
        self.operation == Operation::CompareAndSwap && self.round % 2 == 1
    }

    /// Streams whose `shift`s differ have no byte in common.
    fn stream(self, slot: usize, shift: u64) -> Contents {
        Contents::Bytes(Stream::new(self.origin, slot, self.round + 64 * shift))
    }

    fn sent(self, slot: usize) -> Contents {
        match (self.operation, slot) {
            _ if self.adds() => Contents::Numbers(Series::addends(self.datatype, 0, 2, self.round)),
            (Operation::CompareAndSwap, 1) => self.stream(0, 1 + u64::from(self.misses())),
            _ => self.stream(slot, 0),
        }
    }

    /// The target's slot before the operation.
    fn before(self, slot: usize) -> Contents {
        match self.adds() {
            true => Contents::Numbers(Series::addends(self.datatype, 1, 2, self.round)),
            false => self.stream(slot, 1),
        }
    }

    fn after(self, slot: usize) -> Contents {
        match self.operation {
            _ if self.adds() => Contents::Numbers(Series::sums(self.datatype, 2, self.round)),
            _ if self.misses() => self.before(slot),
            Operation::Get => self.before(slot),
            _ => self.sent(slot),
        }
    }
}

enum Contents {
    Bytes(Stream),
    Numbers(Series),
}

impl Contents {
    fn fill(self, bytes: &mut [u8]) {
        match self {
            Self::Bytes(stream) => stream.fill(bytes),
            Self::Numbers(series) => series.fill(bytes),
        }
    }

    fn check(self, bytes: &[u8]) -> Result<(), Mismatch> {
        match self {
            Self::Bytes(stream) => stream.check(bytes),
            Self::Numbers(series) => series.check(0, bytes),
        }
    }
}
