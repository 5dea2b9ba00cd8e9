use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use test_needs::need;

use crate::support::{Folder, MARK, PROGRAM, calls, has_note};

/// A script under the wrapper, in a process group of its own as under a launcher.
struct Rank {
    wrapper: Child,
    pid: Pid,
    stdout: BufReader<ChildStdout>,
}

impl Rank {
    /// Returns once `setup` has run. The script then waits a minute for input that never comes.
    fn start(folder: &Folder, flags: &[&str], setup: &str) -> Self {
        let script = format!(
            "{setup}; echo ready; while ((SECONDS < 60)); do read -rt 0.1; done; echo timeout"
        );
        let mut wrapper = (folder
            .command(PROGRAM)
            .args(["run", "--out", "p"])
            .args(flags))
        .args(["--", "bash", "-c", &script])
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
        let mut rank = Self {
            pid: Pid::from_raw(wrapper.id() as i32),
            stdout: BufReader::new(wrapper.stdout.take().unwrap()),
            wrapper,
        };
        rank.expect("ready");
        rank
    }

    #[track_caller]
    fn expect(&mut self, text: &str) {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        assert_eq!(line.trim_end(), text);
    }

    /// The end of the output shows that every process that held it has gone.
    #[track_caller]
    fn finish(mut self) -> std::process::ExitStatus {
        let mut rest = String::new();
        self.stdout.read_to_string(&mut rest).unwrap();
        assert_eq!(rest, "");
        self.wrapper.wait().unwrap()
    }
}

#[test]
fn a_signal_arrives_once_whether_sent_to_the_wrapper_or_its_group() {
    need!(strace());
    let folder = Folder::new();
    let mut rank = Rank::start(
        &folder,
        &[],
        "trap 'echo one' USR1; trap 'echo two' USR2; trap 'exit 9' WINCH",
    );
    killpg(rank.pid, Signal::SIGUSR1).unwrap();
    rank.expect("one");
    kill(rank.pid, Signal::SIGUSR2).unwrap();
    rank.expect("two");
    kill(rank.pid, Signal::SIGUSR1).unwrap();
    rank.expect("one");
    kill(rank.pid, Signal::SIGWINCH).unwrap();
    assert_eq!(rank.finish().code(), Some(9));
    assert_eq!(
        folder.sh("grep -oh -- '--- SIGUSR.' p/*").ok(),
        "--- SIGUSR1\n--- SIGUSR2\n--- SIGUSR1\n"
    );
}

#[test]
fn the_wrapper_dies_of_the_programs_signal_with_the_profile_saved() {
    need!(strace());
    type Send = fn(Pid, Signal) -> nix::Result<()>;
    for send in [kill as Send, killpg as Send] {
        let folder = Folder::new();
        let rank = Rank::start(
            &folder,
            &["--summary"],
            &format!("{MARK}; mark timed size=8 iterations=9"),
        );
        send(rank.pid, Signal::SIGTERM).unwrap();
        assert_eq!(rank.finish().signal(), Some(15));
        let profile = folder.load("p");
        assert!(has_note(&profile, "ended by signal 15"));
        assert!(calls(&profile, |row| row.phase == "timed") > 0);
        assert_eq!(
            profile.iterations("timed", Some(8)),
            None,
            "the loop was cut short"
        );
    }
}

#[test]
fn killing_the_wrapper_ends_the_program_and_leaves_the_last_summary() {
    need!(strace());
    let folder = Folder::new();
    let rank = Rank::start(&folder, &["--summary"], "true");
    let started = Instant::now();
    while strace_profile::Profile::load(&[folder.path("p")]).is_err() {
        assert!(started.elapsed() < Duration::from_secs(50), "no checkpoint");
        std::thread::sleep(Duration::from_millis(50));
    }
    kill(rank.pid, Signal::SIGKILL).unwrap();
    assert_eq!(rank.finish().signal(), Some(9));
    assert!(has_note(&folder.load("p"), "incomplete"));
}
