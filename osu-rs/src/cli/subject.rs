//! What a launch can be asked to run.

use osu_model::catalog;

use crate::benchmarks::{self, Benchmark, Spec, TrainStep};
use crate::job::{link_map, suite};

#[derive(Clone, Copy)]
pub enum Subject {
    Benchmark(&'static dyn Benchmark),
    Suite,
    LinkMap,
}

impl Subject {
    /// Those that OMB does not have.
    pub const CLUSTER_CHECKS: [Self; 3] = [Self::Suite, Self::LinkMap, Self::Benchmark(&TrainStep)];

    pub fn find(spelling: &str) -> Option<Self> {
        let name = catalog::short_name(spelling);
        let mut all = benchmarks::all()
            .map(Self::Benchmark)
            .chain(Self::CLUSTER_CHECKS);
        all.find(|subject| subject.spec().name == name)
    }

    pub fn spec(self) -> Spec {
        match self {
            Self::Benchmark(benchmark) => benchmark.spec(),
            Self::Suite => suite::SPEC,
            Self::LinkMap => link_map::SPEC,
        }
    }

    /// The first and the last line of its help.
    pub(super) fn description(self) -> (String, String) {
        let spec = self.spec();
        match self {
            Self::Suite => (
                "Run every benchmark that fits the job, in one launch".into(),
                suite::defaults(),
            ),
            Self::LinkMap => (
                "Measure every pair of ranks or nodes, and name the slow ones".into(),
                "Defaults: -m 8:1M --timeout 60.".into(),
            ),
            _ if spec.name == TrainStep.spec().name => (
                "Replay the communication of a data-parallel training step".into(),
                spec.defaults(),
            ),
            _ => (format!("OSU {}", spec.entry().title), spec.defaults()),
        }
    }
}
