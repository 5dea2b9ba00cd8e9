//! What a job offers its benchmarks.

use osu_model::library::Mpi;
use osu_model::record::Run;

use crate::failure::Failure;
use crate::ranks::Hosts;
use crate::sys::{Comm, Gpu, has_call};

/// The job's ranks and library.
pub struct Site {
    pub comm: Comm,
    pub hosts: Hosts,
    pub library: &'static Mpi,
    /// How long MPI took to start on this rank.
    pub start_up_seconds: f64,
    /// If the job asked for one: this rank's GPU, or why all ranks make do with host memory.
    pub gpu: Option<Result<Gpu, String>>,
    /// On rank 0, the record's opening line.
    pub opening: Option<Run>,
    /// The same, with the hosts as findings name them.
    pub run: Option<Run>,
}

impl Site {
    pub fn open_gpu(&self) -> Option<&Gpu> {
        self.gpu.as_ref()?.as_ref().ok()
    }

    /// Demands a `call`, which is part of a `feature` of MPI 4.
    pub fn require(&self, feature: &str, call: &str) -> Result<(), Failure> {
        if has_call(call) {
            Ok(())
        } else {
            Err(self.lacks(feature, call))
        }
    }

    pub fn lacks(&self, feature: &str, call: &str) -> Failure {
        Failure::Run(format!(
            "{} does not support {feature}: it has no {call}",
            self.library
        ))
    }
}
