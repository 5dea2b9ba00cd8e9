//! What a launch can be asked to run.

use osu_model::catalog;

use super::{congestion, link_map, measuring, suite, tune};
use crate::benchmarks::{self, Benchmark, Site, Spec, TrainStep};
use crate::failure::Failure;
use crate::options::Options;
use crate::ranks::Control;

/// A kind of measurement that is no sweep over sizes. Each has a folder in `job`.
pub struct Measurement {
    pub spec: Spec,
    /// The last line of its help.
    pub defaults: fn() -> String,
    /// All ranks call it together, and get the same result.
    pub run: fn(&Options, &Site, &Control) -> Result<(), Failure>,
}

#[derive(Clone, Copy)]
pub enum Subject {
    Benchmark(&'static dyn Benchmark),
    Measurement(&'static Measurement),
}

impl Subject {
    /// Those that OMB does not have.
    pub const CLUSTER_CHECKS: [Self; catalog::CLUSTER_CHECKS.len()] = [
        Self::Measurement(&suite::MEASUREMENT),
        Self::Measurement(&link_map::MEASUREMENT),
        Self::Benchmark(&TrainStep),
        Self::Measurement(&congestion::MEASUREMENT),
        Self::Measurement(&tune::MEASUREMENT),
    ];

    pub fn find(spelling: &str) -> Option<Self> {
        let entry = catalog::find(spelling)?;
        let mut all = benchmarks::all()
            .map(Self::Benchmark)
            .chain(Self::CLUSTER_CHECKS);
        all.find(|subject| subject.spec().entry == entry)
    }

    pub fn spec(self) -> Spec {
        match self {
            Self::Benchmark(benchmark) => benchmark.spec(),
            Self::Measurement(measurement) => measurement.spec,
        }
    }

    pub fn defaults(self) -> String {
        match self {
            Self::Benchmark(benchmark) => benchmark.spec().defaults(),
            Self::Measurement(measurement) => (measurement.defaults)(),
        }
    }

    pub(super) fn run(
        self,
        options: Options,
        site: &Site,
        control: &Control,
    ) -> Result<(), Failure> {
        match self {
            Self::Benchmark(benchmark) => measuring::benchmark(benchmark, options, site, control),
            Self::Measurement(measurement) => (measurement.run)(&options, site, control),
        }
    }
}
