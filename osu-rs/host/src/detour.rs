//! Keeps a thread off one CPU for a while.

use nix::sched::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use nix::unistd::Pid;

const THIS_THREAD: Pid = Pid::from_raw(0);

pub fn current_cpu() -> Option<usize> {
    sched_getcpu().ok()
}

/// Dropping it gives the thread all of its CPUs back.
pub struct Detour(CpuSet);

impl Detour {
    /// `None` if the thread has no other CPU to run on.
    pub fn around(cpu: usize) -> Option<Self> {
        let allowed = sched_getaffinity(THIS_THREAD).ok()?;
        let mut others = allowed;
        others.unset(cpu).ok()?;
        sched_setaffinity(THIS_THREAD, &others).ok()?;
        Some(Self(allowed))
    }
}

impl Drop for Detour {
    fn drop(&mut self) {
        // It fails only if those CPUs have been taken away meanwhile.
        let _ = sched_setaffinity(THIS_THREAD, &self.0);
    }
}
