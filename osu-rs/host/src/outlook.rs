//! What a job on this host would meet, as far as that can be known without one.

use std::path::Path;

use osu_model::record::{Device, Node, Rank, Run};

use crate::network::{self, Ledger, Watch};
use crate::{description, diagnosis, files, single_copy};

#[derive(Debug)]
#[non_exhaustive]
pub struct Outlook {
    pub node: Node,
    /// This process, as a rank would describe itself.
    pub rank: Rank,
    /// The interfaces that are up, and the active RDMA ports.
    pub devices: Vec<Device>,
    /// Each with its state.
    pub inactive_ports: Vec<String>,
    /// `None` if there is no limit.
    pub lockable_bytes: Option<u64>,
    /// What would slow two ranks here.
    pub warnings: Vec<String>,
}

impl Outlook {
    /// A process that `is_launched` may be bound to one core, which says nothing of a job's ranks.
    pub fn of_this_host(is_launched: bool) -> Self {
        let own = description::describe();
        let (_, inventory) = Watch::open(true, true);
        let devices = inventory.ports.iter().map(|port| port.device.clone());
        let devices = Vec::from_iter(devices.filter(|device| device.name != "lo"));

        // From 2 on, a rank cannot let its peers read its memory.
        let yama = files::number("/proc/sys/kernel/yama/ptrace_scope").unwrap_or(0);
        let mut ranks = [0, 1].map(|rank| Rank {
            rank,
            single_copy: Some(yama < 2 && single_copy::single_copy_allowed(&own.identity)),
            ..own.rank.clone()
        });
        for rank in ranks.iter_mut().filter(|_| is_launched) {
            (rank.cpu_set, rank.cores) = Default::default();
        }
        let pair = Run {
            nodes: vec![own.node.clone()],
            ranks: ranks.into(),
            ..Run::default()
        };
        let mut found = diagnosis::rdma_access(&Ledger::new(&pair, &[0], vec![inventory]));
        found.extend(diagnosis::placement(&pair));
        found.extend(diagnosis::low_quota(&pair));
        let mut warnings = Vec::from_iter(found.into_iter().map(|warning| warning.message));

        let inactive_ports = network::inactive_ports(Path::new("/"));
        if !inactive_ports.is_empty() && !devices.iter().any(|device| device.kind.is_rdma()) {
            warnings.push(format!(
                "no RDMA port of {} is active, so MPI would use TCP; check the cable and the subnet \
                 manager of {}",
                own.rank.host,
                inactive_ports.join(", ")
            ));
        }
        Self {
            node: own.node,
            rank: own.rank,
            devices,
            inactive_ports,
            lockable_bytes: network::lockable_bytes(),
            warnings,
        }
    }
}
