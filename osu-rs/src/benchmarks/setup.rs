//! What a job offers its benchmarks, and what one of them keeps from its first size to its last.

use std::cell::RefCell;
use std::fmt::Display;
use std::rc::Rc;

use super::train_step::Replay;
use crate::data::Derived;
use crate::failure::Failure;
use crate::sys::{Comm, Gpu, Graph, RemoteWindow, Sleeper, has_call};

/// The job's ranks and library.
pub struct Site {
    pub comm: Comm,
    /// Each rank's host. Hosts are numbered in the order of their processor names.
    pub hosts: Vec<u32>,
    /// Whether MPI was started for several threads.
    pub has_threads: bool,
    /// Such as `Open MPI 4.1.4`.
    pub library: String,
    /// How long MPI took to start on this rank.
    pub start_up_seconds: f64,
    /// This rank's GPU, if the job asked for buffers on one.
    pub gpu: Option<Gpu>,
}

impl Site {
    /// Demands a `call`, which is part of a `feature` of MPI 4.
    pub fn require(&self, feature: &str, call: &str) -> Result<(), Unfit> {
        if has_call(call) {
            Ok(())
        } else {
            Err(self.lacks(feature, call))
        }
    }

    pub fn lacks(&self, feature: &str, call: &str) -> Unfit {
        Unfit::Library(format!(
            "{} does not support {feature}: it has no {call}",
            self.library
        ))
    }
}

/// Why a job cannot run a benchmark, whatever its sizes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unfit {
    /// Their number or their placement.
    Ranks(String),
    Library(String),
}

impl From<Unfit> for Failure {
    fn from(unfit: Unfit) -> Self {
        match unfit {
            Unfit::Ranks(reason) => Self::Usage(reason),
            Unfit::Library(reason) => Self::Run(reason),
        }
    }
}

/// Dropping it frees its MPI objects, so all ranks drop it together.
#[derive(Default)]
pub struct Setup {
    pub derived: Option<Derived>,
    pub graph: Option<Rc<Graph>>,
    /// The most sources or destinations that any rank has in the graph.
    pub most_neighbors: usize,
    pub window: RefCell<Option<Rc<RemoteWindow>>>,
    pub replay: Option<Rc<Replay>>,
    pub _sleepers: Vec<Sleeper>,
    /// OMB's lines round the title, and after the last table.
    pub above_title: String,
    pub below_title: String,
    pub trailer: String,
    /// For the record: the choices that change what is measured.
    pub settings: Vec<(&'static str, String)>,
}

impl Setup {
    pub fn with(mut self, setting: &'static str, value: impl Display) -> Self {
        self.settings.push((setting, value.to_string()));
        self
    }
}
