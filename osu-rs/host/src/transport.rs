//! What the process's memory map shows of its MPI library.

use std::collections::{BTreeMap, BTreeSet};

use crate::files;
use crate::tuning::tuning_variables;

/// Open MPI's frameworks that move messages. It unloads the components that it does not select.
const FRAMEWORKS: [&str; 3] = ["pml", "mtl", "btl"];

/// How the files begin that the ranks share among themselves. No message goes through those.
pub const OWN_SHARED_FILES: &str = "/dev/shm/osu-";

pub const VADER: &str = "vader shared memory";
pub const SM: &str = "sm shared memory";
pub const UCX: &str = "UCX shared memory";

/// Part of a mapped file's path, and what mapping it proves to be open.
const MAPPINGS: [(&str, &str); 11] = [
    ("/vader_segment.", VADER),
    ("/sm_segment.", SM),
    ("/ucx_shm_posix_", UCX),
    ("/mpich_shar_tmp", "MPICH shared memory"),
    ("/mpich_shm_", "MPICH shared memory"),
    ("/Intel_MPI_", "Intel MPI shared memory"),
    ("/psm2_shm.", "PSM2 shared memory"),
    ("/dev/infiniband/uverbs", "verbs device"),
    ("/dev/hfi1", "Omni-Path device"),
    ("/dev/cxi", "Slingshot device"),
    ("/dev/xpmem", "XPMEM"),
];

/// Variables that choose a transport.
const SELECTORS: [&str; 10] = [
    "OMPI_MCA_pml",
    "OMPI_MCA_mtl",
    "OMPI_MCA_btl",
    "OMPI_MCA_btl_vader_single_copy_mechanism",
    "OMPI_MCA_smsc",
    "UCX_TLS",
    "UCX_NET_DEVICES",
    "FI_PROVIDER",
    "I_MPI_FABRICS",
    "MPIR_CVAR_NOLOCAL",
];

/// What this process has mapped. Linux takes most of a millisecond to list that.
pub struct MemoryMap(String);

impl MemoryMap {
    pub fn read() -> Self {
        Self(files::text("/proc/self/maps").unwrap_or_default())
    }

    /// The path of the first loaded shared object whose file name holds `name_part`.
    pub fn library(&self, name_part: &str) -> Option<String> {
        let wanted = |name: &str| name.contains(name_part) && name.contains(".so");
        let path = mapped_paths(&self.0).find(|path| wanted(file_name(path)));
        path.map(str::to_owned)
    }

    /// The transports that the MPI library has open, and those that its variables ask for.
    pub fn transport(&self) -> Option<String> {
        describe(&self.0, &tuning_variables())
    }
}

/// [`MemoryMap::library`], as things stand now.
pub fn loaded_library(name_part: &str) -> Option<String> {
    MemoryMap::read().library(name_part)
}

/// [`MemoryMap::transport`], as things stand now.
pub fn transport() -> Option<String> {
    MemoryMap::read().transport()
}

/// Whether this process has shared memory through which its messages can go.
pub fn maps_shared_memory() -> bool {
    has_shared_memory(&MemoryMap::read().0)
}

fn has_shared_memory(maps: &str) -> bool {
    let mut paths = Vec::from_iter(mapped_paths(maps));
    paths.dedup();
    paths.retain(|path| !path.starts_with(OWN_SHARED_FILES));
    let has = |part: &str| paths.iter().any(|path| path.contains(part));
    // Open MPI makes its own segments also where another library carries its messages.
    let is_ob1 = !has("/mca_pml_ucx.so") && !has("/mca_pml_cm.so");
    let is_open_mpis = |path: &str| {
        ["_segment.", "/open_mpi."]
            .iter()
            .any(|part| path.contains(part))
    };
    let known = MAPPINGS
        .iter()
        .filter(|(_, what)| what.ends_with("shared memory"));
    let parts = Vec::from_iter(known.map(|(part, _)| *part).chain(["/dev/shm/", "/SYSV"]));
    (paths.iter())
        .filter(|path| is_ob1 || !is_open_mpis(path))
        .any(|path| parts.iter().any(|part| path.contains(part)))
}

/// If windows of Open MPI's `osc` component with this name avoid the transport that was chosen
/// for messages, says so.
pub fn window_bypass(component: &str, on_one_host: bool) -> Option<String> {
    bypass(component, on_one_host, &transport()?)
}

