//! What Linux tells about where a rank runs, and why a run was slow.
//!
//! Nothing here needs MPI, a tracer or privileges. What the kernel does not tell is `None`.

mod cgroup;
mod container;
mod counters;
mod cpu_list;
mod description;
mod detour;
pub mod diagnosis;
mod files;
mod memory;
pub mod network;
mod outlook;
mod quota;
mod single_copy;
mod topology;
mod transport;
mod tuning;

pub use counters::{Probe, Slow, Tally, Usage};
pub use description::{
    Description, describe, describe_without_topology, host_name, kubernetes_node,
};
pub use detour::{Detour, current_cpu};
pub use memory::{MemoryRoom, huge_page_room, memory_room};
pub use outlook::Outlook;
pub use single_copy::{Identity, single_copy_allowed};
pub use topology::{Topology, generic_cache_events_are_level_3, last_level_cache_bytes};
pub use transport::{MemoryMap, OWN_SHARED_FILES, loaded_library, transport, window_bypass};
pub use tuning::{is_library_setting, recordable_setting, tuning_variables};
