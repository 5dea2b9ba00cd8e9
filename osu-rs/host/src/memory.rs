//! How much memory this process can still take.

use std::cell::LazyCell;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::cgroup::{self, Cgroup, Version};
use crate::{description, files};

/// Version 1 writes "no limit" as a number just under 2^63.
const UNLIMITED: u64 = 1 << 62;

/// A pool that this process's memory comes from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemoryRoom {
    /// Equal for the ranks that share the pool.
    pub id: String,
    /// Such as `the memory of node n1`.
    pub what: String,
    /// Includes page cache that the kernel can reclaim, but no swap.
    pub available_bytes: u64,
}

/// The node's pool, then that of each memory cgroup that limits this process.
pub fn memory_room() -> Vec<MemoryRoom> {
    let (node, host) = (description::node_id(), description::host_name());
    rooms(Path::new("/"), &node, &host)
}

/// The size of the reserved huge pages, and their pools: the node's, then that of each cgroup.
/// Kubernetes gives a pod that asks for none a limit of 0, which a write finds out by SIGBUS.
pub fn huge_page_room() -> Option<(usize, Vec<MemoryRoom>)> {
    huge_page_rooms(Path::new("/"), &description::node_id())
}

fn huge_page_rooms(root: &Path, node: &str) -> Option<(usize, Vec<MemoryRoom>)> {
    let meminfo = files::text(root.join("proc/meminfo"))?;
    let field = |key| files::field(&meminfo, key);
    let size = field("Hugepagesize")? << 10;
    let free = field("HugePages_Free")?.saturating_sub(field("HugePages_Rsvd")?);
    let room = |id: String, available_bytes| MemoryRoom {
        id,
        what: "a pool of huge pages".into(),
        available_bytes,
    };
    let label = match size.ilog2() {
        30.. => format!("{}GB", size >> 30),
        20.. => format!("{}MB", size >> 20),
        _ => format!("{}KB", size >> 10),
    };
    let limited = |group: Cgroup| {
        let files = match group.version {
            Version::V1 => ["limit_in_bytes", "usage_in_bytes"],
            Version::V2 => ["max", "current"],
        };
        let [limit, used] = files.map(|file| group.number(&format!("hugetlb.{label}.{file}")));
        Some(room(
            format!("{node}/{}", group.id()),
            limit?.saturating_sub(used?),
        ))
    };
    let mut rooms = vec![room(node.to_owned(), free * size)];
    rooms.extend(
        cgroup::lineage(root, "hugetlb")
            .into_iter()
            .filter_map(limited),
    );
    Some((size as usize, rooms))
}

fn rooms(root: &Path, node: &str, host: &str) -> Vec<MemoryRoom> {
    let meminfo = files::text(root.join("proc/meminfo")).unwrap_or_default();
    let whole = files::field(&meminfo, "MemAvailable").map(|kib| MemoryRoom {
        id: node.to_owned(),
        what: format!("the memory of node {host}"),
        available_bytes: kib.saturating_mul(1024),
    });
    let lineage = cgroup::lineage(root, "memory");
    let groups = lineage.iter().enumerate().filter_map(|(depth, group)| {
        Some(MemoryRoom {
            available_bytes: available(group, depth + 1 == lineage.len())?,
            id: format!("{node}/{}", group.id()),
            what: format!("the memory limit of cgroup {} on {host}", group.name),
        })
    });
    whole.into_iter().chain(groups).collect()
}

/// `None` if the group has no limit.
fn available(group: &Cgroup, topmost: bool) -> Option<u64> {
    // The kernel takes long to add this up, and most groups have no limit.
    let stat = LazyCell::new(|| group.text("memory.stat").unwrap_or_default());
    let field = |key| files::field(&stat, key);
    let (limit, used, cache) = match group.version {
        Version::V1 => (
            // This figure includes the limits of ancestors that are out of sight.
            (topmost
                .then(|| field("hierarchical_memory_limit"))
                .flatten())
            .or_else(|| group.number("memory.limit_in_bytes"))?,
            "memory.usage_in_bytes",
            ["total_active_file", "total_inactive_file"],
        ),
        Version::V2 => (
            group.number("memory.max")?,
            "memory.current",
            ["active_file", "inactive_file"],
        ),
    };
    if limit >= UNLIMITED {
        return None;
    }
    let cache: u64 = cache.into_iter().filter_map(field).sum();
    let held = group.number(used).unwrap_or(0).saturating_sub(cache);
    Some(limit.saturating_sub(held))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cgroup::V2_MOUNT;
    use crate::files::fake_root;

    fn available_bytes(files: &[(&str, &str)]) -> Vec<u64> {
        let rooms = rooms(fake_root(files).path(), "id", "n1");
        rooms.iter().map(|room| room.available_bytes).collect()
    }

    #[test]
    fn a_v2_ancestor_limits_memory_and_its_page_cache_is_available() {
        let stat = "file 900\nshmem 600\nactive_file 100\ninactive_file 200";
        let files = [
            V2_MOUNT,
            ("proc/meminfo", "MemFree: 1 kB\nMemAvailable: 8 kB"),
            ("proc/self/cgroup", "0::/pod/app"),
            ("sys/fs/cgroup/pod/app/memory.max", "max"),
            ("sys/fs/cgroup/pod/memory.max", "5000"),
            ("sys/fs/cgroup/pod/memory.current", "1000"),
            ("sys/fs/cgroup/pod/memory.stat", stat),
        ];
        assert_eq!(available_bytes(&files), [8192, 4300]);
    }

    #[test]
    fn a_pod_that_asked_for_no_huge_pages_has_none_although_its_node_has() {
        let root = fake_root(&[
            V2_MOUNT,
            (
                "proc/meminfo",
                "HugePages_Free: 9\nHugePages_Rsvd: 1\nHugepagesize: 2048 kB",
            ),
            ("proc/self/cgroup", "0::/pod"),
            ("sys/fs/cgroup/pod/hugetlb.2MB.max", "0"),
            ("sys/fs/cgroup/pod/hugetlb.2MB.current", "0"),
        ]);
        let (size, rooms) = huge_page_rooms(root.path(), "id").unwrap();
        let available: Vec<_> = rooms.iter().map(|room| room.available_bytes).collect();
        assert_eq!((size, available), (2 << 20, vec![16 << 20, 0]));
    }

    #[test]
    fn a_v1_limit_above_the_container_counts() {
        let mount = "1 0 0:1 /pod/app /cg ro - cgroup cgroup rw,memory";
        let stat = "hierarchical_memory_limit 5000\ntotal_inactive_file 200";
        let files = [
            ("proc/self/mountinfo", mount),
            ("proc/self/cgroup", "4:memory:/pod/app"),
            ("cg/memory.limit_in_bytes", "9223372036854771712"),
            ("cg/memory.usage_in_bytes", "1000"),
            ("cg/memory.stat", stat),
        ];
        assert_eq!(available_bytes(&files), [4200]);
    }
}
