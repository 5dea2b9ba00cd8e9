//! Runs one kernel's iterations, and keeps count of what the operating system did meanwhile.

use osu_host::{Tally, Usage};
use osu_model::phase::Phase;

use super::kernel::{Loops, Stretch};
use super::rotation::Rotation;
use super::{Buffers, Events, Layout, Stock, marks};
use crate::plan::Lifetime;
use crate::sys::{Comm, now};

/// Prepares a kernel on the given buffers.
pub type Prepare<'a> = &'a dyn Fn(&Buffers) -> Box<dyn Loops>;

/// What the kernel of the operating system counts over all the loops of a size.
#[derive(Default)]
pub struct Counts {
    pub tally: Tally,
    pub events: Events,
}

/// A kernel on its buffers.
pub struct Runner<'a> {
    comm: Comm,
    size: Option<u64>,
    layout: Layout,
    stock: &'a mut Stock,
    prepare: Prepare<'a>,
    /// It and its buffers are absent only while they are being replaced.
    kernel: Option<Box<dyn Loops>>,
    buffers: Option<Buffers>,
    rotation: Option<Rotation>,
    next_iteration: u64,
    pub counts: &'a mut Counts,
}

impl<'a> Runner<'a> {
    pub fn new(
        comm: Comm,
        size: Option<u64>,
        layout: Layout,
        stock: &'a mut Stock,
        counts: &'a mut Counts,
        prepare: Prepare<'a>,
    ) -> Self {
        let mut runner = Self {
            comm,
            size,
            layout,
            stock,
            prepare,
            kernel: None,
            buffers: None,
            rotation: None,
            next_iteration: 0,
            counts,
        };
        runner.take_buffers();
        runner
    }

    fn take_buffers(&mut self) {
        self.kernel = None;
        self.buffers = None;
        let buffers = self.stock.take(self.layout);
        self.rotation = self.stock.policy.cold_span.map(|_| Rotation::new(&buffers));
        self.kernel = Some((self.prepare)(&buffers));
        self.buffers = Some(buffers);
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
        let policy = self.stock.policy;
        if !policy.is_stepwise() {
            return self.stretch(phase, count, seconds, synchronize);
        }
        let mut times = seconds.chunks_mut(1);
        for _ in 0..count {
            if policy.lifetime == Lifetime::Iteration && self.next_iteration > 0 {
                self.take_buffers();
            }
            if let Some(Buffers { send, receive }) = &self.buffers {
                send.settle();
                receive.settle();
            }
            // The barrier keeps one rank's mapping and filling out of another's time.
            self.stretch(phase, 1, times.next().unwrap_or_default(), true);
        }
    }

    /// Runs `count` timed iterations between two clock readings, and gives their seconds.
    pub fn span(&mut self, count: u64, synchronize: bool) -> f64 {
        self.within(
            Phase::Timed,
            count,
            synchronize,
            |kernel, first, rotation| {
                let start = now();
                kernel.run(Stretch {
                    first,
                    count,
                    seconds: &mut [],
                    rotation,
                });
                now() - start
            },
        )
    }

    fn stretch(&mut self, phase: Phase, count: u64, seconds: &mut [f64], synchronize: bool) {
        self.within(phase, count, synchronize, |kernel, first, mut rotation| {
            let timed = seconds.len() as u64;
            for (first, count, seconds) in [
                (first, timed, seconds),
                (first + timed, count - timed, &mut []),
            ] {
                if count > 0 {
                    kernel.run(Stretch {
                        first,
                        count,
                        seconds,
                        rotation: rotation.as_deref_mut(),
                    });
                }
            }
        });
    }

    /// Marks and counts a phase, in which `run` makes `count` iterations from the one that it is given.
    fn within<T>(
        &mut self,
        phase: Phase,
        count: u64,
        synchronize: bool,
        run: impl FnOnce(&mut dyn Loops, u64, Option<&mut Rotation>) -> T,
    ) -> T {
        let kernel = self.kernel.as_mut().expect("a kernel is prepared");
        let Counts { tally, events } = &mut *self.counts;
        // Before the barrier, inside which a rank may already receive its first message.
        let before = Usage::now();
        if phase == Phase::Timed {
            events.start();
        }
        marks::enter(phase, self.size, Some(count));
        if synchronize {
            self.comm.barrier();
        }
        let result = run(kernel.as_mut(), self.next_iteration, self.rotation.as_mut());
        kernel.end();
        marks::enter(Phase::Setup, self.size, None);
        if phase == Phase::Timed {
            events.stop();
            tally.add_timed(&before, &Usage::now());
        } else {
            tally.add_warmup(&before, &Usage::now());
        }
        self.next_iteration += count;
        result
    }
}
