//! Builds the C interposer, and reads its log. `interposer/core.c` lists its variables.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{fmt, fs};

/// The interposer, compiled once a test run against the MPI under test.
pub static LIBRARY: LazyLock<PathBuf> =
    LazyLock::new(|| compile("interposer.so", "interposer", ".c"));
/// Only its part that makes MPICH yield when idle.
pub static YIELD: LazyLock<PathBuf> =
    LazyLock::new(|| compile("yield.so", "interposer", "/yield.c"));

/// What disturbs a rank for the tests of causes; see `disturb/disturb.c`.
pub static DISTURBER: LazyLock<PathBuf> = LazyLock::new(|| compile("disturb.so", "disturb", ".c"));

/// Builds a library from the sources in a folder of `support` whose paths have this ending.
pub fn compile(name: &str, folder: &str, ending: &str) -> PathBuf {
    let support = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/support");
    let sources = fs::read_dir(support.join(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.to_str().unwrap().ends_with(ending));
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(library.parent().unwrap()).unwrap();
    // Another test program may have the old file loaded.
    let fresh = library.with_extension(std::process::id().to_string());
    let compiled = Command::new(option_env!("OSU_BUILD_MPICC").unwrap_or("mpicc"))
        .args([
            "-shared",
            "-fPIC",
            "-ftls-model=initial-exec",
            "-Wall",
            "-Werror",
            "-o",
        ])
        .arg(&fresh)
        .args(sources)
        .output()
        .unwrap();
    assert!(
        compiled.status.success(),
        "{}",
        String::from_utf8_lossy(&compiled.stderr)
    );
    fs::rename(fresh, &library).unwrap();
    library
}

/// One line of a rank's log.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub name: String,
    /// For a wait, the number of requests.
    pub bytes: u64,
    pub peer: i32,
    pub tag: i32,
    /// Addresses, or 0.
    pub sent: u64,
    pub received: u64,
    /// Of what was sent.
    pub first_byte: u8,
}

impl Call {
    /// Whether it is part of the operation, and not the clock, bookkeeping or an allocation.
    pub fn is_measured(&self) -> bool {
        !["Wtime", "malloc"].contains(&self.name.as_str()) && !self.name.starts_with("books:")
    }
}

impl fmt::Display for Call {
    /// `Send:8`, or `Barrier` where there are no bytes.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.bytes == 0 {
            write!(out, "{}", self.name)
        } else {
            write!(out, "{}:{}", self.name, self.bytes)
        }
    }
}

pub fn read_log(path: &Path) -> Vec<Call> {
    let call = |line: &str| {
        let words: Vec<_> = line.split(' ').collect();
        let number = |index: usize| words[index].parse::<i64>().unwrap();
        Call {
            name: words[0].to_owned(),
            bytes: number(1) as u64,
            peer: number(2) as i32,
            tag: number(3) as i32,
            sent: number(4) as u64,
            received: number(5) as u64,
            first_byte: number(6) as u8,
        }
    };
    fs::read_to_string(path)
        .unwrap()
        .lines()
        .map(call)
        .collect()
}
