//! Which host each rank runs on, by the name that MPI has for it.

use osu_model::words;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Hosts {
    /// In ascending order, each once.
    names: Vec<String>,
    /// Each rank's index into the names.
    pub numbers: Vec<u32>,
}

impl Hosts {
    /// From each rank's name.
    pub fn new(of_ranks: Vec<String>) -> Self {
        let mut names = of_ranks.clone();
        names.sort_unstable();
        names.dedup();
        let number = |name| names.partition_point(|other| other < name) as u32;
        let numbers = of_ranks.iter().map(number).collect();
        Self { names, numbers }
    }

    pub fn count(&self) -> usize {
        self.names.len()
    }

    /// Such as `rank 1 on n2, rank 3 on n4`.
    pub fn of(&self, ranks: impl IntoIterator<Item = u32>) -> String {
        let name = |rank: u32| &self.names[self.numbers[rank as usize] as usize];
        let place = |rank| format!("rank {rank} on {}", name(rank));
        words::some_of(ranks.into_iter().map(place), 8)
    }
}
