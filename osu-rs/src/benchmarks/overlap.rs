//! The second loop of a non-blocking operation: how much of it hides behind computation.

use std::cell::Cell;
use std::hint::black_box;
use std::rc::Rc;

use osu_model::metric;

use crate::engine::{Buffers, Figure, Loops, Meter, Outcome};
use crate::sheet::Design;
use crate::sys::{Pending, now};

/// The side of the matrix that the busy work multiplies by. OMB's is the same.
const SIDE: usize = 25;
/// The parts of an iteration, which add up to it.
const PARTS: [&str; 4] = [
    metric::COLLECTIVE_INIT,
    metric::COMPUTE,
    metric::TEST,
    metric::WAIT,
];

pub fn design(full: bool) -> Design {
    let figures = [
        ("Overall(us)", metric::OVERALL, true),
        ("Compute(us)", metric::COMPUTE, true),
        ("Coll. Init(us)", metric::COLLECTIVE_INIT, full),
        ("MPI_Test(us)", metric::TEST, full),
        ("MPI_Wait(us)", metric::WAIT, full),
        ("Pure Comm.(us)", metric::PURE_COMMUNICATION, true),
        ("Min Comm.(us)", metric::RANK_MIN, full),
        ("Max Comm.(us)", metric::RANK_MAX, full),
        ("Overlap(%)", metric::OVERLAP, true),
    ];
    let shown = figures.into_iter().filter(|figure| figure.2);
    Design::of(shown.map(|(header, metric, _)| (header, metric)))
}

/// What an iteration consists of.
pub struct Shape {
    /// The requests that it completes in turn. The figures are those of one.
    pub legs: u32,
    /// The calls of `MPI_Test` on each.
    pub tests: u32,
}

/// Runs the loop, and joins its figures with those of the `pure` one.
pub fn measure(
    meter: &mut Meter,
    pure: Outcome,
    Shape { legs, tests }: Shape,
    kernel: &dyn Fn(&Buffers, Overlapped) -> Box<dyn Loops>,
) -> Outcome {
    let totals = Rc::new(Cell::new(None));
    let warmup = meter.schedule.warmup;
    let slice = pure.own_mean_us / 1e6 / f64::from(tests.max(1));
    let mut outcome = meter.measure(Figure::Latency { legs }, &|buffers| {
        let work = Work {
            matrix: [[0.5; SIDE]; SIDE],
            sums: [0.0; SIDE],
        };
        let overlapped = Overlapped {
            slice,
            tests,
            work,
            latest: [0.0; 4],
            warmup,
            totals: Rc::clone(&totals),
        };
        kernel(buffers, overlapped)
    });

    let (totals, all_legs) = (totals.get(), outcome.iterations as f64 * f64::from(legs));
    let mut parts = totals
        .unwrap_or_default()
        .map(|total| total * 1e6 / all_legs);
    meter
        .control
        .average_on_root(parts.len(), &mut parts, totals.is_some());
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
            metric::SLOWEST_MEAN,
            metric::SLOWEST_P50,
            metric::SLOWEST_P99,
            metric::LAST_RANK,
            metric::LAST_RANK_SHARE,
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

/// Computes while a request is under way, and times the parts.
pub struct Overlapped {
    /// The seconds of work before each test, or without tests before the wait.
    slice: f64,
    tests: u32,
    work: Work,
    /// The seconds of each of the [`PARTS`].
    latest: [f64; 4],
    warmup: u64,
    /// Their sums over the timed iterations, if this rank takes times.
    totals: Rc<Cell<Option<[f64; 4]>>>,
}

impl Overlapped {
    /// Begins an iteration, and gives its first reading.
    #[inline(always)]
    pub fn begin(&mut self) -> f64 {
        self.latest = [0.0; 4];
        now()
    }

    /// Posts, computes and waits. Each reading ends one part and begins the next, so it takes
    /// the latest reading and gives its own last.
    #[inline(always)]
    pub fn leg<'a, P: Pending + 'a>(
        &mut self,
        start: f64,
        post: impl FnOnce() -> &'a mut P,
    ) -> f64 {
        let request = post();
        let posted = now();
        let (mut reading, mut testing) = (posted, 0.0);
        for _ in 0..self.tests.max(1) {
            let end = reading + self.slice;
            while reading < end {
                self.work.step();
                reading = now();
            }
            if self.tests > 0 {
                request.test();
                let tested = now();
                testing += tested - reading;
                reading = tested;
            }
        }
        request.wait();
        let end = now();
        let parts = [
            posted - start,
            reading - posted - testing,
            testing,
            end - reading,
        ];
        self.latest = add(self.latest, parts);
        end
    }

    /// The time of the iteration that has just finished. It joins the totals.
    #[inline(always)]
    pub fn seconds(&mut self, iteration: u64) -> f64 {
        if iteration >= self.warmup {
            self.totals
                .update(|totals| Some(add(totals.unwrap_or_default(), self.latest)));
        }
        self.latest.iter().sum()
    }
}

#[inline(always)]
fn add(first: [f64; 4], second: [f64; 4]) -> [f64; 4] {
    std::array::from_fn(|part| first[part] + second[part])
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
