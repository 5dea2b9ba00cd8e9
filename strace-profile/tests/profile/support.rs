use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use strace_profile::{Profile, Row};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_strace-profile");

/// A shell function that marks a phase as the benchmarks do.
pub const MARK: &str = r#"mark() { [ "$OSU_PHASE_MARKS" = 1 ] && test -r "/osu:$*"; true; }"#;

pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Expects one line of error that holds each of `words`.
    #[track_caller]
    pub fn fails(self, code: i32, words: &[&str]) {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        assert_eq!(self.stderr.matches("error:").count(), 1, "{}", self.stderr);
        for word in words {
            assert!(self.stderr.contains(word), "no {word:?} in {}", self.stderr);
        }
    }
}

/// A scratch folder in which shell commands find `strace-profile` and the other built programs.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, program: &str) -> Command {
        let built = Path::new(PROGRAM).parent().unwrap().display();
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env(
                "PATH",
                format!("{built}:{}", std::env::var("PATH").unwrap()),
            )
            .env(
                "FIXTURES",
                concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures"),
            )
            .stdin(Stdio::null());
        command
    }

    pub fn sh(&self, script: &str) -> Finished {
        let output = self
            .command("timeout")
            .args(["-k5", "120", "bash", "-c", script])
            .output()
            .unwrap();
        Finished {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    #[track_caller]
    pub fn json(&self, script: &str) -> serde_json::Value {
        serde_json::from_str(&self.sh(script).ok()).unwrap()
    }

    #[track_caller]
    pub fn load(&self, name: &str) -> Profile {
        Profile::load(&[self.path(name)]).unwrap()
    }

    pub fn files(&self, name: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path(name)).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }
}

#[track_caller]
pub fn parse(text: impl AsRef<[u8]>) -> Profile {
    let folder = Folder::new();
    folder.write("trace", text);
    folder.load("trace")
}

/// Calls and errors by syscall.
pub fn totals(profile: &Profile) -> BTreeMap<String, (u64, u64)> {
    let mut totals = BTreeMap::<String, (u64, u64)>::new();
    for row in profile.rows() {
        let sum = totals.entry(row.syscall).or_default();
        *sum = (sum.0 + row.calls, sum.1 + row.errors);
    }
    totals
}

/// `name=calls/errors` for each syscall.
pub fn brief(profile: &Profile) -> String {
    let each = |(name, (calls, errors))| format!("{name}={calls}/{errors}");
    totals(profile)
        .into_iter()
        .map(each)
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn calls(profile: &Profile, wanted: impl Fn(&Row) -> bool) -> u64 {
    profile
        .rows()
        .into_iter()
        .filter(wanted)
        .map(|row| row.calls)
        .sum()
}

/// The ranks of each run.
pub fn ranks_by_run(profile: &Profile) -> Vec<Vec<u32>> {
    let mut runs = BTreeMap::<u32, Vec<u32>>::new();
    for row in profile.rows() {
        let ranks = runs.entry(row.run).or_default();
        ranks.extend(row.rank);
        ranks.dedup();
    }
    runs.into_values().collect()
}

pub fn has_note(profile: &Profile, text: &str) -> bool {
    profile.notes().iter().any(|note| note.contains(text))
}

/// A trace of a timed loop whose `body` runs `iterations` times.
pub fn timed_loop(size: u64, iterations: usize, body: &str) -> String {
    let mark = |text: &str| {
        format!(
            "access(\"/osu:{text}\", F_OK) = -1 ENOENT (No such file or directory) <0.000001>\n"
        )
    };
    mark(&format!("timed size={size} iterations={iterations}"))
        + &body.repeat(iterations)
        + &mark("setup")
}
