//! Each cause of a slow run is really created, under a real MPI launcher, and must be named.

mod cgroup;
mod facts;
mod job;
mod placement;
mod stalls;

/// Whether the test can make cgroups and namespaces. If not, it says so past the test harness.
fn privileged() -> bool {
    use std::io::Write;
    use std::os::unix::fs::MetadataExt;
    let root = std::fs::metadata("/proc/self").unwrap().uid() == 0;
    if !root {
        let test = std::thread::current();
        let name = test.name().unwrap_or("a test");
        let notice = format!("NOT RUN: {name} needs root\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    root
}
