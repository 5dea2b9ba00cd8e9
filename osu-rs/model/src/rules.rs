//! What `osu tune` and `osu-lab` both know about the rules by which a library chooses algorithms.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The collectives that can be tuned, in the order in which they are.
pub const COLLECTIVES: [&str; 7] = [
    "allreduce",
    "bcast",
    "reduce",
    "allgather",
    "alltoall",
    "reduce_scatter",
    "barrier",
];

/// The version of [`Summary`] that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;
const MARK: &str = " osu-tune: ";

/// The setting with which Open MPI forces an algorithm on a collective.
pub fn open_mpi_setting(collective: &str) -> String {
    format!("coll_tuned_{collective}_algorithm")
}

/// The same for MPICH.
pub fn mpich_setting(collective: &str) -> String {
    format!(
        "MPIR_CVAR_{}_INTRA_ALGORITHM",
        collective.to_ascii_uppercase()
    )
}

/// Whether such a setting's value is any other than the library's own choice.
pub fn is_forced(value: &str) -> bool {
    !["", "0", "ignore", "auto"].contains(&value)
}

/// The comment that opens a rules file: what the rules hold for, and what switches them on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Summary {
    pub format_version: u32,
    /// Such as `Open MPI 4.1.4`.
    pub library: String,
    pub ranks: u32,
    pub nodes: u32,
    /// By collective, the sizes that were raced. A barrier has none.
    pub sizes: BTreeMap<String, Vec<u64>>,
    /// The environment variables with fixed values.
    pub variables: BTreeMap<String, String>,
    /// Those that name a file, each with what that file's name adds to the rules file's.
    pub files: BTreeMap<String, String>,
}

impl Summary {
    /// One line, for a file whose comments begin with `start`.
    pub fn comment(&self, start: &str) -> String {
        let json = serde_json::to_string(self).expect("the map keys are all text");
        format!("{start}{MARK}{json}\n")
    }

    /// `None` if the text has no such comment.
    pub fn find(text: &str) -> Option<serde_json::Result<Self>> {
        let (_, json) = text.lines().find_map(|line| line.split_once(MARK))?;
        Some(serde_json::from_str(json))
    }

    /// The environment that switches on the rules in the file at this absolute `path`.
    pub fn switch(&self, path: &str) -> BTreeMap<String, String> {
        let file = |(name, ending): (&String, &String)| (name.clone(), format!("{path}{ending}"));
        (self.variables.clone().into_iter())
            .chain(self.files.iter().map(file))
            .collect()
    }
}