fn bypass(component: &str, on_one_host: bool, transport: &str) -> Option<String> {
    let parts = || transport.split("; ");
    let has = |word: &str| parts().any(|part| part.contains(word));
    let requests = parts().find_map(|part| part.strip_prefix("requested "));
    // A transport may also be chosen in a file, which shows only in what is loaded.
    let chosen = requests.or_else(|| parts().find(|part| part.starts_with("btl ")))?;
    let lists_btls = has("OMPI_MCA_btl=") && !has("OMPI_MCA_btl=^");
    let way = match component {
        "sm" | "rdma" if on_one_host && !has(" shared memory") => "shared memory",
        "ucx" if lists_btls && !has("pml ucx") && !has("OMPI_MCA_pml=ucx") => "whatever UCX picks",
        _ => return None,
    };
    Some(format!(
        "one-sided operations go through {way} (Open MPI's osc {component}), and not through the transport chosen for messages ({chosen})"
    ))
}

fn describe(maps: &str, variables: &BTreeMap<String, String>) -> Option<String> {
    let paths: BTreeSet<&str> = mapped_paths(maps).collect();
    let mut parts = Vec::new();
    for framework in FRAMEWORKS {
        let prefix = format!("mca_{framework}_");
        let components: Vec<&str> = paths
            .iter()
            .filter_map(|path| file_name(path).strip_prefix(&prefix)?.strip_suffix(".so"))
            // Open MPI 4 keeps a stub of this name loaded. The real one shows by its segment.
            .filter(|&component| component != "sm")
            .collect();
        if !components.is_empty() {
            parts.push(format!("{framework} {}", components.join(",")));
        }
    }
    for (part, meaning) in MAPPINGS {
        if paths.iter().any(|path| path.contains(part)) {
            parts.push(meaning.to_owned());
        }
    }
    parts.dedup();
    let requests: Vec<String> = SELECTORS
        .iter()
        .filter_map(|&name| Some(format!("{name}={}", variables.get(name)?)))
        .collect();
    if !requests.is_empty() {
        parts.push(format!("requested {}", requests.join(" ")));
    }
    (!parts.is_empty()).then(|| parts.join("; "))
}

fn mapped_paths(maps: &str) -> impl Iterator<Item = &str> {
    maps.lines()
        .filter_map(|line| Some(line[line.find('/')?..].trim_end_matches(" (deleted)")))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_is_found_by_its_file_name() {
        assert!(loaded_library("libhwloc").unwrap().starts_with('/'));
        assert_eq!(loaded_library("osu_host"), None);
    }

    #[test]
    fn a_window_bypasses_only_a_transport_that_it_does_not_use() {
        let tcp = "pml ob1; btl self,tcp; requested OMPI_MCA_btl=self,tcp";
        for (component, on_one_host, transport, bypasses) in [
            ("sm", true, tcp, true),
            ("sm", true, "pml ob1; btl self,tcp", true),
            ("ucx", false, tcp, true),
            ("pt2pt", true, tcp, false),
            ("rdma", false, tcp, false),
            ("rdma", true, "btl self,vader; vader shared memory", false),
            ("ucx", false, "pml ucx; requested OMPI_MCA_btl=self", false),
            ("ucx", false, "pml ob1; btl self,tcp", false),
        ] {
            let found = bypass(component, on_one_host, transport);
            assert_eq!(found.is_some(), bypasses, "{component} beside {transport}");
        }
    }

    #[test]
    fn neither_open_mpis_segment_under_ucx_nor_our_own_carries_anything() {
        let with = |files: &[&str]| has_shared_memory(&files.join("\n"));
        let (vader, ucx) = ("/dev/shm/vader_segment.n1.0", "/lib/mca_pml_ucx.so");
        assert!(with(&["/lib/mca_pml_ob1.so", vader]) && !with(&[ucx, vader]));
        assert!(with(&[ucx, "/dev/shm/psm3.1"]) && !with(&[ucx, "/dev/shm/osu-7-1.5 (deleted)"]));
        assert!(with(&[ucx, vader, "/SYSV00000000 (deleted)"]));
    }

    #[test]
    fn only_what_is_mapped_or_requested_is_named() {
        let library = "1-2 r-xp 0 08:01 7   /my mpi/libmpi.so.40\n";
        assert_eq!(describe(library, &BTreeMap::new()), None);
        let maps = "1-2 r-xp 0 08:01 7   /my mpi/mca_btl_vader.so\n\
                    2-3 r--p 0 08:01 7   /my mpi/mca_btl_vader.so\n\
                    2-3 r-xp 0 08:01 6   /my mpi/mca_btl_sm.so\n\
                    3-4 r-xp 0 08:01 8   /my mpi/mca_pml_ob1.so\n\
                    4-5 rw-s 0 00:18 9   /dev/shm/vader_segment.n1.0.1 (deleted)";
        let variables = [("OMPI_MCA_pml".to_owned(), "^ucx".to_owned())].into();
        assert_eq!(
            describe(maps, &variables).unwrap(),
            "pml ob1; btl vader; vader shared memory; requested OMPI_MCA_pml=^ucx"
        );
    }
}
