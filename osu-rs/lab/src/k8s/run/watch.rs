//! Follows a submitted job to its end.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::diagnosis::{self, Finding, Pod, State};
use super::record::Recorder;
use super::submission::Submission;

const POLL: Duration = Duration::from_millis(500);
const EVENT_POLL: Duration = Duration::from_secs(3);
/// How long the API server may be out of reach.
const OUTAGE: Duration = Duration::from_secs(60);

pub struct Watch<'a> {
    job: &'a Submission<'a>,
    /// The signal that asks us to stop, or 0.
    signal: &'a AtomicUsize,
    said: HashSet<String>,
    log_lines: usize,
    /// The UIDs of the pods that began the run. The operator replaces a deleted worker.
    first_pods: HashSet<String>,
}

impl<'a> Watch<'a> {
    pub fn new(job: &'a Submission<'a>, signal: &'a AtomicUsize) -> Self {
        Self {
            job,
            signal,
            said: HashSet::new(),
            log_lines: 0,
            first_pods: HashSet::new(),
        }
    }

    /// Returns the launcher's name once it and every worker are up, or it has ended.
    pub fn until_started(&mut self, workers: usize, limit: Duration) -> Result<String> {
        let start = Instant::now();
        let mut events_read = start;
        loop {
            let pods = self.pods()?;
            self.say_once(progress(&pods));
            let ready = pods.iter().filter(|pod| pod.state == State::Ready).count();
            let has_ended = |pod: &&Pod| matches!(pod.state, State::Ended { .. });
            if let Some(launcher) = pods.iter().find(|pod| pod.is_launcher)
                && (ready > workers || has_ended(&launcher))
            {
                let nodes = pods
                    .iter()
                    .filter(|pod| !pod.is_launcher)
                    .map(|pod| pod.node.as_str());
                let nodes: Vec<_> = nodes.collect::<BTreeSet<_>>().into_iter().collect();
                say!("workers on {}", nodes.join(", "));
                self.first_pods = pods.iter().map(|pod| pod.uid.clone()).collect();
                return Ok(launcher.name.clone());
            }
            if let Some(worker) = pods.iter().find(has_ended) {
                bail!("{} ended before the benchmark began", worker.name);
            }
            if events_read.elapsed() > EVENT_POLL {
                events_read = Instant::now();
                let warnings = self.warnings(&pods);
                let is_final = |warning: &Finding| diagnosis::is_final(&warning.message);
                ensure!(!warnings.iter().any(is_final), "the job cannot start");
                for warning in diagnosis::summarise(&warnings) {
                    self.say_once(warning);
                }
            }
            if start.elapsed() > limit {
                let hint = if pods.is_empty() {
                    "; it has no pods: is mpi-operator running?"
                } else {
                    ""
                };
                bail!(
                    "the job did not start within {} s (--wait){hint}",
                    limit.as_secs()
                );
            }
            thread::sleep(POLL);
        }
    }

    /// Passes the launcher's log to the recorder until the launcher ends.
    pub fn until_ended(
        &mut self,
        launcher: &str,
        recorder: &mut Recorder,
        limit: Duration,
    ) -> Result<()> {
        let deadline = Instant::now() + limit;
        // A log stream also ends when its connection drops, so only the pod tells that it is over.
        loop {
            let pods = self.pods()?;
            let pod = pods.into_iter().find(|pod| pod.name == launcher);
            let state = pod.context("the launcher's pod was deleted")?.state;
            let streamed = self.stream_log(launcher, recorder, deadline)?;
            match state {
                State::Ended {
                    succeeded: true, ..
                } => return streamed,
                State::Ended { how, .. } => bail!("the launcher {how}"),
                _ => thread::sleep(POLL),
            }
            if let Err(error) = streamed {
                self.say_once(format!("{error:#}"));
            }
        }
    }

