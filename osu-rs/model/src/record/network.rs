//! The lines that tell what carried a run's bytes. They stand just before the closing line.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// One host's network devices, and what their counters did while the run measured.
///
/// Ranks that share a node's network namespace count as one host here. No address is recorded.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Network {
    /// The host name of its lowest rank.
    pub host: String,
    /// An index into [`Run::nodes`](super::Run::nodes).
    pub node: u32,
    pub ranks: Vec<u32>,
    /// The time that the counters cover.
    pub seconds: f64,
    /// Those that carried the job's bytes, and the others that could have.
    pub devices: Vec<Device>,
    /// The evidence that could not be had, in plain words.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<String>,
}

impl Network {
    /// The devices that carried the job's bytes.
    pub fn carriers(&self) -> impl Iterator<Item = &Device> {
        self.devices.iter().filter(|device| device.carried)
    }
}

/// How a device moves the job's bytes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DeviceKind {
    SharedMemory,
    /// TCP between ranks of one host, which never reaches a wire.
    Loopback,
    /// A network interface, used through TCP.
    Tcp,
    /// It includes Omni-Path.
    Infiniband,
    /// RDMA over Ethernet. It includes iWARP.
    Roce,
    Efa,
    Slingshot,
    /// A kind from a later release.
    #[default]
    #[serde(other)]
    Other,
}

impl DeviceKind {
    /// As a sentence names it.
    pub fn words(self) -> &'static str {
        match self {
            Self::SharedMemory => "shared memory",
            Self::Loopback => "TCP within the host",
            Self::Tcp => "TCP",
            Self::Infiniband => "InfiniBand",
            Self::Roce => "RoCE",
            Self::Efa => "EFA",
            Self::Slingshot => "Slingshot",
            Self::Other => "another network",
        }
    }

    pub fn is_rdma(self) -> bool {
        use DeviceKind::{Efa, Infiniband, Roce, Slingshot};
        matches!(self, Infiniband | Roce | Efa | Slingshot)
    }

    /// Whether it leads to other hosts.
    pub fn leaves_host(self) -> bool {
        !matches!(self, Self::SharedMemory | Self::Loopback)
    }
}

/// An interface or a port. `None` means that the kernel does not tell.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Device {
    /// Such as `eth0`, `mlx5_0:1`, `cxi0`, `lo` or `shm`.
    pub name: String,
    pub kind: DeviceKind,
    /// Whether the job's messages went through it.
    pub carried: bool,
    /// The data rate in each direction, where it can be trusted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate_mbit_s: Option<f64>,
    /// Why a device that leaves the host has no rate, such as `it states no speed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate_doubt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mtu: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub numa_node: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pcie: Option<Pcie>,
    /// Over TCP, the job's own bytes. On an RDMA port, all that the port counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub received_bytes: Option<u64>,
    /// The job's TCP segments that held data, or an RDMA port's packets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent_packets: Option<u64>,
    /// Over TCP, the job's segments that were lost and sent again. On an RDMA port, the sum of
    /// its counters of retries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retransmissions: Option<u64>,
    /// The packets that the device itself threw away, whoever they belonged to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drops: Option<u64>,
    /// The sum of the counters that tell of a bad cable, port or link.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link_errors: Option<u64>,
    /// The interface's bytes, in its busier direction, that cannot have been the job's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub foreign_bytes: Option<u64>,
    /// What an RDMA port carried in its busier direction just after the run, with the ranks idle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub foreign_mb_s: Option<f64>,
    /// The kernel's own counters that moved, by their names in sysfs.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub counters: BTreeMap<String, u64>,
    /// The job's TCP traffic by other host: at most 16, those with the most retransmissions first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub peers: Vec<Peer>,
}

/// The link between an adapter and its CPU.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Pcie {
    pub lanes: u32,
    /// Gigatransfers a second on each lane.
    pub gt_s: f64,
    /// What the adapter is capable of.
    pub max_lanes: Option<u32>,
    pub max_gt_s: Option<f64>,
}

impl Pcie {
    /// The data rate in each direction, before the headers of PCIe's packets.
    pub fn mbit_s(&self) -> f64 {
        let coding = if self.gt_s < 8.0 { 0.8 } else { 128.0 / 130.0 };
        f64::from(self.lanes) * self.gt_s * 1e3 * coding
    }
}

impl std::fmt::Display for Pcie {
    /// `x16 at 16 GT/s`.
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "x{} at {} GT/s", self.lanes, self.gt_s)
    }
}

/// The job's TCP connections through one interface to one other host.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Peer {
    /// `None` if the other end's address is no host's own, as behind address translation.
    pub host: Option<String>,
    pub sent_bytes: u64,
    pub received_bytes: u64,
    pub sent_packets: u64,
    pub retransmissions: u64,
    /// The smallest segment size of those connections.
    pub mss: Option<u32>,
}

/// Rank 0's effective transport, protocol and collective settings, as MPI_T gives them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct LibrarySettings {
    /// Such as `btl_tcp_eager_limit` or `MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM`.
    pub settings: BTreeMap<String, String>,
    /// Why there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gap: Option<String>,
}
