//! Runs one kernel's iterations, and keeps count of what the operating system did meanwhile.

use osu_host::{Tally, Usage};
use osu_model::phase::Phase;

use super::kernel::{Loops, Stretch};
use super::rotation::Rotation;
use super::{Buffers, Layout, Stock, marks};
use crate::plan::Lifetime;
use crate::sys::Comm;

/// Prepares a kernel on the given buffers.
pub type Prepare<'a> = &'a dyn Fn(&Buffers) -> Box<dyn Loops>;

/// A kernel on its buffers.
pub struct Runner<'a> {
    comm: Comm,
    size: Option<u64>,
    layout: Layout,
    stock: &'a mut Stock,
    prepare: Prepare<'a>,
    /// Absent only while it is being replaced.
    kernel: Option<Box<dyn Loops>>,
    rotation: Option<Rotation>,
    next_iteration: u64,
    pub tally: Tally,
}

impl<'a> Runner<'a> {
    pub fn new(
        comm: Comm,
        size: Option<u64>,
        layout: Layout,
        stock: &'a mut Stock,
        prepare: Prepare<'a>,
    ) -> Self {
        let tally = Tally::default();
        let mut runner = Self {
            comm,
            size,
            layout,
            stock,
            prepare,
            kernel: None,
            rotation: None,
            next_iteration: 0,
            tally,
        };
        runner.take_buffers();
        runner
    }

    fn take_buffers(&mut self) {
        self.kernel = None;
        let buffers = self.stock.take(self.layout);
        self.rotation = self.stock.policy.cold_span.map(|_| Rotation::new(&buffers));
        self.kernel = Some((self.prepare)(&buffers));
    }

    pub fn takes_times(&self) -> bool {
        self.kernel
            .as_ref()
            .is_some_and(|kernel| kernel.takes_times())
    }

    /// Runs `count` iterations, and times as many of the first ones as `seconds` holds.
    ///
    /// With `synchronize`, a barrier starts all ranks together.
    pub fn run(&mut self, phase: Phase, count: u64, seconds: &mut [f64], synchronize: bool) {
        if self.stock.policy.lifetime != Lifetime::Iteration {
            return self.stretch(phase, count, seconds, synchronize);
        }
        let mut times = seconds.chunks_mut(1);
        for _ in 0..count {
            if self.next_iteration > 0 {
                self.take_buffers();
            }
            // The barrier keeps one rank's mapping and filling out of another's time.
            self.stretch(phase, 1, times.next().unwrap_or_default(), true);
        }
    }

    fn stretch(&mut self, phase: Phase, count: u64, seconds: &mut [f64], synchronize: bool) {
        let kernel = self.kernel.as_mut().expect("a kernel is prepared");
        let (first, timed) = (self.next_iteration, seconds.len() as u64);
        // Before the barrier, inside which a rank may already receive its first message.
        let before = Usage::now();
        marks::enter(phase, self.size, Some(count));
        if synchronize {
            self.comm.barrier();
        }
        for (first, count, seconds) in [
            (first, timed, seconds),
            (first + timed, count - timed, &mut []),
        ] {
            if count > 0 {
                kernel.run(Stretch {
                    first,
                    count,
                    seconds,
                    rotation: self.rotation.as_mut(),
                });
            }
        }
        marks::enter(Phase::Setup, self.size, None);
        let after = Usage::now();
        match phase {
            Phase::Timed => self.tally.add_timed(&before, &after),
            _ => self.tally.add_warmup(&before, &after),
        }
        self.next_iteration += count;
    }
}
