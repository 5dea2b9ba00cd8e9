//! A benchmark once it is set up for a job.

use std::collections::BTreeMap;
use std::fmt::Display;

use osu_model::known_fault::Circumstance;
use osu_model::record::Warning;
use serde::{Deserialize, Serialize};

use super::Case;
use crate::data::Mismatch;
use crate::engine::{Buffers, Figure, Layout, Loops, Meter, Outcome};
use crate::sheet::Design;
use crate::sys::MAX_COUNT;

/// What the engine needs to know to run a benchmark. It holds the family's own options and state.
/// Dropping it frees its MPI objects, so all ranks drop it together.
pub trait Workload {
    /// The memory that this rank needs. It never shrinks as the size grows.
    fn layout(&self, case: &Case) -> Layout;

    /// Prepares the operation on these buffers. All ranks call this together.
    fn kernel(&self, case: &Case, buffers: &Buffers) -> Box<dyn Loops>;

    /// The same for a blocking collective, one call at a time.
    fn single_calls(&self, _case: &Case, _buffers: &Buffers) -> Option<Box<dyn Calls>> {
        None
    }

    /// How times become the table's figure.
    fn figure(&self, _case: &Case) -> Figure {
        Figure::Latency { legs: 1 }
    }

    /// In a bandwidth test, the ranks that this one's stream of data goes to.
    fn receivers(&self, _case: &Case) -> Vec<u32> {
        Vec::new()
    }

    /// Measures one size. Only a benchmark with several timed loops needs its own.
    fn measure(&self, case: &Case, meter: &mut Meter) -> Outcome {
        meter.measure(self.figure(case), &|buffers| self.kernel(case, buffers))
    }

    /// The case that `-c` runs, and how many of its rounds stand for one iteration.
    fn validation<'a>(&self, case: &Case<'a>) -> (Case<'a>, u64) {
        (*case, 1)
    }

    /// The bytes that it asks the library for, on top of its layout.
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

    /// The bytes of the table's size that the call really moves.
    fn moved_bytes(&self, case: &Case) -> usize {
        case.transmitted()
    }

    /// What about this case some libraries are known to get wrong.
    fn circumstance(&self, _case: &Case) -> Option<Circumstance> {
        None
    }
}

/// A collective that its caller surrounds and times, on a communicator that may return errors.
pub trait Calls {
    /// Gives the seconds of one call.
    fn time(&mut self) -> f64;
    /// One call with the data of a `round` of `-c`.
    fn check(&mut self, round: u64) -> Result<(), Fault>;
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Fault {
    /// The library returned an error.
    Refused,
    WrongData(Mismatch),
}

pub struct Setup {
    pub workload: Box<dyn Workload>,
    pub design: Design,
    /// For the record: the choices that change what is measured, and what the library chose.
    pub settings: BTreeMap<String, String>,
    pub observed: BTreeMap<String, String>,
    pub warnings: Vec<Warning>,
    /// Sizes are multiples of this many elements.
    pub partitions: Option<u32>,
    /// The one size of [`Sizes::Own`](super::Sizes::Own).
    pub own_size: Option<usize>,
    /// Each rank's threads, in a threaded benchmark.
    pub threads: Vec<u32>,
}

impl Setup {
    pub fn new(workload: impl Workload + 'static, design: Design) -> Self {
        Self {
            workload: Box::new(workload),
            design,
            settings: BTreeMap::new(),
            observed: BTreeMap::new(),
            warnings: Vec::new(),
            partitions: None,
            own_size: None,
            threads: Vec::new(),
        }
    }

    pub fn with(self, setting: &str, value: impl Display) -> Self {
        self.with_some(setting, Some(value))
    }

    pub fn with_some(mut self, setting: &str, value: Option<impl Display>) -> Self {
        let entry = value.map(|value| (setting.to_owned(), value.to_string()));
        self.settings.extend(entry);
        self
    }
}
