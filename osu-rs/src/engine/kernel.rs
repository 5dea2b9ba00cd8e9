//! The loops that run an operation and read the clock.
//!
//! They allocate nothing and make no call but the operation's own and `MPI_Wtime`.

use super::rotation::Rotation;
use crate::data::Mismatch;
use crate::ranks::progress;
use crate::sys::now;

/// Where the clock is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    /// Not on this rank.
    Untimed,
    /// Before `start` and after `finish`.
    Bracketed,
    /// Once an iteration, between `start` and `finish`, while a message is in flight. Readings
    /// are then one iteration apart, so `before` and `after` must do nothing.
    Chained,
    /// By the kernel, which times the parts of an iteration.
    Own,
}

/// One operation, prepared for one size on this rank.
pub trait Kernel {
    const TIMING: Timing;

    /// Untimed work before an iteration. They count from 0, warm-up included.
    fn before(&mut self, _iteration: u64) {}
    fn start(&mut self);
    fn finish(&mut self) {}
    /// Untimed work after an iteration.
    fn after(&mut self) {}
    /// Untimed work after a run of iterations.
    fn end(&mut self) {}
    /// With [`Timing::Own`]: the time of the iteration that has just finished.
    fn own_seconds(&mut self, _iteration: u64) -> f64 {
        unreachable!("the engine reads the clock")
    }

    /// For `-c`: writes what this rank sends in a round.
    fn fill(&mut self, round: u64);
    /// For `-c`: checks what this rank received in that round.
    fn check(&mut self, round: u64) -> Result<(), Mismatch>;
}

/// Consecutive iterations.
pub struct Stretch<'a> {
    /// The number of the first.
    pub first: u64,
    pub count: u64,
    /// Takes the time of each, in seconds. Empty if they are not to be timed.
    pub seconds: &'a mut [f64],
    /// Moves the buffers on between iterations.
    pub rotation: Option<&'a mut Rotation>,
}

/// A kernel inside its loops. Dynamic dispatch happens here, once a stretch.
pub trait Loops {
    fn takes_times(&self) -> bool;
    fn run(&mut self, stretch: Stretch);
    /// As [`Kernel::end`].
    fn end(&mut self);
    /// One checked iteration, after `unchecked` others.
    fn validate(&mut self, round: u64, unchecked: u32) -> Result<(), Mismatch>;
}

impl<K: Kernel> Loops for K {
    fn takes_times(&self) -> bool {
        K::TIMING != Timing::Untimed
    }

    fn run(
        &mut self,
        Stretch {
            first,
            count,
            seconds,
            rotation,
        }: Stretch,
    ) {
        match rotation {
            Some(rotation) => run(self, first, count, seconds, || rotation.advance()),
            None => run(self, first, count, seconds, || {}),
        }
    }

    fn end(&mut self) {
        Kernel::end(self);
    }

    fn validate(&mut self, round: u64, unchecked: u32) -> Result<(), Mismatch> {
        for _ in 0..unchecked {
            untimed(self, round);
        }
        self.fill(round);
        untimed(self, round);
        self.check(round)
    }
}

#[inline(always)]
fn run<K: Kernel>(
    kernel: &mut K,
    first: u64,
    count: u64,
    seconds: &mut [f64],
    mut between: impl FnMut(),
) {
    if K::TIMING == Timing::Untimed || seconds.is_empty() {
        for iteration in first..first + count {
            untimed(kernel, iteration);
            between();
        }
        return;
    }
    assert_eq!(seconds.len() as u64, count);
    // The first iteration is often the odd one out, so it never shares a reading with another.
    let bracketed = if K::TIMING == Timing::Chained {
        1
    } else {
        seconds.len()
    };
    let (bracketed, chained) = seconds.split_at_mut(bracketed);
    for (iteration, time) in (first..).zip(bracketed) {
        kernel.before(iteration);
        let start = if K::TIMING == Timing::Own { 0.0 } else { now() };
        kernel.start();
        kernel.finish();
        *time = if K::TIMING == Timing::Own {
            kernel.own_seconds(iteration)
        } else {
            now() - start
        };
        kernel.after();
        progress::tick();
        between();
    }
    if !chained.is_empty() {
        chain(kernel, chained, between);
    }
}

/// A sample is one iteration's `finish` and the next one's `start`. The last takes the first
/// `start`, so that the samples add up to the whole stretch.
#[inline(always)]
fn chain<K: Kernel>(kernel: &mut K, seconds: &mut [f64], mut between: impl FnMut()) {
    let (last, others) = seconds.split_last_mut().expect("a chain has an iteration");
    let start = now();
    kernel.start();
    let mut previous = now();
    let first_start = previous - start;
    progress::tick();
    for time in others {
        kernel.finish();
        between();
        kernel.start();
        let reading = now();
        *time = reading - previous;
        previous = reading;
        progress::tick();
    }
    kernel.finish();
    *last = now() - previous + first_start;
    between();
}

#[inline(always)]
fn untimed<K: Kernel>(kernel: &mut K, iteration: u64) {
    kernel.before(iteration);
    kernel.start();
    kernel.finish();
    kernel.after();
    progress::tick();
}
