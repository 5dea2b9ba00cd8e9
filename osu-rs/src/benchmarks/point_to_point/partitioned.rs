//! A ping-pong of messages in parts: first alone, then with computation before each wait.

use super::ping_pong::{self, Ends, Link, TAG};
use crate::benchmarks::overlap::{self, Overlapped};
use crate::benchmarks::{Benchmark, Case, Flags, Setup, Site, Sizes, Spec, Unfit};
use crate::cli::options::Options;
use crate::data::Mismatch;
use crate::engine::{Buffers, Figure, Kernel, Layout, Loops, Meter, Outcome, Timing};
use crate::failure::Failure;
use crate::job::Control;
use crate::output::Columns;
use crate::sys::Partitioned;

pub struct Latency;

impl Benchmark for Latency {
    fn spec(&self) -> Spec {
        Spec {
            name: "partitioned_latency",
            flags: (Spec::LATENCY.flags - Flags::DERIVED) | Flags::PARTITIONS,
            columns: Columns::Overlap,
            sizes: Sizes::Doubling,
            ..Spec::LATENCY
        }
        .with_fixed_addresses()
    }

    fn demands(&self, _options: &Options, site: &Site) -> Result<(), Unfit> {
        site.require("partitioned communication", "MPI_Psend_init")
    }

    fn set_up(&self, options: &Options, _: &Site, _: &Control) -> Result<Setup, Failure> {
        let parts = options.partitions();
        let setup = Setup {
            // OMB's line ends in a tab.
            below_title: format!("# Partitions: {parts}\t\n"),
            ..Setup::default()
        };
        Ok(setup.with("partitions", parts))
    }

    fn layout(&self, case: &Case) -> Layout {
        ping_pong::layout(case)
    }

    fn kernel(&self, case: &Case, buffers: &Buffers) -> Box<dyn Loops> {
        let ends = Ends::new(case, buffers);
        let requests = Requests::new(case, &ends);
        ping_pong::boxed::<_, false>(ends, requests)
    }

    fn figure(&self, _case: &Case) -> Figure {
        Figure::Latency { legs: 2 }
    }

    fn measure(&self, case: &Case, meter: &mut Meter) -> Outcome {
        let pure = meter.measure(self.figure(case), &|buffers| self.kernel(case, buffers));
        let shape = overlap::Shape { legs: 2, tests: 0 };
        overlap::measure(meter, pure, shape, &|buffers, overlapped| {
            let ends = Ends::new(case, buffers);
            let requests = Requests::new(case, &ends);
            match ends.leads {
                true => Box::new(Exchange::<true>(ends, requests, overlapped)),
                false => Box::new(Exchange::<false>(ends, requests, overlapped)),
            }
        })
    }
}

struct Requests {
    send: Partitioned,
    receive: Partitioned,
}

impl Requests {
    fn new(case: &Case, ends: &Ends) -> Self {
        let parts = case.options.partitions();
        Self {
            send: Partitioned::new(true, ends.comm, &ends.outgoing, parts, ends.peer, TAG),
            receive: Partitioned::new(false, ends.comm, &ends.incoming, parts, ends.peer, TAG),
        }
    }
}

impl Link for Requests {
    #[inline(always)]
    fn send(&mut self, _ends: &Ends) {
        self.send.begin().wait();
    }

    #[inline(always)]
    fn receive(&mut self, _ends: &Ends) {
        self.receive.begin().wait();
    }
}

/// One side of the second loop. As in OMB, only the side that `LEADS` computes and takes times.
struct Exchange<const LEADS: bool>(Ends, Requests, Overlapped);

impl<const LEADS: bool> Kernel for Exchange<LEADS> {
    const TIMING: Timing = if LEADS { Timing::Own } else { Timing::Untimed };

    #[inline(always)]
    fn start(&mut self) {
        let Self(ends, requests, overlapped) = self;
        if LEADS {
            let start = overlapped.begin();
            let sent = overlapped.leg(start, || requests.send.begin());
            overlapped.leg(sent, || requests.receive.begin());
        } else {
            requests.receive(ends);
            requests.send(ends);
        }
    }

    #[inline(always)]
    fn own_seconds(&mut self, iteration: u64) -> f64 {
        self.2.seconds(iteration)
    }

    #[inline(always)]
    fn after(&mut self) {
        self.0.comm.barrier();
    }

    fn fill(&mut self, round: u64) {
        self.0.fill(round);
    }

    fn check(&mut self, round: u64) -> Result<(), Mismatch> {
        self.0.check(round)
    }
}