    /// Reads the log from its start, passing over the lines already taken. The inner error is
    /// kubectl's, after which another try may work.
    fn stream_log(
        &mut self,
        pod: &str,
        recorder: &mut Recorder,
        deadline: Instant,
    ) -> Result<Result<()>> {
        let mut command =
            self.job
                .kubectl
                .command(&["logs", "--follow", "--container=launcher", pod]);
        let mut logs = Running(
            command
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()?,
        );
        let mut log = BufReader::new(logs.0.stdout.take().expect("it is piped"));
        let (sender, lines) = mpsc::sync_channel(64);
        let mut skipped = self.log_lines;
        thread::spawn(move || {
            let mut line = Vec::new();
            // A line without its end was cut by the connection, and will come again.
            while log.read_until(b'\n', &mut line).is_ok() && line.pop() == Some(b'\n') {
                if skipped > 0 {
                    skipped -= 1;
                } else if sender
                    .send(String::from_utf8_lossy(&line).into_owned())
                    .is_err()
                {
                    break;
                }
                line.clear();
            }
        });
        loop {
            self.check_signal()?;
            ensure!(Instant::now() < deadline, "the job has outrun its deadline");
            match lines.recv_timeout(POLL) {
                Ok(line) => {
                    self.log_lines += 1;
                    recorder.take(&line)?;
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        let errors = std::io::read_to_string(logs.0.stderr.take().expect("it is piped"))?;
        Ok(match logs.0.wait()?.success() {
            true => Ok(()),
            false => Err(anyhow::anyhow!(
                "cannot read the launcher's log: {}",
                errors.trim()
            )),
        })
    }

    /// What the cluster knows about a failure, as indented lines.
    pub fn explanation(&self, workers: &[String]) -> String {
        let Ok(pods) = self.job.pods() else {
            return String::new();
        };
        let mut findings = self.warnings(&pods);
        let has_begun = !self.first_pods.is_empty();
        let is_original = |pod: &&Pod| !has_begun || self.first_pods.contains(&pod.uid);
        for worker in workers {
            let pod = pods.iter().find(|pod| pod.name == *worker);
            let message = match pod.filter(is_original) {
                Some(pod) if pod.state == State::Ready => continue,
                Some(pod) => pod.state_in_words(),
                None if has_begun => "deleted during the run",
                None => "there is no such pod",
            };
            findings.push(Finding {
                object: worker.clone(),
                message: message.to_owned(),
            });
        }
        let entries = diagnosis::summarise(&findings);
        entries.iter().map(|entry| format!("\n  {entry}")).collect()
    }

    fn pods(&mut self) -> Result<Vec<Pod>> {
        let start = Instant::now();
        loop {
            self.check_signal()?;
            match self.job.pods() {
                Err(error) if start.elapsed() < OUTAGE => {
                    self.say_once(format!("trying again: {error:#}"))
                }
                pods => return pods,
            }
            thread::sleep(POLL);
        }
    }

    fn warnings(&self, pods: &[Pod]) -> Vec<Finding> {
        match self
            .job
            .kubectl
            .list("events", "--field-selector=type=Warning")
        {
            Ok(events) => diagnosis::warnings(&self.job.name, &events, pods),
            Err(error) => vec![Finding {
                object: self.job.name.clone(),
                message: format!("cannot read its Events: {error:#}"),
            }],
        }
    }

    fn say_once(&mut self, text: String) {
        if !self.said.contains(&text) {
            say!("{text}");
            self.said.insert(text);
        }
    }

    fn check_signal(&self) -> Result<()> {
        ensure!(self.signal.load(Ordering::Relaxed) == 0, "interrupted");
        Ok(())
    }
}

/// Such as `pods: 2 ready, 1 waiting for a node`.
fn progress(pods: &[Pod]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for pod in pods {
        let has_ended = matches!(pod.state, State::Ended { .. });
        *counts
            .entry(if has_ended {
                "ended"
            } else {
                pod.state_in_words()
            })
            .or_default() += 1;
    }
    let counts: Vec<_> = counts
        .iter()
        .map(|(state, count)| format!("{count} {state}"))
        .collect();
    match counts.join(", ").as_str() {
        "" => "pods: none yet".to_owned(),
        counts => format!("pods: {counts}"),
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
