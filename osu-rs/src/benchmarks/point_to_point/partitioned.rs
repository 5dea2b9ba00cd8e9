//! A ping-pong of messages in parts: first alone, then with computation before each wait.
//!
//! As in OMB 7.5, both ranks compute and take times, and the figures are their mean.

use osu_model::catalog::Entry;

use super::ping_pong::{Ends, TAG};
use crate::benchmarks::overlap::{self, Overlapped};
use crate::benchmarks::{Benchmark, Case, Setup, Site, Sizes, Spec, Workload};
use crate::data::Mismatch;
use crate::engine::{Buffers, Figure, Kernel, Layout, Loops, Meter, Outcome, Timing};
use crate::failure::Failure;
use crate::options::{Flags, Options};
use crate::ranks::Control;
use crate::sys::{Partitioned, Pending, ThreadLevel};

pub struct Latency(pub &'static Entry);

impl Benchmark for Latency {
    fn spec(&self) -> Spec {
        let plain = Spec::latency(self.0).with_fixed_addresses();
        Spec {
            flags: (plain.flags - Flags::DERIVED) | Flags::PARTITIONS,
            sizes: Sizes::Doubling,
            thread_level: Some(ThreadLevel::Serialized),
            ..plain
        }
    }

    fn set_up(&self, options: &Options, site: &Site, _: &Control) -> Result<Setup, Failure> {
        site.require("partitioned communication", "MPI_Psend_init")?;
        let (parts, mut design) = (options.point_to_point.partitions, overlap::design(false));
        // OMB's line ends in a tab.
        design.below_title = format!("# Partitions: {parts}\t\n");
        Ok(Setup {
            partitions: Some(parts),
            ..Setup::new(InParts(parts), design).with("partitions", parts)
        })
    }
}

struct InParts(u32);

impl InParts {
    fn exchange(&self, case: &Case, buffers: &Buffers) -> Exchange {
        let ends = Ends::new(case, buffers);
        let turns = [ends.leads, !ends.leads].map(|sends| {
            let message = if sends {
                &ends.outgoing
            } else {
                &ends.incoming
            };
            Partitioned::new(sends, ends.comm, message, self.0, ends.peer, TAG)
        });
        Exchange { ends, turns }
    }
}

impl Workload for InParts {
    fn layout(&self, case: &Case) -> Layout {
        Layout::both(case.span())
    }

    fn kernel(&self, case: &Case, buffers: &Buffers) -> Box<dyn Loops> {
        Box::new(self.exchange(case, buffers))
    }

    fn figure(&self, _case: &Case) -> Figure {
        Figure::Latency { legs: 2 }
    }

    fn measure(&self, case: &Case, meter: &mut Meter) -> Outcome {
        let pure = meter.measure(self.figure(case), &|buffers| self.kernel(case, buffers));
        let shape = overlap::Shape { legs: 2, tests: 0 };
        overlap::measure(meter, pure, shape, &|buffers, overlapped| {
            Box::new(Computing(self.exchange(case, buffers), overlapped))
        })
    }
}

/// One side of the first loop.
struct Exchange {
    ends: Ends,
    /// The send and the receive, in this side's order.
    turns: [Partitioned; 2],
}

impl Kernel for Exchange {
    const TIMING: Timing = Timing::Bracketed;

    #[inline(always)]
    fn start(&mut self) {
        self.turns.iter_mut().for_each(|turn| turn.begin().wait());
    }

    fn fill(&mut self, round: u64) {
        self.ends.fill(round);
    }

    fn check(&mut self, round: u64) -> Result<(), Mismatch> {
        self.ends.check(round)
    }
}

/// One side of the second loop.
struct Computing(Exchange, Overlapped);

impl Kernel for Computing {
    const TIMING: Timing = Timing::Own;

    #[inline(always)]
    fn start(&mut self) {
        let Self(Exchange { turns, .. }, overlapped) = self;
        let start = overlapped.begin();
        let halfway = overlapped.leg(start, || turns[0].begin());
        overlapped.leg(halfway, || turns[1].begin());
    }

    #[inline(always)]
    fn own_seconds(&mut self, iteration: u64) -> f64 {
        self.1.seconds(iteration)
    }

    #[inline(always)]
    fn after(&mut self) {
        self.0.ends.comm.barrier();
    }

    fn fill(&mut self, round: u64) {
        self.0.fill(round);
    }

    fn check(&mut self, round: u64) -> Result<(), Mismatch> {
        self.0.check(round)
    }
}
