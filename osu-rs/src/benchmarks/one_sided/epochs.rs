//! The synchronisation round an iteration's one-sided operations.

use super::access::Access;
use crate::data::Mismatch;
use crate::engine::{Kernel, Loops, Timing};
use crate::options::Synchronization::{self, Fence, Flush, FlushLocal, LockAll, Pscw};
use crate::sys::{Comm, Lock, Operation};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    /// One operation. With an active target, the peer then answers with its own.
    Latency,
    OneWay,
    BothWays,
}

pub fn kernel(
    access: Access,
    comm: Comm,
    synchronization: Synchronization,
    pattern: Pattern,
) -> Box<dyn Loops> {
    // OMB's choice.
    let lock = match (access.arrangement.operation, synchronization) {
        (Operation::GetAccumulate, _) => Lock::Exclusive,
        (Operation::FetchAndAdd | Operation::CompareAndSwap, Synchronization::Lock) => {
            Lock::Exclusive
        }
        _ => Lock::Shared,
    };
    if comm.rank() == 0 {
        let epochs = Epochs::<true> {
            access,
            comm,
            synchronization,
            pattern,
            lock,
        };
        epochs.hold();
        Box::new(epochs)
    } else {
        Box::new(Epochs::<false> {
            access,
            comm,
            synchronization,
            pattern,
            lock,
        })
    }
}

/// Rank 0 `LEADS`, and takes the times.
struct Epochs<const LEADS: bool> {
    access: Access,
    comm: Comm,
    synchronization: Synchronization,
    pattern: Pattern,
    lock: Lock,
}

impl<const LEADS: bool> Epochs<LEADS> {
    /// Whether one lock lasts over all iterations.
    fn holds_lock(&self) -> bool {
        LEADS && matches!(self.synchronization, Flush | FlushLocal)
    }

    fn hold(&self) {
        if self.holds_lock() {
            self.access.origin.window().lock(self.lock, 1);
        }
    }

    fn release(&self) {
        if self.holds_lock() {
            self.access.origin.window().unlock(1);
        }
    }

    /// Runs `work` while the window's memory is this rank's alone. Both ranks call this together.
    fn in_private<T>(&mut self, work: impl FnOnce(&mut Access) -> T) -> T {
        if self.synchronization.is_active() {
            // The peer has no access until this rank's next fence or post.
            return work(&mut self.access);
        }
        self.release();
        self.comm.barrier();
        self.access
            .origin
            .window()
            .lock(Lock::Exclusive, self.comm.rank());
        let result = work(&mut self.access);
        self.access.origin.window().unlock(self.comm.rank());
        self.comm.barrier();
        self.hold();
        result
    }

    /// An active epoch in which one rank or the other issues.
    #[inline(always)]
    fn turn(&self, issues: bool) {
        let (origin, window) = (&self.access.origin, self.access.origin.window());
        match (self.synchronization, issues) {
            (Fence, true) => {
                origin.issue();
                window.fence();
            }
            (Fence, false) => window.fence(),
            (_, true) => {
                window.start();
                origin.issue();
                window.complete();
            }
            (_, false) => {
                window.post();
                window.wait();
            }
        }
    }
}

impl<const LEADS: bool> Kernel for Epochs<LEADS> {
    const TIMING: Timing = if LEADS {
        Timing::Bracketed
    } else {
        Timing::Untimed
    };

    #[inline(always)]
    fn start(&mut self) {
        let (origin, window) = (&self.access.origin, self.access.origin.window());
        match self.synchronization {
            Pscw if self.pattern == Pattern::BothWays => {
                window.post();
                self.turn(true);
                window.wait();
            }
            Pscw | Fence => {
                if self.synchronization == Fence {
                    window.fence();
                }
                self.turn(LEADS || self.pattern == Pattern::BothWays);
                if self.pattern == Pattern::Latency {
                    self.turn(!LEADS);
                }
            }
            _ if !LEADS => {}
            Flush => {
                origin.issue();
                window.flush();
            }
            FlushLocal => {
                origin.issue();
                window.flush_local();
            }
            Synchronization::Lock => {
                window.lock(self.lock, 1);
                origin.issue();
                window.unlock(1);
            }
            LockAll => {
                window.lock_all();
                origin.issue();
                window.unlock_all();
            }
        }
    }

    /// A passive target waits here, inside MPI, where many libraries need it to be.
    fn end(&mut self) {
        if !self.synchronization.is_active() {
            self.comm.barrier();
        }
    }

    fn fill(&mut self, round: u64) {
        self.in_private(|access| access.fill(round));
    }

    fn check(&mut self, round: u64) -> Result<(), Mismatch> {
        self.in_private(|access| access.check(round))
    }
}

impl<const LEADS: bool> Drop for Epochs<LEADS> {
    fn drop(&mut self) {
        self.release();
    }
}
