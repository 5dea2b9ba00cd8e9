//! The benchmarks, each a small description that the engine runs.

mod allreduce;
mod ping_pong;
mod spec;
mod streaming;

use osu_model::catalog;
pub use spec::Spec;

use crate::cli::options::Options;
use crate::data::Datatype;
use crate::engine::{Buffers, Figure, Layout, Loops, Meter, Outcome};
use crate::sys::Comm;

static BENCHMARKS: &[&dyn Benchmark] = &[
    &ping_pong::Latency,
    &streaming::Bandwidth,
    &allreduce::Allreduce,
];

pub fn find(spelling: &str) -> Option<&'static dyn Benchmark> {
    let name = catalog::short_name(spelling);
    BENCHMARKS
        .iter()
        .copied()
        .find(|benchmark| benchmark.spec().name == name)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    BENCHMARKS.iter().map(|benchmark| benchmark.spec().name)
}

/// One message size of one table, on this rank.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub options: &'a Options,
    pub comm: Comm,
    pub datatype: Datatype,
    /// Elements in a message.
    pub count: usize,
    /// Messages in flight at once.
    pub window: usize,
    /// Whether each message of a window has memory of its own.
    pub separate_slots: bool,
}

impl Case<'_> {
    pub fn bytes(&self) -> usize {
        self.count * self.datatype.bytes()
    }
}

/// What the engine needs to know to run a benchmark.
pub trait Benchmark: Sync {
    fn spec(&self) -> Spec;

    /// The memory that this rank needs. It never shrinks as the size grows.
    fn layout(&self, case: &Case) -> Layout;

    /// Prepares the operation on these buffers. All ranks call this together.
    fn kernel(&self, case: &Case, buffers: &Buffers) -> Box<dyn Loops>;

    /// How times become the table's figure.
    fn figure(&self, _case: &Case) -> Figure {
        Figure::Latency { legs: 1 }
    }

    /// Measures one size. Only a benchmark with several timed loops needs its own.
    fn measure(&self, case: &Case, meter: &mut Meter) -> Outcome {
        meter.measure(self.figure(case), &|buffers| self.kernel(case, buffers))
    }

    /// The case that `-c` runs, and how many of its rounds stand for one iteration.
    fn validation<'a>(&self, case: &Case<'a>) -> (Case<'a>, u64) {
        (*case, 1)
    }
}
