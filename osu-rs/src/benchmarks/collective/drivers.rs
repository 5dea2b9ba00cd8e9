//! The ways to run a collective in a timed loop.

use super::contents;
use crate::benchmarks::overlap::Overlapped;
use crate::benchmarks::{Calls, Fault};
use crate::data::{Datatype, Mismatch};
use crate::engine::{Kernel, Timing};
use crate::sys::collective::{Call, Operation};
use crate::sys::{Comm, Pending, now};

/// Where an iteration has its untimed barrier.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    Before,
    After,
    Never,
}

/// An operation, and what surrounds it in an iteration.
pub struct Step<C> {
    pub operation: Operation<C>,
    /// All ranks, also where the operation runs on a graph.
    pub comm: Comm,
    /// Whether the root moves on with each iteration.
    pub rotates: bool,
    pub pause: Pause,
    /// The type that it adds up, if it does.
    pub summed: Option<Datatype>,
}

impl<C: Call> Calls for Step<C> {
    fn time(&mut self) -> f64 {
        let start = now();
        self.operation.run();
        now() - start
    }

    fn check(&mut self, round: u64) -> Result<(), Fault> {
        contents::fill(self.operation.operands(), self.summed, round);
        if self.operation.try_run() != 0 {
            return Err(Fault::Refused);
        }
        contents::check(self.operation.operands(), self.summed, round).map_err(Fault::WrongData)
    }
}

/// How an iteration calls the operation.
pub trait Drive {
    const TIMING: Timing = Timing::Bracketed;

    fn drive<C: Call>(&mut self, operation: &mut Operation<C>);

    /// As [`Kernel::own_seconds`].
    fn own_seconds(&mut self, _iteration: u64) -> f64 {
        unreachable!("the engine reads the clock")
    }
}

pub struct Blocking;

impl Drive for Blocking {
    #[inline(always)]
    fn drive<C: Call>(&mut self, operation: &mut Operation<C>) {
        operation.run();
    }
}

pub struct Immediate;

impl Drive for Immediate {
    #[inline(always)]
    fn drive<C: Call>(&mut self, operation: &mut Operation<C>) {
        operation.post().wait();
    }
}

pub struct Persistent;

impl Drive for Persistent {
    #[inline(always)]
    fn drive<C: Call>(&mut self, operation: &mut Operation<C>) {
        operation.start().wait();
    }
}

impl Drive for Overlapped {
    const TIMING: Timing = Timing::Own;

    #[inline(always)]
    fn drive<C: Call>(&mut self, operation: &mut Operation<C>) {
        let start = self.begin();
        self.leg(start, || operation.post());
    }

    #[inline(always)]
    fn own_seconds(&mut self, iteration: u64) -> f64 {
        self.seconds(iteration)
    }
}

pub struct Driver<C, D>(pub Step<C>, pub D);

impl<C: Call, D: Drive> Driver<C, D> {
    #[inline(always)]
    fn choose_root(&mut self, iteration: u64) {
        if self.0.rotates {
            self.0
                .operation
                .set_root((iteration % u64::from(self.0.comm.size())) as u32);
        }
    }
}

impl<C: Call, D: Drive> Kernel for Driver<C, D> {
    const TIMING: Timing = D::TIMING;

    #[inline(always)]
    fn before(&mut self, iteration: u64) {
        self.choose_root(iteration);
        if self.0.pause == Pause::Before {
            self.0.comm.barrier();
        }
    }

    #[inline(always)]
    fn start(&mut self) {
        self.1.drive(&mut self.0.operation);
    }

    #[inline(always)]
    fn own_seconds(&mut self, iteration: u64) -> f64 {
        self.1.own_seconds(iteration)
    }

    #[inline(always)]
    fn after(&mut self) {
        if self.0.pause == Pause::After {
            self.0.comm.barrier();
        }
    }

    fn fill(&mut self, round: u64) {
        self.choose_root(round);
        contents::fill(self.0.operation.operands(), self.0.summed, round);
    }

    fn check(&mut self, round: u64) -> Result<(), Mismatch> {
        contents::check(self.0.operation.operands(), self.0.summed, round)
    }
}
