//! Loads hwloc's topology without its x86 backend, which would bind this thread to every CPU in
//! turn, and so disturb the other ranks. Linux tells all that is needed. hwloc2 has no such option.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_uint, c_ulong, c_void};

use hwloc2::TopologyObject;

/// `HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST`.
const LEAVE_OUT: c_ulong = 1;

unsafe extern "C" {
    fn hwloc_topology_init(topology: *mut *mut c_void) -> c_int;
    fn hwloc_topology_set_components(
        topology: *mut c_void,
        flags: c_ulong,
        name: *const c_char,
    ) -> c_int;
    fn hwloc_topology_load(topology: *mut c_void) -> c_int;
    fn hwloc_topology_destroy(topology: *mut c_void);
    fn hwloc_topology_get_depth(topology: *mut c_void) -> c_int;
    fn hwloc_get_obj_by_depth(topology: *mut c_void, depth: c_int, index: c_uint) -> *const c_void;
}

/// Visits each processing unit, or none if the topology cannot be loaded.
pub fn for_each_unit(visit: impl FnMut(&TopologyObject)) {
    let mut topology = std::ptr::null_mut();
    // SAFETY: the topology is used only between its init and its destruction, and no reference to
    // an object outlives `visit`. hwloc2 declares `TopologyObject` with the layout of `hwloc_obj`.
    unsafe {
        if hwloc_topology_init(&mut topology) != 0 {
            return;
        }
        // It fails only where there is no such backend to leave out.
        hwloc_topology_set_components(topology, LEAVE_OUT, c"x86".as_ptr());
        if hwloc_topology_load(topology) == 0 {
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
