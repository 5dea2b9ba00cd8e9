//! The processes and batch jobs of one launch, which never outlive it.

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::words;

const CANCEL: &str = include_str!("cancel.sh");

/// A process group. Its leader is a shell that waits for us to go away and then ends the group,
/// so that not even SIGKILL leaves a job running beside the resumed study.
pub struct Group {
    leader: Child,
    cancel: Command,
}

impl Group {
    /// Puts the `launch`, whose logs go to `out`, into a new group.
    pub fn around(launch: &mut Command, out: &Path, grace: f64) -> Result<Self> {
        let name = format!("osu-study-{:08x}", RandomState::new().hash_one(()) as u32);
        for variable in ["SLURM_JOB_NAME", "SBATCH_JOB_NAME"] {
            if !launch.get_envs().any(|(given, _)| given == variable) {
                launch.env(variable, &name);
            }
        }
        // With the launch's variables, which may say where the batch system is.
        let shell = |script: &str, first: String| {
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", &format!("{CANCEL}\n{script}"), &first]);
            shell.args([OsString::from(out), name.clone().into()]);
            let variables = launch.get_envs();
            shell.envs(variables.filter_map(|(name, value)| Some((name, value?))));
            shell.process_group(0).stderr(Stdio::null());
            shell
        };
        let watch = r#"trap '' HUP INT TERM; read -r _; cancel $$ "$@"; kill -TERM 0; sleep "$0"; kill -KILL 0"#;
        let leader = (shell(watch, grace.ceil().to_string()))
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()
            .context("cannot start /bin/sh")?;
        let cancel = shell(r#"cancel "$0" "$@""#, leader.id().to_string());
        launch.process_group(leader.id().cast_signed());
        Ok(Self { leader, cancel })
    }

    /// Cancels its batch jobs, and sends SIGTERM, so that a launcher can end its ranks on other nodes.
    pub fn ask_to_end(&mut self) -> Result<()> {
        let cancelled = self.cancel.output().context("cannot start /bin/sh")?;
        if !cancelled.status.success() {
            let why = String::from_utf8_lossy(&cancelled.stdout);
            words::warn(&format!("a launch was ended, but {}", why.trim()));
        }
        self.send(Signal::SIGTERM);
        Ok(())
    }

    fn send(&self, signal: Signal) {
        // It fails only if the group is gone already.
        let _ = killpg(Pid::from_raw(self.leader.id().cast_signed()), signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.send(Signal::SIGKILL);
        let _ = self.leader.wait();
    }
}
