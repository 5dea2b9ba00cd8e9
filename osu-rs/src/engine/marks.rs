//! Tells a syscall tracer which phase this rank is in, if it asked.

use std::sync::LazyLock;

use nix::unistd::{AccessFlags, access};
use osu_model::phase::{MARKS_VARIABLE, Mark, Phase};

use crate::ranks::progress;

static WANTED: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os(MARKS_VARIABLE).is_some_and(|value| value == "1"));

pub fn enter(phase: Phase, size: Option<u64>, iterations: Option<u64>) {
    progress::tick();
    if *WANTED {
        // The path does not exist; the tracer only needs to see the attempt.
        let _ = access(
            Mark::new(phase, size, iterations).to_string().as_str(),
            AccessFlags::F_OK,
        );
    }
}
