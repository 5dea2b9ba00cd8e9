//! The benchmarks, each a small description that the engine runs.

mod case;
mod collective;
mod flags;
mod one_sided;
mod overlap;
mod point_to_point;
mod setup;
mod spec;
mod startup;
mod train_step;

use std::sync::LazyLock;

pub use case::Case;
pub use flags::Flags;
use osu_model::catalog::{self, Entry, Family};
pub use setup::{Setup, Site, Unfit};
pub use spec::{Ranks, Sizes, Spec};
pub use train_step::TrainStep;

use crate::cli::options::Options;
use crate::engine::{Buffers, Figure, Layout, Loops, Meter, Outcome};
use crate::failure::Failure;
use crate::job::Control;
use crate::sys::MAX_COUNT;

static BENCHMARKS: LazyLock<Vec<Box<dyn Benchmark>>> = LazyLock::new(|| {
    let describe = |entry: &'static Entry| match entry.family {
        Family::PointToPoint => point_to_point::find(entry.name),
        Family::OneSided => one_sided::find(entry.name),
        Family::Startup => startup::find(entry.name),
        _ => collective::find(entry.name),
    };
    let described = catalog::BENCHMARKS.iter().map(describe);
    described
        .collect::<Option<_>>()
        .expect("every name in the catalog has a description")
});

/// In the catalog's order.
pub fn all() -> impl Iterator<Item = &'static dyn Benchmark> {
    BENCHMARKS.iter().map(Box::as_ref)
}

/// Whether the job's ranks and library can run the benchmark. It communicates nothing, and every
/// rank gets the same answer.
pub fn fit(benchmark: &dyn Benchmark, options: &Options, site: &Site) -> Result<(), Unfit> {
    benchmark.spec().fit_ranks(site.comm.size)?;
    benchmark.demands(options, site)
}

/// What the engine needs to know to run a benchmark.
pub trait Benchmark: Send + Sync {
    fn spec(&self) -> Spec;

    /// What it needs beyond its [`Spec`]; see [`fit`].
    fn demands(&self, _options: &Options, _site: &Site) -> Result<(), Unfit> {
        Ok(())
    }

    /// Checks its own flags and makes what lasts over all sizes. All ranks call this together.
    fn set_up(
        &self,
        _options: &Options,
        _site: &Site,
        _control: &Control,
    ) -> Result<Setup, Failure> {
        Ok(Setup::default())
    }

    /// The memory that this rank needs. It never shrinks as the size grows.
    fn layout(&self, case: &Case) -> Layout;

    /// The bytes that it asks the library for, on top of that.
    fn library_bytes(&self, _case: &Case) -> usize {
        0
    }

    /// The messages in the largest buffer of any rank, for `-M`.
    fn blocks(&self, _case: &Case) -> usize {
        1
    }

    /// If a count or displacement is beyond an `int`: that number, and a call that could take it.
    fn beyond_int(&self, case: &Case) -> Option<(usize, String)> {
        (case.count > MAX_COUNT).then(|| (case.count, "MPI_Send_c".into()))
    }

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
