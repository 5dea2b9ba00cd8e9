//! The opening line: how and where a run was made.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

/// Everything that is known before the first measurement.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub format_version: u32,
    pub osu_rs_version: String,
    /// Seconds since 1970.
    pub time: f64,
    /// The command line, program first.
    pub arguments: Vec<String>,
    pub library: Library,
    /// As [`Launch::launcher`](crate::launcher::Launch); `None` if there was none.
    pub launcher: Option<String>,
    pub clock: Clock,
    /// Rank 0's MPI tuning variables.
    pub environment: BTreeMap<String, String>,
    /// Whether any rank ran under a tracer, which inflates its times.
    pub traced: bool,
    /// How the MPI library moves messages, where it tells.
    pub transport: Option<String>,
    pub nodes: Vec<Node>,
    /// One entry a rank, in rank order.
    pub ranks: Vec<Rank>,
}

impl Run {
    /// Gives each rank's host the name that findings use. A pod is gone by the time that anyone
    /// reads of it, so it goes by its Kubernetes node.
    pub fn named_by_node(mut self) -> Self {
        let mut first_hosts = HashMap::new();
        let places = self.ranks.iter().map(|rank| {
            let first_host = *first_hosts.entry(rank.node).or_insert(&rank.host);
            let node = self.nodes.get(rank.node as usize).map(|node| &*node.name);
            let is_told = |node: &&str| !node.is_empty() && node != first_host;
            (&*rank.host, node.filter(is_told))
        });
        let labels = host_labels(&Vec::from_iter(places));
        for (rank, label) in self.ranks.iter_mut().zip(labels) {
            rank.host = label;
        }
        self
    }
}

/// For each host name with its Kubernetes node: the node, or `NODE/POD` where it has several pods.
pub fn host_labels(places: &[(&str, Option<&str>)]) -> Vec<String> {
    // The node's one host, or `None` once it has shown a second.
    let mut only_hosts = HashMap::new();
    for (host, node) in places {
        let only = only_hosts.entry(node).or_insert(Some(host));
        *only = only.filter(|only| *only == host);
    }
    let label = |(host, node): &(&str, Option<&str>)| match (node, only_hosts[node]) {
        (None, _) => (*host).to_owned(),
        (Some(node), Some(_)) => (*node).to_owned(),
        (Some(node), None) => format!("{node}/{host}"),
    };
    places.iter().map(label).collect()
}

/// The MPI library that was loaded.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Library {
    /// Such as `Open MPI 4.1.4`.
    pub name: String,
    /// The version of the MPI standard, such as `3.1`.
    pub standard: String,
    /// The shared object's file.
    pub path: Option<String>,
}

/// The clock that timed the run. Its cost is recorded, never subtracted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Clock {
    pub source: String,
    pub cost_ns: f64,
    pub resolution_ns: f64,
}

/// One running kernel. Two containers on one machine are on one node.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Node {
    /// The kernel's boot id, or the host name where that cannot be read.
    pub id: String,
    /// Its name in Kubernetes, or else the host name of its lowest rank.
    pub name: String,
    /// As `uname -sr` and `uname -m` print it.
    pub kernel: String,
    pub cpu_model: Option<String>,
    /// The transparent huge page mode: `always`, `madvise` or `never`.
    pub huge_page_mode: Option<String>,
}

/// Where one rank ran.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rank {
    pub rank: u32,
    pub host: String,
    /// An index into [`Run::nodes`].
    pub node: u32,
    /// The CPUs it may run on, such as `0-3,8`.
    pub cpu_set: String,
    /// The physical cores of those CPUs, each named by its lowest CPU.
    pub cores: String,
    /// The NUMA nodes of those CPUs.
    pub numa_nodes: Vec<u32>,
    /// The container runtime, where there is a sign of one.
    pub container: Option<String>,
    pub pod: Option<String>,
    /// The tightest CPU quota of its cgroup and that group's ancestors, in CPUs.
    pub cpu_quota: Option<f64>,
    /// Each of those quotas, innermost first.
    pub cpu_limits: Vec<CpuLimit>,
    /// The size of `/dev/shm`.
    pub shm_bytes: Option<u64>,
    /// Whether it may read the memory of the node's other ranks; `None` if it is alone there.
    pub single_copy: Option<bool>,
    /// With `-d`: the GPU's name, and the id by which ranks that share one are told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_uuid: Option<String>,
    pub traced: bool,
}

/// The CPU quota of one cgroup.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CpuLimit {
    /// Equal for the ranks of a node that share the cgroup.
    pub id: String,
    /// The cgroup's path, as the rank sees it.
    pub cgroup: String,
    pub cpus: f64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pods_go_by_their_node_and_other_hosts_keep_their_names() {
        let node = |name: &str| Node {
            name: name.into(),
            ..Node::default()
        };
        let rank = |(host, node): (&str, u32)| Rank {
            host: host.into(),
            node,
            ..Rank::default()
        };
        #[rustfmt::skip]
        let hosts = [("w0", 0), ("w0", 0), ("w1", 1), ("w2", 1), ("a", 2), ("b", 2), ("lost", 9)];
        let run = Run {
            nodes: ["gke-1", "gke-2", "a"].map(node).into(),
            ranks: hosts.map(rank).into(),
            ..Run::default()
        };
        let named = Vec::from_iter(run.named_by_node().ranks.into_iter().map(|rank| rank.host));
        assert_eq!(named.join(" "), "gke-1 gke-1 gke-2/w1 gke-2/w2 a b lost");
    }
}
