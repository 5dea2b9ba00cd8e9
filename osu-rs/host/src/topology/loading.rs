//! Loads hwloc's topology without its x86 backend, which would bind this thread to every CPU in
//! turn, and so disturb the other ranks. Linux tells all that is needed. hwloc2 has no such option.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_uint, c_ulong, c_void};

use hwloc2::TopologyObject;

use crate::files;

/// `HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST`.
const LEAVE_OUT: c_ulong = 1;
/// `HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED`. Other ranks may have CPUs that this one's cgroup lacks.
const WHOLE_MACHINE: c_ulong = 1;

unsafe extern "C" {
    fn hwloc_topology_init(topology: *mut *mut c_void) -> c_int;
    fn hwloc_topology_set_components(
        topology: *mut c_void,
        flags: c_ulong,
        name: *const c_char,
    ) -> c_int;
    fn hwloc_topology_set_flags(topology: *mut c_void, flags: c_ulong) -> c_int;
    fn hwloc_topology_load(topology: *mut c_void) -> c_int;
    fn hwloc_topology_destroy(topology: *mut c_void);
    fn hwloc_topology_get_depth(topology: *mut c_void) -> c_int;
    fn hwloc_get_obj_by_depth(topology: *mut c_void, depth: c_int, index: c_uint) -> *const c_void;
}

/// Visits each processing unit, or none if the topology cannot be loaded.
///
/// hwloc's plugins find only GPUs and PCI devices, and bring in libxml2, X11 and OpenCL, which
/// takes far longer than the rest. Only a variable keeps them out, and only a process with one
/// thread may set it.
pub fn for_each_unit(visit: impl FnMut(&TopologyObject)) {
    const PLUGINS: &str = "HWLOC_PLUGINS_PATH";
    let status = files::text("/proc/self/status").unwrap_or_default();
    if files::field(&status, "Threads") != Some(1) || std::env::var_os(PLUGINS).is_some() {
        return load(|| (), visit);
    }
    // SAFETY: there is no other thread, and none starts before the variable is removed, since
    // `hwloc_topology_init` without plugins starts none.
    unsafe { std::env::set_var(PLUGINS, "") };
    // SAFETY: as above.
    load(|| unsafe { std::env::remove_var(PLUGINS) }, visit);
}

fn load(after_init: impl FnOnce(), visit: impl FnMut(&TopologyObject)) {
    let mut topology = std::ptr::null_mut();
    // SAFETY: the topology is used only between its init and its destruction, and no reference to
    // an object outlives `visit`. hwloc2 declares `TopologyObject` with the layout of `hwloc_obj`.
    unsafe {
        let code = hwloc_topology_init(&mut topology);
        after_init();
        if code != 0 {
            return;
        }
        // It fails only where there is no such backend to leave out.
        hwloc_topology_set_components(topology, LEAVE_OUT, c"x86".as_ptr());
        if hwloc_topology_set_flags(topology, WHOLE_MACHINE) == 0
            && hwloc_topology_load(topology) == 0
        {
            let deepest = hwloc_topology_get_depth(topology) - 1;
            let unit = |index| {
                hwloc_get_obj_by_depth(topology, deepest, index)
                    .cast::<TopologyObject>()
                    .as_ref()
            };
            (0..).map_while(unit).for_each(visit);
        }
        hwloc_topology_destroy(topology);
    }
}
