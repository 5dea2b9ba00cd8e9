//! The benchmarks. Each family owns its options, its state and its columns.

mod case;
mod collective;
mod one_sided;
mod overlap;
mod point_to_point;
mod site;
mod spec;
mod startup;
mod train_step;
mod workload;

use std::sync::LazyLock;

pub use case::Case;
use osu_model::catalog::{self, Entry, Family};
pub use site::Site;
pub use spec::{Help, Ranks, Sizes, Spec};
pub use train_step::TrainStep;
pub use workload::{Calls, Fault, Setup, Workload};

use crate::failure::Failure;
use crate::options::Options;
use crate::ranks::Control;

pub trait Benchmark: Send + Sync {
    fn spec(&self) -> Spec;

    /// Refuses what the job cannot do, and makes what lasts over all sizes. All ranks call this
    /// together, and get the same result.
    fn set_up(&self, options: &Options, site: &Site, control: &Control) -> Result<Setup, Failure>;
}

type Describe = fn(&'static Entry) -> Box<dyn Benchmark>;

const fn description(entry: &Entry) -> Option<Describe> {
    match entry.family {
        Family::PointToPoint => point_to_point::description(entry),
        Family::OneSided => one_sided::description(entry),
        Family::Startup => startup::description(entry),
        _ => collective::description(entry),
    }
}

const _: () = {
    let mut rest = catalog::BENCHMARKS;
    while let [entry, others @ ..] = rest {
        assert!(
            description(entry).is_some(),
            "a benchmark in the catalog has no description that fits it"
        );
        rest = others;
    }
};

/// In the catalog's order.
pub fn all() -> impl Iterator<Item = &'static dyn Benchmark> {
    static ALL: LazyLock<Vec<Box<dyn Benchmark>>> = LazyLock::new(|| {
        let describe = |entry| description(entry).expect("checked when compiling")(entry);
        catalog::BENCHMARKS.iter().map(describe).collect()
    });
    ALL.iter().map(Box::as_ref)
}
