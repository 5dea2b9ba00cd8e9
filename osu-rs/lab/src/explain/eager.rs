//! The settings at which a library stops sending a message at once, and first asks the receiver.

use osu_model::library::{Mpi, Vendor};
use osu_model::record::{DeviceKind, Run};
use osu_model::tuning::variables_of;
use osu_model::units;
use serde::Serialize;

use crate::load::survey::Setup;

/// No library's header is longer than this.
const HEADER_BYTES: u64 = 128;

/// The part of a library that moves messages.
#[derive(Clone, Copy, PartialEq)]
enum Stack {
    /// Open MPI's own: the `ob1` layer over `btl` components.
    Btl,
    Ucx,
    Mpich,
}

/// A setting's name, its stack, and whether it governs a kind of device.
type Known = (&'static str, Stack, fn(DeviceKind) -> bool);

const KNOWN: [Known; 10] = [
    ("btl_vader_eager_limit", Stack::Btl, is_shared_memory),
    ("btl_sm_eager_limit", Stack::Btl, is_shared_memory),
    ("btl_tcp_eager_limit", Stack::Btl, is_tcp),
    ("btl_openib_eager_limit", Stack::Btl, DeviceKind::is_rdma),
    ("UCX_RNDV_THRESH", Stack::Ucx, |_| true),
    ("MPIR_CVAR_CH3_EAGER_MAX_MSG_SIZE", Stack::Mpich, is_network),
    (
        "MPIR_CVAR_CH4_OFI_EAGER_MAX_MSG_SIZE",
        Stack::Mpich,
        is_network,
    ),
    (
        "MPIR_CVAR_NEMESIS_SHM_EAGER_MAX_SZ",
        Stack::Mpich,
        is_shared_memory,
    ),
    (
        "MPIR_CVAR_CH4_SHM_EAGER_BUFFER_SIZE",
        Stack::Mpich,
        is_shared_memory,
    ),
    (
        "MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_CELL_SIZE",
        Stack::Mpich,
        is_shared_memory,
    ),
];

fn is_shared_memory(kind: DeviceKind) -> bool {
    kind == DeviceKind::SharedMemory
}

fn is_network(kind: DeviceKind) -> bool {
    !is_shared_memory(kind)
}

fn is_tcp(kind: DeviceKind) -> bool {
    matches!(kind, DeviceKind::Tcp | DeviceKind::Loopback)
}

#[derive(Clone, Serialize)]
pub struct Limit {
    pub name: &'static str,
    pub value: String,
    #[serde(skip)]
    bytes: u64,
    #[serde(skip)]
    stack: Stack,
}

impl Stack {
    fn moved_messages_of(self, run: &Run) -> bool {
        let is_open_mpi = Mpi::identify(&run.library.name).vendor == Vendor::OpenMpi;
        let has = |part| run.transport.as_ref().is_some_and(|all| all.contains(part));
        // Components that are built into Open MPI do not show, and one-sided ones open UCX too.
        let is_ucx = has("pml ucx") || has("pml=ucx") || (has("UCX shared") && !has("pml"));
        match self {
            Self::Btl => is_open_mpi && !is_ucx && !has("pml cm") && !has("pml=cm"),
            Self::Ucx => is_ucx,
            Self::Mpich => !is_open_mpi,
        }
    }
}

/// The limits of the transports that carried the bytes. Without that evidence there are none.
pub fn limits(setup: &Setup) -> Vec<Limit> {
    let (Some(run), Some(network)) = (&setup.run, &setup.network) else {
        return Vec::new();
    };
    let limit = |(name, stack, governs): Known| {
        let mut kinds = network.carriers.values().map(|carrier| carrier.kind);
        let kind = kinds.find(|kind| governs(*kind) && stack.moved_messages_of(run))?;
        let effective = setup.settings.as_ref().and_then(|all| all.values.get(name));
        let mut variables = variables_of(name).into_iter();
        let value = effective.or_else(|| variables.find_map(|name| run.environment.get(&name)))?;
        Some(Limit {
            name,
            value: value.clone(),
            bytes: bytes(value, run.nodes.len() > 1 && is_network(kind))?,
            stack,
        })
    };
    KNOWN.into_iter().filter_map(limit).collect()
}

/// Reads `4096`, `8k`, and UCX's `intra:8k,inter:16k`. `auto` and `-1` state no size.
fn bytes(value: &str, between_nodes: bool) -> Option<u64> {
    let scope = if between_nodes { "inter:" } else { "intra:" };
    let scoped = value.split(',').find_map(|part| part.strip_prefix(scope));
    let size = units::size(scoped.unwrap_or(value)).ok();
    size.filter(|bytes| *bytes > 0)
}

/// The limit that lets a message of `below` bytes through, and not one of `above`.
pub fn matching(limits: &[Limit], below: u64, above: u64) -> Option<&Limit> {
    let with_header = above.saturating_add(HEADER_BYTES);
    limits.iter().find(|limit| match limit.stack {
        Stack::Btl => below < limit.bytes && limit.bytes < with_header.min(above.saturating_mul(2)),
        Stack::Ucx => below < limit.bytes && limit.bytes <= above,
        // Some of MPICH's count the header, and some do not.
        Stack::Mpich => below <= limit.bytes && limit.bytes <= above,
    })
}
