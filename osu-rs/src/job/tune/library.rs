//! What the tuner needs to know of a library. Only rank 0 asks.

use std::collections::BTreeMap;
use std::ops::Range;

use osu_model::library::Vendor;
use osu_model::rules::Summary;
use serde::{Deserialize, Serialize};

use super::mpich::Mpich;
use super::open_mpi::OpenMpi;
use crate::benchmarks::Site;
use crate::sys::Variables;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Algorithm {
    /// One word.
    pub name: String,
    /// The values of control variables that choose it.
    pub choice: Vec<(String, i32)>,
    /// It is raced only from so many bytes and elements on, and on multiples of so many elements.
    pub least_bytes: usize,
    pub least_count: usize,
    pub count_step: Option<usize>,
    /// Itself, and the conditions on a call that it needs, as the library's file has them.
    pub rule: String,
    pub guards: Vec<String>,
}

impl Algorithm {
    pub const DEFAULT_NAME: &str = "default";

    pub fn fits(&self, bytes: usize, count: usize) -> bool {
        bytes >= self.least_bytes
            && count >= self.least_count
            && count.is_multiple_of(self.count_step.unwrap_or(1))
    }
}

/// A collective's algorithms.
#[derive(Default)]
pub struct Field {
    /// The library's own choice comes first.
    pub algorithms: Vec<Algorithm>,
    /// Names, and why they cannot run in this job.
    pub left_out: Vec<(String, String)>,
    /// A variable of the environment that forces an algorithm now, and the value that ends that.
    pub forced: Option<(String, &'static str)>,
}

/// An algorithm for some sizes, in the bytes of the benchmark's table.
#[derive(Debug, PartialEq)]
pub struct Rule {
    pub sizes: Range<usize>,
    pub algorithm: Algorithm,
}

/// By collective, in the order of their sizes. None of the lists is empty.
pub type Rules<'a> = BTreeMap<&'a str, Vec<Rule>>;

/// How the job's ranks lie on its hosts.
#[derive(Clone, Copy)]
pub struct Layout {
    pub ranks: usize,
    pub hosts: usize,
}

impl Layout {
    /// Whether messages go both within hosts and between them.
    pub fn has_two_levels(self) -> bool {
        1 < self.hosts && self.hosts < self.ranks
    }
}

pub trait Library {
    /// An error says what would pass rules for this collective by.
    fn field(&self, collective: &str) -> Result<Field, String>;

    /// The text of each file, by what its name adds to the rules file's. The `summary` gets what
    /// switches them on, and opens them.
    fn files(&self, rules: &Rules, summary: &mut Summary) -> Vec<(&'static str, String)>;

    /// What a user must know before switching these rules on.
    fn caution(&self, _: &Rules) -> Option<String> {
        None
    }
}

/// Whether a communicator keeps the algorithms that were set when it was made. Otherwise each call
/// reads them anew.
pub fn binds_to_communicator(site: &Site) -> bool {
    site.library.vendor == Vendor::OpenMpi
}

/// An error says why this job cannot be tuned at all.
pub fn open<'a>(site: &Site, variables: &'a Variables) -> Result<Box<dyn Library + 'a>, String> {
    let layout = Layout {
        ranks: site.comm.size() as usize,
        hosts: site.hosts.count,
    };
    let path = site
        .run
        .as_ref()
        .and_then(|run| run.library.path.as_deref());
    match (site.library.vendor, site.library.version[0]) {
        (Vendor::OpenMpi, 4 | 5) => Ok(Box::new(OpenMpi::new(variables, layout)?)),
        (Vendor::Mpich, 4..) => Ok(Box::new(Mpich::new(variables, layout, path)?)),
        (vendor, _) => Err(format!(
            "tune knows the rules files of Open MPI 4 and 5 and of MPICH from 4 on, but this is {}{}",
            site.library,
            match vendor {
                Vendor::IntelMpi =>
                    "; it has a tuner of its own, which I_MPI_TUNING_MODE=auto starts",
                _ => "",
            }
        )),
    }
}

/// Rules that are in force would be raced as the default, or take the place of every algorithm.
pub fn refuse_rules_in_force(
    variables: &Variables,
    setting: &str,
    prefix: &str,
) -> Result<(), String> {
    match variables.value(setting).filter(|path| !path.is_empty()) {
        Some(path) => Err(format!(
            "the rules in {path} are in force, so the library's own choices cannot be measured; launch tune with {prefix}{setting} set to nothing"
        )),
        None => Ok(()),
    }
}
