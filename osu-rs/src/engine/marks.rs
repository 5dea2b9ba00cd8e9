//! Tells a syscall tracer which phase this rank is in, if it asked.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use nix::unistd::{AccessFlags, access};
use osu_model::phase::{MARKS_VARIABLE, Mark, Phase};

use crate::ranks::progress;

static WANTED: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os(MARKS_VARIABLE).is_some_and(|value| value == "1"));

/// 0 outside any pass.
static PASS: AtomicU32 = AtomicU32::new(0);

/// The place in `--passes` that the next marks state.
pub fn set_pass(pass: Option<u32>) {
    PASS.store(pass.unwrap_or(0), Relaxed);
}

pub fn enter(phase: Phase, size: Option<u64>, iterations: Option<u64>) {
    progress::tick();
    if *WANTED {
        let mut mark = Mark::new(phase, size, iterations);
        mark.pass = Some(PASS.load(Relaxed)).filter(|pass| *pass > 0);
        // The path does not exist; the tracer only needs to see the attempt.
        let _ = access(mark.to_string().as_str(), AccessFlags::F_OK);
    }
}
