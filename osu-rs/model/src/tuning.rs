//! Tells the environment variables and settings that tune a library from those that may be private.
//!
//! Launchers pass keys, addresses and whole command lines in variables that look like tuning, so
//! a variable must belong to a known family, and neither its name nor its value may look private.

use std::net::{IpAddr, SocketAddr};

/// Families that hold tuning only.
#[rustfmt::skip]
const FAMILIES: [&str; 12] = [
    "FI", "HCOLL", "MPICH", "MPIR_CVAR", "MPIR_PARAM", "MV2", "MVP", "PSM2", "PSM3", "SHARP_COLL",
    "UCC", "UCX",
];

/// Families that launchers also use, each with the groups in it that are tuning.
#[rustfmt::skip]
const MIXED_FAMILIES: [(&str, &[&str]); 4] = [
    ("OMPI_MCA_", &[
        "accelerator", "allocator", "bml", "btl", "coll", "hwloc_base", "memory", "mpi", "mpool",
        "mtl", "op", "opal_common", "opal_cuda_support", "opal_leave_pinned", "osc", "part", "pml",
        "rcache", "rmaps", "smsc", "threads", "topo",
    ]),
    ("PRTE_MCA_", &["hwloc_default", "rmaps"]),
    ("I_MPI_", &[
        "ADJUST", "ASYNC_PROGRESS", "CBWR", "COLL", "EAGER_THRESHOLD", "FABRICS", "MALLOC",
        "OFFLOAD", "OFI", "PIN", "SHM", "SPIN_COUNT", "THREAD", "TUNING", "WAIT_MODE",
    ]),
    ("HYDRA_", &["BINDING", "IFACE", "MAPPING", "MEMBIND"]),
];

/// Anywhere in a name, these mark a secret, an address or a command line.
#[rustfmt::skip]
const PRIVATE_PARTS: [&str; 21] = [
    "KEY", "TOKEN", "SECRET", "_PASS", "PWD", "CRED", "AUTH", "COOKIE", "CERT", "PRIVATE", "LICENSE",
    "UUID", "_URI", "_URL", "_ARG", "CMD", "COMMAND", "_ENV", "_SERVICE", "HOSTNAME", "_VNI",
];

const MAX_VALUE_BYTES: usize = 256;

/// Whether a variable tunes MPI or a fabric, and holds nothing private.
pub fn is_recordable_variable(name: &str, value: &str) -> bool {
    is_tuning(name) && !looks_private(name, value)
}

/// The groups of `NCCL_` that are tuning. Others name hosts, log files or a container's packages.
#[rustfmt::skip]
const NCCL_GROUPS: [&str; 39] = [
    "ALGO", "BUFFSIZE", "CGA", "CHUNK", "COLLNET", "CROSS_NIC", "CTA", "CUMEM", "DMABUF", "GDR",
    "GDRCOPY", "GIN", "GRAPH_MIXING", "GRAPH_REGISTER", "IB", "IGNORE", "LAUNCH", "LL", "LL128",
    "LOCAL_REGISTER", "MAX", "MIN", "MNNVL_ENABLE", "NCHANNELS", "NET", "NSOCKS", "NTHREADS", "NVB",
    "NVLS", "P2P", "PROTO", "PXN", "RUNTIME", "SHM", "SOCKET_IFNAME", "SOCKET_NTHREADS", "TOPO_FILE",
    "TUNER", "WIN",
];

/// The value, with its addresses masked, of a variable that tunes NCCL, RCCL, MPI or a fabric.
pub fn recordable_nccl_variable(name: &str, value: &str) -> Option<String> {
    let is_group = |rest| NCCL_GROUPS.iter().any(|group| belongs(rest, group));
    let tunes = name.strip_prefix("NCCL_").is_some_and(is_group)
        || ["RCCL", "OFI_NCCL"]
            .iter()
            .any(|family| belongs(name, family))
        || is_tuning(name);
    let names_peer = name.contains("ADDR") || name.contains("HOST");
    recordable_setting(name, value).filter(|_| tunes && !names_peer && !looks_private(name, value))
}

/// Open MPI's frameworks of transports, protocols and collectives.
#[rustfmt::skip]
const SETTING_GROUPS: [&str; 11] = [
    "bml", "btl", "coll", "mpi_leave_pinned", "mpi_yield_when_idle", "mtl", "opal_common", "osc",
    "part", "pml", "smsc",
];

/// Settings with these in their names change no message's way or time.
const IDLE_PARTS: [&str; 5] = ["version", "verbose", "debug", "warn", "algorithm_count"];

/// Whether an MPI_T variable sets a transport, a protocol or a collective.
pub fn is_library_setting(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    (SETTING_GROUPS.iter().any(|group| belongs(name, group)) || is_tuning(name))
        && !IDLE_PARTS.iter().any(|part| lower.contains(part))
}

