//! Which host each rank runs on, by the name that MPI has for it.

use std::collections::BTreeMap;

use osu_model::record::host_labels;
use osu_model::words;
use serde::{Deserialize, Serialize};

use super::Control;

/// How many ranks a message names.
const NAMED: usize = 8;

/// What one rank knows of the hosts. Only rank 0 knows of every rank.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Hosts {
    pub ranks: u32,
    pub count: usize,
    /// The lowest rank that is not on rank 0's host.
    pub first_elsewhere: Option<u32>,
    /// This rank's number among those of its host.
    pub local_rank: u32,
    /// On rank 0, each rank's host. Hosts are numbered in the order of their names.
    #[serde(skip)]
    pub numbers: Vec<u32>,
    /// As messages name a rank's host: this rank's, and those of the first few.
    labels: BTreeMap<u32, String>,
}

impl Hosts {
    /// All ranks call this together. `node` is the Kubernetes node of a pod.
    pub fn find(control: &Control, rank: u32, name: String, node: Option<String>) -> Self {
        let all = control.gather(&(name, node));
        let whole = all.map(Self::of_all);
        let (mut hosts, own) = control.deal(|| {
            let whole = whole.as_ref().expect("rank 0 has gathered");
            let mut common = whole.clone();
            common.labels.retain(|rank, _| *rank as usize <= NAMED);
            let mut seen = vec![0; whole.count];
            let own = |(host, label): (&u32, &String)| {
                seen[*host as usize] += 1;
                (seen[*host as usize] - 1, label.clone())
            };
            let each = whole.numbers.iter().zip(whole.labels.values()).map(own);
            (common, each.collect())
        });
        let (local_rank, label) = own.expect("each rank was dealt its own");
        hosts.local_rank = local_rank;
        hosts.labels.insert(rank, label);
        whole.unwrap_or(hosts)
    }

    fn of_all(places: Vec<(String, Option<String>)>) -> Self {
        let mut names = Vec::from_iter(places.iter().map(|(name, _)| name));
        names.sort_unstable();
        names.dedup();
        let number = |(name, _): &(String, _)| names.partition_point(|other| *other < name) as u32;
        let numbers = Vec::from_iter(places.iter().map(number));
        let elsewhere = numbers.iter().position(|host| *host != numbers[0]);
        let places = places.iter().map(|(name, node)| (&**name, node.as_deref()));
        Self {
            ranks: numbers.len() as u32,
            count: names.len(),
            first_elsewhere: elsewhere.map(|rank| rank as u32),
            local_rank: 0,
            labels: (0..).zip(host_labels(&Vec::from_iter(places))).collect(),
            numbers,
        }
    }

    /// On rank 0, each rank's host as messages name it.
    pub fn labels(&self) -> impl Iterator<Item = &String> {
        self.labels.values()
    }

    /// Such as `rank 1 on n2, rank 3 on n4`.
    pub fn of(&self, ranks: impl IntoIterator<Item = u32>) -> String {
        let place = |rank| match self.labels.get(&rank) {
            Some(label) => format!("rank {rank} on {label}"),
            None => format!("rank {rank}"),
        };
        words::some_of(ranks.into_iter().map(place), NAMED)
    }
}
