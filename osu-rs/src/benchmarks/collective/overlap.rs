//! The second loop of a non-blocking collective: how much of it hides behind computation.

use std::cell::Cell;
use std::hint::black_box;
use std::rc::Rc;

use osu_model::metric;

use super::drivers::{Drive, Driver, Step};
use crate::benchmarks::Case;
use crate::engine::{Buffers, Figure, Meter, Outcome, Timing};
use crate::sys::collective::{Call, Operation};
use crate::sys::now;

/// The side of the matrix that the busy work multiplies by. OMB's is the same.
const SIDE: usize = 25;
/// The parts of an iteration, which add up to it.
const PARTS: [&str; 4] = [
    metric::COLLECTIVE_INIT,
    metric::COMPUTE,
    metric::TEST,
    metric::WAIT,
];

/// Runs the loop, and joins its figures with those of the `pure` one.
pub fn measure<C: Call>(
    case: &Case,
    meter: &mut Meter,
    pure: Outcome,
    step: &dyn Fn(&Buffers) -> Step<C>,
) -> Outcome {
    let totals = Rc::new(Cell::new([0.0; 4]));
    let (tests, warmup) = (
        case.options.test_calls().expect("checked in `set_up`"),
        meter.schedule.warmup,
    );
    let slice = pure.own_mean_us / 1e6 / f64::from(tests.max(1));
    let mut outcome = meter.measure(Figure::Latency { legs: 1 }, &|buffers| {
        let work = Work {
            matrix: [[0.5; SIDE]; SIDE],
            sums: [0.0; SIDE],
        };
        let totals = Rc::clone(&totals);
        Box::new(Driver(
            step(buffers),
            Overlapped {
                slice,
                tests,
                work,
                latest: [0.0; 4],
                warmup,
                totals,
            },
        ))
    });

    let mut parts = totals
        .get()
        .map(|total| total * 1e6 / outcome.iterations as f64);
    meter.control.average_on_root(parts.len(), &mut parts, true);
    if let (Some(row), Some(pure)) = (&mut outcome.row, pure.row) {
        let (overall, pure_us) = (row.metrics[metric::LATENCY], pure.metrics[metric::LATENCY]);
        let overlap = (100.0 - 100.0 * (overall - parts[1]) / pure_us).max(0.0);
        row.metrics.remove(metric::LATENCY);
        let joined = [
            (metric::OVERALL, overall),
            (metric::PURE_COMMUNICATION, pure_us),
            (metric::OVERLAP, overlap),
        ];
        let kept = [
            metric::RANK_MIN,
            metric::RANK_MAX,
            metric::SLOWEST_RANK,
            metric::BUS_BANDWIDTH,
        ];
        let kept = kept
            .into_iter()
            .filter_map(|name| Some((name, pure.metric(name)?)));
        let figures = joined
            .into_iter()
            .chain(PARTS.into_iter().zip(parts))
            .chain(kept);
        row.metrics
            .extend(figures.map(|(name, value)| (name.to_owned(), value)));
    }
    outcome
}

struct Overlapped {
    /// The seconds of work before each test, or without tests before the wait.
    slice: f64,
    tests: u32,
    work: Work,
    /// The seconds of each of the [`PARTS`].
    latest: [f64; 4],
    warmup: u64,
    /// Their sums over the timed iterations.
    totals: Rc<Cell<[f64; 4]>>,
}

impl Drive for Overlapped {
    const TIMING: Timing = Timing::Own;

    /// Each reading ends one part and begins the next.
    #[inline(always)]
    fn drive<C: Call>(&mut self, operation: &mut Operation<C>) {
        let start = now();
        operation.post();
        let posted = now();
        let (mut reading, mut testing) = (posted, 0.0);
        for _ in 0..self.tests.max(1) {
            let end = reading + self.slice;
            while reading < end {
                self.work.step();
                reading = now();
            }
            if self.tests > 0 {
                operation.request.test();
                let tested = now();
                testing += tested - reading;
                reading = tested;
            }
        }
        operation.request.wait();
        self.latest = [
            posted - start,
            reading - posted - testing,
            testing,
            now() - reading,
        ];
    }

    #[inline(always)]
    fn own_seconds(&mut self, iteration: u64) -> f64 {
        if iteration >= self.warmup {
            self.totals
                .update(|totals| std::array::from_fn(|part| totals[part] + self.latest[part]));
        }
        self.latest.iter().sum()
    }
}

/// Floating-point work that stays in the first-level cache.
struct Work {
    matrix: [[f32; SIDE]; SIDE],
    sums: [f32; SIDE],
}

impl Work {
    #[inline(never)]
    fn step(&mut self) {
        for (sum, row) in self.sums.iter_mut().zip(black_box(&self.matrix)) {
            *sum = row.iter().map(|entry| entry * entry).sum();
        }
        black_box(&self.sums);
    }
}