/// The environment variables through which a user gives the setting of this name, the one that wins first.
pub fn variables_of(setting: &str) -> Vec<String> {
    match setting.strip_prefix("MPIR_CVAR_") {
        Some(name) => {
            Vec::from(["MPIR_CVAR_", "MPIR_PARAM_", "MPICH_"].map(|start| [start, name].concat()))
        }
        None => vec![format!("OMPI_MCA_{setting}"), setting.to_owned()],
    }
}

/// A setting's value with its addresses masked; `None` if it may be private.
pub fn recordable_setting(name: &str, value: &str) -> Option<String> {
    const SEPARATORS: [char; 5] = [',', ';', '/', '=', '^'];
    let mask = |piece: &str| {
        let word = piece.trim_end_matches(SEPARATORS);
        match word.parse::<IpAddr>().is_ok() || word.parse::<SocketAddr>().is_ok() {
            true => piece.replacen(word, "ADDRESS", 1),
            false => piece.to_owned(),
        }
    };
    // The names of an enumeration's values may have spaces in them.
    let is_words = value
        .chars()
        .all(|c| c == ' ' || c == '_' || c.is_ascii_alphabetic());
    let is_private = looks_private(name, if is_words { "" } else { value });
    (!is_private).then(|| value.split_inclusive(SEPARATORS).map(mask).collect())
}

fn belongs(name: &str, group: &str) -> bool {
    let rest = name.strip_prefix(group);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
}

fn is_tuning(name: &str) -> bool {
    FAMILIES.iter().any(|family| belongs(name, family))
        || MIXED_FAMILIES.iter().any(|(family, groups)| {
            let rest = name.strip_prefix(family);
            rest.is_some_and(|rest| groups.iter().any(|group| belongs(rest, group)))
        })
}

fn looks_private(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let assigns_secret = |entry: &str| {
        let key = entry.rsplit_once('=').map_or("", |(key, _)| key);
        has_private_part(&format!("_{}", key.to_ascii_uppercase()))
    };
    has_private_part(&name)
        || value.len() > MAX_VALUE_BYTES
        || value.contains("://")
        || value.contains(|c: char| c.is_whitespace() || c.is_control())
        || value.split([',', ';', ':']).any(assigns_secret)
}

fn has_private_part(name: &str) -> bool {
    PRIVATE_PARTS.iter().any(|part| name.contains(part))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(assignment: &str) -> bool {
        let (name, value) = assignment.split_once('=').unwrap();
        is_recordable_variable(name, value)
    }

    #[test]
    fn tuning_is_kept() {
        for assignment in [
            "OMPI_MCA_btl=^openib",
            "OMPI_MCA_btl_tcp_if_include=10.0.0.0/8",
            "OMPI_MCA_mpi_yield_when_idle=1",
            "UCX_NET_DEVICES=mlx5_0:1",
            "FI_PROVIDER=verbs;ofi_rxm",
            "I_MPI_FABRICS=shm:ofi",
            "MPIR_CVAR_NOLOCAL=1",
        ] {
            assert!(kept(assignment), "{assignment}");
        }
    }

    #[test]
    fn a_setting_is_recorded_without_addresses_or_secrets() {
        let names = ["btl", "coll_tuned_bcast_algorithm", "MPIR_CVAR_NOLOCAL"];
        assert_eq!(names.map(is_library_setting), [true; 3]);
        let names = [
            "btl_tcp_major_version",
            "orte_hnp_uri",
            "plm_rsh_agent",
            "btlx",
        ];
        assert_eq!(names.map(is_library_setting), [false; 4]);
        let networks = recordable_setting("btl_tcp_if_include", "10.1.0.0/16,eth0,fd00::/8");
        assert_eq!(networks.unwrap(), "ADDRESS/16,eth0,ADDRESS/8");
        assert_eq!(recordable_setting("btl_openib_pkey", "1"), None);
        assert_eq!(recordable_setting("mtl_x", "https://example.org"), None);
    }

    #[test]
    fn secrets_and_launcher_state_are_not() {
        for assignment in [
            "AWS_SECRET_ACCESS_KEY=x",
            "FILE=x",
            "OMPI_ARGV=-m",
            "OMPI_MCA_orte_precondition_transports=12-34",
            "OMPI_MCA_orte_hnp_uri=1.0",
            "OMPI_MCA_mca_base_env_list=A=b",
            "OMPI_MCA_opal_signal=6",
            "OMPI_MCA_btl_my_password=x",
            "PMIX_SERVER_URI2=x",
            "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS=-i",
            "HYDRA_LAUNCHER_EXTRA_ARGS=-i",
            "FI_PSM2_UUID=1",
            "UCX_API_TOKEN=x",
            "UCX_X=https://user:word@example.org",
            "UCX_X=run --word x",
            "UCX_X=a=1,password=2",
        ] {
            assert!(!kept(assignment), "{assignment}");
        }
    }
}
