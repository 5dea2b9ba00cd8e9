//! Runs one kernel's iterations on its buffers.

use osu_model::phase::Phase;

use super::kernel::{Loops, Stretch};
use super::rotation::Rotation;
use super::{Buffers, Counts, Layout, Lifetime, Stock};
use crate::ranks::progress;
use crate::sys::{Comm, now};

/// Prepares a kernel on the given buffers.
pub type Prepare<'a> = &'a dyn Fn(&Buffers) -> Box<dyn Loops>;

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
}

impl<'a> Runner<'a> {
    pub fn new(
        comm: Comm,
        size: Option<u64>,
        layout: Layout,
        stock: &'a mut Stock,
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

    /// The iterations after which the buffers have been in every page of their pools.
    pub fn lap(&self) -> Option<u64> {
        self.rotation.as_ref().map(Rotation::lap)
    }

    /// Runs `count` iterations, and times as many of the first ones as `seconds` holds.
    ///
    /// With `synchronize`, a barrier starts all ranks together.
    pub fn run(
        &mut self,
        counts: &mut Counts,
        phase: Phase,
        count: u64,
        seconds: &mut [f64],
        synchronize: bool,
    ) {
        let policy = self.stock.policy;
        if !policy.is_stepwise() {
            return self.stretch(counts, phase, count, seconds, synchronize);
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
            self.stretch(counts, phase, 1, times.next().unwrap_or_default(), true);
        }
    }

    /// Runs `count` timed iterations between two clock readings, and gives their seconds.
    pub fn span(&mut self, counts: &mut Counts, count: u64, synchronize: bool) -> f64 {
        self.within(
            counts,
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

    fn stretch(
        &mut self,
        counts: &mut Counts,
        phase: Phase,
        count: u64,
        seconds: &mut [f64],
        synchronize: bool,
    ) {
        self.within(
            counts,
            phase,
            count,
            synchronize,
            |kernel, first, mut rotation| {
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
            },
        );
    }

    /// Marks and counts a phase, in which `run` makes `count` iterations from the one that it is given.
    fn within<T>(
        &mut self,
        counts: &mut Counts,
        phase: Phase,
        count: u64,
        synchronize: bool,
        run: impl FnOnce(&mut dyn Loops, u64, Option<&mut Rotation>) -> T,
    ) -> T {
        let kernel = self.kernel.as_mut().expect("a kernel is prepared");
        // The barrier belongs to the phase: inside it, a rank may already receive its first message.
        let result = counts.phase(phase, self.size, Some(count), || {
            if synchronize {
                self.comm.barrier();
            }
            progress::set_in_loop(true);
            let result = run(kernel.as_mut(), self.next_iteration, self.rotation.as_mut());
            kernel.end();
            progress::set_in_loop(false);
            result
        });
        self.next_iteration += count;
        result
    }
}
