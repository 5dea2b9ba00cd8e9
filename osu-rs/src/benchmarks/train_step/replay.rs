//! One step, as Horovod's background thread sees it.
//!
//! The computation is only a timetable, as if it ran on an accelerator. In each cycle the ranks
//! agree on which gradients all of them have, and add those up in fused allreduces.

use std::rc::Rc;
use std::time::Duration;

use super::GRADIENT;
use super::model::Model;
use crate::data::{Mismatch, Series};
use crate::engine::{Kernel, Timing};
use crate::options::Training;
use crate::ranks::progress;
use crate::sys::{Buffer, Comm, MAX_COUNT, Message, Type, now};

/// The backward pass takes about twice as long as the forward one.
const FORWARD_SHARE: f64 = 1.0 / 3.0;

/// The gradients in the order in which they become ready, which is last layer first.
pub struct Replay {
    pub compute_seconds: f64,
    cycle_seconds: f64,
    most_fused: usize,
    /// From the start of the step.
    ready_at: Vec<f64>,
    /// The first element of each, and then their total.
    starts: Vec<usize>,
}

impl Replay {
    pub fn new(model: &Model, compute: Duration, options: &Training) -> Self {
        let compute_seconds = compute.as_secs_f64();
        let total: f64 = model.layers.iter().rev().map(|layer| layer.work).sum();
        let (mut ready_at, mut starts, mut done) = (Vec::new(), vec![0], 0.0);
        for layer in model.layers.iter().rev() {
            done += layer.work;
            ready_at.push(compute_seconds * (1.0 - (1.0 - FORWARD_SHARE) * (1.0 - done / total)));
            starts.push(starts[starts.len() - 1] + layer.parameters as usize);
        }
        Self {
            compute_seconds,
            cycle_seconds: options.cycle_time.as_secs_f64(),
            most_fused: (options.fusion / GRADIENT.bytes()).min(MAX_COUNT),
            ready_at,
            starts,
        }
    }

    pub fn bytes(&self) -> usize {
        self.starts[self.ready_at.len()] * GRADIENT.bytes()
    }

    /// Where a bucket that begins with the gradient `first` ends. No gradient is split.
    fn bucket_end(&self, first: usize, ready: usize) -> usize {
        let fits = |start: &usize| start - self.starts[first] <= self.most_fused;
        first + self.starts[first + 1..=ready].partition_point(fits).max(1)
    }
}

pub struct Step {
    replay: Rc<Replay>,
    comm: Comm,
    gradients: Buffer,
    element: Type,
    /// Without computation, all gradients are ready at once.
    computes: bool,
}

impl Step {
    pub fn new(replay: Rc<Replay>, comm: Comm, gradients: &Buffer, computes: bool) -> Self {
        Self {
            replay,
            comm,
            gradients: gradients.clone(),
            element: Type::of(GRADIENT),
            computes,
        }
    }
}

impl Kernel for Step {
    const TIMING: Timing = Timing::Bracketed;

    fn before(&mut self, _iteration: u64) {
        self.comm.barrier();
    }

    fn start(&mut self) {
        let Replay {
            ready_at, starts, ..
        } = &*self.replay;
        let start = if self.computes {
            now()
        } else {
            f64::NEG_INFINITY
        };
        let (mut summed, mut next_cycle) = (0, ready_at[0]);
        while summed < ready_at.len() {
            // The last gradient waits for no cycle, so that one rank alone is fully efficient.
            let wake = next_cycle.min(self.replay.compute_seconds);
            let mut elapsed = now() - start;
            while elapsed < wake {
                progress::tick();
                elapsed = now() - start;
            }
            next_cycle = elapsed + self.replay.cycle_seconds;
            let own = ready_at.partition_point(|time| *time <= elapsed);
            let ready = self.comm.least(own as u32) as usize;
            while summed < ready {
                let end = self.replay.bucket_end(summed, ready);
                let (offset, count) = (
                    starts[summed] * GRADIENT.bytes(),
                    starts[end] - starts[summed],
                );
                self.comm
                    .sum(&Message::new(&self.gradients, offset, count, &self.element));
                progress::tick();
                summed = end;
            }
        }
    }

    fn fill(&mut self, round: u64) {
        let addends = Series::addends(GRADIENT, self.comm.rank(), self.comm.size(), round);
        self.gradients
            .with_bytes(0..self.gradients.len(), |bytes| addends.fill(bytes));
    }

    fn check(&mut self, round: u64) -> Result<(), Mismatch> {
        let sums = Series::sums(GRADIENT, self.comm.size(), round);
        self.gradients
            .with_bytes(0..self.gradients.len(), |bytes| sums.check(0, bytes))
    }
}
