//! `osu` in the download: becomes the build that fits the site's MPI.

// Rust's own start-up would reopen a closed standard output, which the build must get to see.
#![no_main]

use std::env;
use std::ffi::c_int;
use std::os::unix::process::CommandExt;

use osu_chooser::{Surroundings, choose, handover};

// SAFETY: with `no_main`, nothing else defines this symbol.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    let Err(error) = become_build();
    eprintln!("osu: error: {error}");
    1
}

fn become_build() -> Result<std::convert::Infallible, String> {
    let own = env::current_exe().map_err(|error| format!("cannot find its own file: {error}"))?;
    let prefix = own.ancestors().nth(2).unwrap_or(&own);
    let choice = choose(&Surroundings::of_this_process(prefix));
    let mut build = handover::command(&own, prefix, choice)?;
    let mut words = env::args_os();
    let name = words.next().unwrap_or_default();
    let error = build.arg0(name).args(words).exec();
    Err(format!(
        "cannot run {}: {error}; keep the download's folders together, and link to its programs \
         instead of copying them",
        build.get_program().display()
    ))
}
