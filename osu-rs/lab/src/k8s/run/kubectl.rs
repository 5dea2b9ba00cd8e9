//! The user's kubectl, held to one context and namespace.

use std::ffi::OsString;
use std::io::{self, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use crate::k8s::{items_at, text_at};

const MISSING: &str = "cannot run kubectl; is it installed and on PATH?";
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Cluster {
    /// The kubeconfig file [default: as kubectl]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long)]
    context: Option<String>,
}

pub struct Kubectl {
    kubeconfig: Option<PathBuf>,
    /// `None` in a pod, where kubectl uses the service account.
    pub context: Option<String>,
    pub namespace: Option<String>,
}

impl Kubectl {
    /// Fixes the context now, so that a switch in another terminal cannot redirect the clean-up.
    pub fn connect(cluster: &Cluster, namespace: Option<&str>) -> Result<Self> {
        let mut kubectl = Self {
            kubeconfig: cluster.kubeconfig.clone(),
            context: cluster.context.clone(),
            namespace: namespace.map(str::to_owned),
        };
        let view = &mut kubectl.in_foreground(&["config", "view", "--minify", "--output=json"]);
        match output_of(view) {
            Ok(config) => {
                let config: Value = serde_json::from_slice(&config)?;
                kubectl.context = Some(text_at(&config, "/contexts/0/name").to_owned());
                let own = config
                    .pointer("/contexts/0/context/namespace")
                    .and_then(Value::as_str);
                kubectl.namespace = Some(namespace.or(own).unwrap_or("default").to_owned());
            }
            Err(_) if kubectl.is_in_a_pod() => {}
            Err(error) => return Err(error.context("no cluster to run on")),
        }
        // In the foreground, where a login plug-in can ask for a password.
        let pods = [
            "get",
            "pods",
            "--selector=app.kubernetes.io/name=osu-rs",
            "--output=name",
        ];
        with_prompts(&mut kubectl.in_foreground(&pods)).context("cannot use the cluster")?;
        Ok(kubectl)
    }

    fn is_in_a_pod(&self) -> bool {
        self.kubeconfig.is_none()
            && self.context.is_none()
            && env::var_os("KUBERNETES_SERVICE_HOST").is_some()
    }

    /// The flags that choose the cluster and the namespace.
    pub fn flags(&self) -> Vec<OsString> {
        let flags = [
            ("--kubeconfig", self.kubeconfig.clone().map(OsString::from)),
            ("--context", self.context.clone().map(OsString::from)),
            ("--namespace", self.namespace.clone().map(OsString::from)),
        ];
        let given = flags
            .into_iter()
            .filter_map(|(flag, value)| Some([flag.into(), value?]));
        given.flatten().collect()
    }

    fn in_foreground(&self, args: &[&str]) -> Command {
        let mut command = Command::new("kubectl");
        // A user's preferences can change any command, as by making `delete` ask and do nothing.
        command.env("KUBERC", "off").args(self.flags());
        // With any override, kubectl in a pod no longer falls back on the service account.
        if self.context.is_some() && !matches!(args[0], "logs" | "exec") {
            command.arg("--request-timeout=20s");
        }
        command.args(args).stdin(Stdio::null());
        command
    }

    /// A call that Ctrl-C does not reach, so that nothing is left half made or half removed.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.in_foreground(args);
        command.process_group(0);
        command
    }

    pub fn call(&self, args: &[&str]) -> Result<Vec<u8>> {
        output_of(&mut self.command(args))
    }

    pub fn list(&self, kind: &str, filter: &str) -> Result<Vec<Value>> {
        let list = serde_json::from_slice(&self.call(&["get", kind, filter, "--output=json"])?)?;
        Ok(items_at(&list, "/items").to_vec())
    }

    /// Unlike `apply`, this never changes an object that exists.
    pub fn create(&self, objects: &Value, mode: &str) -> Result<()> {
        let mut input = tempfile::tempfile()?;
        input.write_all(objects.to_string().as_bytes())?;
        input.rewind()?;
        output_of(self.command(&["create", "--filename=-", mode]).stdin(input)).map(drop)
    }
}

/// Shows what the command says once it has taken a moment, since it may be waiting for an answer.
fn with_prompts(command: &mut Command) -> Result<()> {
    let errors = tempfile::NamedTempFile::new()?;
    command.stdin(Stdio::inherit()).stdout(Stdio::null());
    let mut child = command.stderr(errors.reopen()?).spawn().context(MISSING)?;
    let start = Instant::now();
    loop {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(complaint(status, &fs::read(errors.path())?)),
            None if start.elapsed() > PATIENCE => {
                _ = io::copy(&mut errors.as_file(), &mut io::stderr())
            }
            None => {}
        }
        thread::sleep(Duration::from_millis(20));
    }
}

fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().context(MISSING)?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(complaint(output.status, &output.stderr)),
    }
}

pub fn complaint(status: ExitStatus, errors: &[u8]) -> anyhow::Error {
    let errors = String::from_utf8_lossy(errors);
    // Client-go logs each retry, on lines such as `E0102 15:04:05`.
    let is_log = |line: &str| {
        line.starts_with('E') && line.get(1..5).is_some_and(|day| day.parse::<u16>().is_ok())
    };
    let lines: Vec<_> = errors.lines().filter(|line| !is_log(line)).collect();
    match lines.is_empty() {
        true => anyhow!("kubectl failed ({status})"),
        false => anyhow!("{}", lines.join("\n")),
    }
}

/// A child that ends with its owner.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
