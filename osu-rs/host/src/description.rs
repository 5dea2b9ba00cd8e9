//! Where this rank runs.

use std::path::Path;

use nix::sys::statvfs::statvfs;
use nix::sys::utsname::uname;
use osu_model::record::{Node, Rank};
use serde::{Deserialize, Serialize};

use crate::quota::Quotas;
use crate::single_copy::Identity;
use crate::topology::{self, Topology};
use crate::{container, cpu_list, files};

/// What one rank knows about itself.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Description {
    /// Without `rank`, `node` and `single_copy`, which take the other ranks to know.
    pub rank: Rank,
    pub node: Node,
    pub identity: Identity,
}

/// Call it after `MPI_Init`, which may bind the process.
pub fn describe() -> Description {
    let mut own = describe_without_topology();
    Topology::own().locate(&mut own.rank);
    own
}

/// The same, less what [`Topology::locate`] adds.
pub fn describe_without_topology() -> Description {
    let root = Path::new("/");
    let host = host_name();
    let container = container::detect(root, &host, |name| std::env::var(name).ok());
    let cpu_limits = Quotas::find(root).map_or_else(Vec::new, |quotas| quotas.limits());
    let status = files::text("/proc/thread-self/status").unwrap_or_default();
    Description {
        node: node(&host),
        rank: Rank {
            host,
            cpu_set: cpu_list::format(topology::allowed_cpus().iter().copied()),
            container: container.runtime,
            pod: container.pod,
            cpu_quota: cpu_limits.iter().map(|limit| limit.cpus).reduce(f64::min),
            cpu_limits,
            shm_bytes: shm_bytes(),
            traced: files::field(&status, "TracerPid").is_some_and(|pid| pid != 0),
            ..Rank::default()
        },
        identity: Identity::own(),
    }
}

pub fn host_name() -> String {
    uname().map_or_else(
        |_| "unknown".to_owned(),
        |system| system.nodename().to_string_lossy().into_owned(),
    )
}

/// A pod's host name is its own, so the chart tells it its node's.
pub fn kubernetes_node() -> Option<String> {
    std::env::var("OSU_NODE_NAME")
        .ok()
        .filter(|name| !name.is_empty())
}

pub fn node_id() -> String {
    let boot_id = files::lasting_text("/proc/sys/kernel/random/boot_id".into());
    boot_id
        .filter(|id| !id.is_empty())
        .unwrap_or_else(host_name)
}

fn node(host: &str) -> Node {
    let kernel = uname().map(|system| {
        let parts = [system.sysname(), system.release(), system.machine()];
        parts.map(|part| part.to_string_lossy()).join(" ")
    });
    let modes = files::text("/sys/kernel/mm/transparent_hugepage/enabled").unwrap_or_default();
    Node {
        id: node_id(),
        name: kubernetes_node().unwrap_or_else(|| host.to_owned()),
        kernel: kernel.unwrap_or_default(),
        cpu_model: cpu_model(),
        // The file reads `always [madvise] never`.
        huge_page_mode: modes.split(['[', ']']).nth(1).map(str::to_owned),
    }
}

/// Stops at the first CPU's entry: the whole file is slow to make on a large node.
fn cpu_model() -> Option<String> {
    use std::io::{BufRead, BufReader};
    let file = BufReader::new(std::fs::File::open("/proc/cpuinfo").ok()?);
    file.lines().map_while(Result::ok).find_map(|line| {
        let (key, model) = line.split_once(':')?;
        matches!(key.trim(), "model name" | "cpu").then(|| model.trim().to_owned())
    })
}

/// A tmpfs with no limit has size 0, and gives `None`.
fn shm_bytes() -> Option<u64> {
    let shm = statvfs("/dev/shm").ok()?;
    let bytes = u128::from(shm.blocks()) * u128::from(shm.fragment_size());
    u64::try_from(bytes).ok().filter(|&bytes| bytes > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_description_agrees_with_the_kernel() {
        let Description { rank, node, .. } = describe();
        let status = files::text("/proc/thread-self/status").unwrap();
        let allowed = cpu_list::parse(files::value(&status, "Cpus_allowed_list").unwrap());
        let cpus = cpu_list::parse(&rank.cpu_set);
        assert!(!cpus.is_empty() && cpus.is_subset(&allowed));
        assert!((1..=cpus.len()).contains(&cpu_list::parse(&rank.cores).len()));
        assert!(!rank.numa_nodes.is_empty());
        assert_eq!(Some(rank.host), files::text("/proc/sys/kernel/hostname"));
        assert!(node.kernel.starts_with("Linux "));
        assert_eq!(node.id.len(), 36);
    }
}
