//! Latency: a message goes to the peer, and one of the same size comes back.

use super::{Benchmark, Case, Spec};
use crate::data::{Mismatch, Stream};
use crate::engine::{Buffers, Figure, Kernel, Layout, Loops, Timing};
use crate::sys::{Comm, Message, Type};

const TAG: i32 = 1;

pub struct Latency;

impl Benchmark for Latency {
    fn spec(&self) -> Spec {
        Spec {
            name: "latency",
            ..Spec::LATENCY
        }
    }

    fn layout(&self, case: &Case) -> Layout {
        Layout {
            send: case.bytes(),
            receive: case.bytes(),
        }
    }

    fn kernel(&self, case: &Case, buffers: &Buffers) -> Box<dyn Loops> {
        if case.comm.rank == 0 {
            Box::new(PingPong::<true>::new(case, buffers, 1))
        } else {
            Box::new(PingPong::<false>::new(case, buffers, 0))
        }
    }

    fn figure(&self, _case: &Case) -> Figure {
        Figure::Latency { legs: 2 }
    }
}

/// One side of the exchange. The side that `LEADS` sends first and takes the times.
struct PingPong<const LEADS: bool> {
    comm: Comm,
    peer: u32,
    outgoing: Message,
    incoming: Message,
}

impl<const LEADS: bool> PingPong<LEADS> {
    fn new(case: &Case, buffers: &Buffers, peer: u32) -> Self {
        let message = |buffer| Message::new(buffer, 0, case.count, &Type::of(case.datatype));
        Self {
            comm: case.comm,
            peer,
            outgoing: message(&buffers.send),
            incoming: message(&buffers.receive),
        }
    }
}

impl<const LEADS: bool> Kernel for PingPong<LEADS> {
    const TIMING: Timing = if LEADS {
        Timing::Chained
    } else {
        Timing::Untimed
    };

    #[inline(always)]
    fn start(&mut self) {
        if !LEADS {
            self.comm.receive(&self.incoming, self.peer, TAG);
        }
        self.comm.send(&self.outgoing, self.peer, TAG);
    }

    #[inline(always)]
    fn finish(&mut self) {
        if LEADS {
            self.comm.receive(&self.incoming, self.peer, TAG);
        }
    }

    fn fill(&mut self, round: u64) {
        let stream = Stream::new(self.comm.rank, 0, round);
        self.outgoing.with_bytes(|bytes| stream.fill(bytes));
    }

    fn check(&mut self, round: u64) -> Result<(), Mismatch> {
        let stream = Stream::new(self.peer, 0, round);
        self.incoming.with_bytes(|bytes| stream.check(bytes))
    }
}
