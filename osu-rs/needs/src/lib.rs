//! The one way for a test to leave something unchecked, so that `scripts/test` can name it.
//!
//! Start a test with `need!(root())`, or `let folder = need!(shared("real-logs"))`. A test that
//! goes on without one of its parts calls [`skip`].
//!
//! Each skip is a line `NEED<tab>TEST` in the file `$OSU_TEST_SKIPS`, or else a notice on standard
//! error. `$OSU_TEST_WITHOUT` lists needs, with commas between them, that count as missing.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io, thread};

/// Gives what a function of this crate found, or returns from the test.
#[macro_export]
macro_rules! need {
    ($probe:ident($($argument:expr),* $(,)?)) => {
        match $crate::$probe($($argument),*) {
            Some(found) => found,
            None => return,
        }
    };
}

/// Reports that the running test leaves something unchecked for want of `need`.
pub fn skip(need: &str) {
    let thread = thread::current();
    let test = thread.name().expect("call this on the test's own thread");
    // One write each, since tests run side by side. The harness would hide an `eprintln!`.
    let written = match env::var_os("OSU_TEST_SKIPS") {
        Some(path) => (File::options().create(true).append(true).open(path))
            .and_then(|mut log| log.write_all(format!("{need}\t{test}\n").as_bytes())),
        None => io::stderr().write_all(format!("NOT CHECKED: {test} needs {need}\n").as_bytes()),
    };
    written.expect("cannot report a skipped test");
}

fn probe(need: &str, is_met: impl FnOnce() -> bool) -> Option<()> {
    let without = env::var("OSU_TEST_WITHOUT").unwrap_or_default();
    if without.split(',').all(|left_out| left_out != need) && is_met() {
        return Some(());
    }
    skip(need);
    None
}

fn succeeds(program: &str, arguments: &[&str]) -> bool {
    let output = Command::new(program).args(arguments).output();
    output.is_ok_and(|output| output.status.success())
}

fn is_command(name: &str) -> bool {
    succeeds("sh", &["-c", r#"command -v "$0""#, name])
}

/// Any other need, named so that it can follow "needs".
pub fn that(need: &str, is_met: bool) -> Option<()> {
    probe(need, || is_met)
}

/// A root that may make namespaces, which the root of a container often may not.
pub fn root() -> Option<()> {
    probe("root", || {
        fs::metadata("/proc/self").is_ok_and(|own| own.uid() == 0)
            && succeeds("unshare", &["--mount", "true"])
    })
}

/// An strace that is allowed to trace.
pub fn strace() -> Option<()> {
    probe("strace", || succeeds("strace", &["true"]))
}

/// Two CPUs that this process may use, on different cores.
pub fn two_cores() -> Option<[String; 2]> {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let list = status
        .lines()
        .find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    let mut cpus = list.unwrap().trim().split(',').flat_map(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        first.parse::<u32>().unwrap()..=last.parse().unwrap()
    });
    let core = |cpu| {
        let siblings = format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list");
        fs::read_to_string(siblings).unwrap()
    };
    let first = cpus.next().unwrap();
    let second = cpus.find(|&cpu| core(cpu) != core(first));
    that("two cores", second.is_some())?;
    Some([first, second?].map(|cpu| cpu.to_string()))
}

/// A command on `PATH`.
pub fn program(name: &str) -> Option<()> {
    probe(name, || is_command(name))
}

/// Chromium's command: `$OSU_TEST_CHROMIUM`, or `chromium`.
pub fn browser() -> Option<String> {
    let command = env::var("OSU_TEST_CHROMIUM").unwrap_or_else(|_| "chromium".to_owned());
    probe("a browser", || is_command(&command)).map(|()| command)
}

/// A file or folder of other people's data, which lies in a folder `shared` beside the checkout.
pub fn shared(name: &str) -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    let path = folder.join(name);
    probe("../shared", || path.exists()).map(|()| path)
}
