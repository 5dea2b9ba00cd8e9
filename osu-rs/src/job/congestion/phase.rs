//! What both sides know of a phase, in which the victims take each test once.
//!
//! Four barriers frame it: the network is calm, the load flows, the victims are done, and every
//! congestor's last message has been taken.

use std::time::Duration;

use crate::sys::{Comm, Gate};

/// A resting rank's first sleep, and its longest.
const NAPS: [Duration; 2] = [Duration::from_micros(50), Duration::from_millis(1)];

/// What the congestors do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    /// They sleep.
    Alone,
    /// They use their CPUs as under load, and send nothing.
    Control,
    Loaded,
}

impl Condition {
    pub const ALL: [Self; 3] = [Self::Alone, Self::Control, Self::Loaded];
}

/// What the victims do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Test {
    Latency,
    Bandwidth,
    Allreduce,
}

impl Test {
    pub const ALL: [Self; 3] = [Self::Latency, Self::Bandwidth, Self::Allreduce];

    pub fn name(self) -> &'static str {
        ["latency", "bandwidth", "allreduce"][self as usize]
    }
}

/// The messages, in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sizes {
    pub latency: usize,
    pub bandwidth: usize,
    pub load: usize,
}

impl Sizes {
    /// An allreduce sums whole numbers of four bytes.
    pub fn of(self, test: Test) -> usize {
        match test {
            Test::Latency => self.latency,
            Test::Bandwidth => self.bandwidth,
            Test::Allreduce => self.latency.next_multiple_of(4),
        }
    }

    /// Sizes that double from a few KiB up to these. The victims' get there first, since their
    /// rows can be compared only at equal sizes.
    pub fn ladder(self) -> Vec<Self> {
        const LOWEST: usize = 2048;
        const LEAD: u32 = 2;
        let halved = |bytes: usize, times: u32| (bytes >> times).max(bytes.min(LOWEST));
        let rung = |times: u32| Self {
            latency: halved(self.latency, times.saturating_sub(LEAD)),
            bandwidth: halved(self.bandwidth, times.saturating_sub(LEAD)),
            load: halved(self.load, times),
        };
        let mut rungs = Vec::from_iter((0..32).rev().map(rung));
        rungs.dedup();
        rungs
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Phase {
    pub condition: Condition,
    pub cycle: usize,
    pub sizes: Sizes,
    /// How long each test is repeated. It is taken once in any case.
    pub slice: Duration,
}

/// Passes a barrier asleep, which leaves the CPU to the ranks that measure.
pub fn rest(comm: Comm) {
    let (mut gate, mut nap) = (Gate::reach(comm), NAPS[0]);
    while !gate.is_open() {
        std::thread::sleep(nap);
        nap = NAPS[1].min(nap * 2);
    }
}
