//! The kernel's performance counters.

use std::fs::File;
use std::io;
use std::os::fd::FromRawFd;

use perf_event_open_sys::bindings::{PERF_FLAG_FD_CLOEXEC, perf_event_attr};

/// Starts to count an event in this thread. Reading the file gives the count so far.
pub fn open_counter(kind: u32, config: u64, user_only: bool) -> io::Result<File> {
    let mut attributes = perf_event_attr::default();
    (attributes.type_, attributes.config) = (kind, config);
    attributes.size = size_of::<perf_event_attr>() as u32;
    // A counter that has to share the hardware then fails, where it would otherwise count less.
    attributes.set_pinned(1);
    attributes.set_exclude_kernel(user_only.into());
    attributes.set_exclude_hv(1);
    // SAFETY: the attributes are initialised, and a descriptor that comes back is ours alone.
    unsafe {
        match perf_event_open_sys::perf_event_open(
            &mut attributes,
            0,
            -1,
            -1,
            PERF_FLAG_FD_CLOEXEC.into(),
        ) {
            ..0 => Err(io::Error::last_os_error()),
            descriptor => Ok(File::from_raw_fd(descriptor)),
        }
    }
}
