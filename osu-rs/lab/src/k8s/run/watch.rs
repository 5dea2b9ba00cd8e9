//! Follows a submitted job to its end.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};

use super::diagnosis::{self, Finding, Pod, Standing, State};
use super::feed::{Feed, News};
use super::record::Recorder;
use super::submission::Submission;

const POLL: Duration = Duration::from_millis(500);
const EVENT_POLL: Duration = Duration::from_secs(3);
const QUEUE_POLL: Duration = Duration::from_secs(2);
/// While the job runs.
const POD_POLL: Duration = Duration::from_secs(10);
const NAP: Duration = Duration::from_millis(20);
/// After this long without a line, a connection counts as dead.
const STALL: Duration = Duration::from_secs(300);
/// Where the chart's `keepRecord` has rank 0 write.
const RECORD_FILE: &str = "/tmp/record.jsonl";
/// How long the API server may be out of reach.
const OUTAGE: Duration = Duration::from_secs(60);

pub struct Watch<'a> {
    job: &'a Submission<'a>,
    /// The signal that asks us to stop, or 0.
    signal: &'a AtomicUsize,
    said: HashSet<String>,
    /// When the job last left a queue, or else was submitted.
    pub admitted: Instant,
    /// The UIDs of the pods that began the run. The operator replaces a deleted worker.
    first_pods: HashSet<String>,
}

impl<'a> Watch<'a> {
    pub fn new(job: &'a Submission<'a>, signal: &'a AtomicUsize) -> Self {
        Self {
            job,
            signal,
            said: HashSet::new(),
            admitted: Instant::now(),
            first_pods: HashSet::new(),
        }
    }

    /// Returns the launcher's name once it and every worker are up, or it has ended.
    pub fn until_started(&mut self, workers: usize, limit: Duration) -> Result<String> {
        let mut events_read = Instant::now();
        loop {
            let pods = self.pods()?;
            let standing = self.retrying(|job| job.standing())?;
            let gate = pods.iter().find_map(|pod| pod.gate.as_ref());
            if let Some(reason) = standing.queued.as_ref().or(gate) {
                self.say_once(format!(
                    "queued: {reason}; --wait begins once the job is admitted"
                ));
                thread::sleep(QUEUE_POLL);
                self.admitted = Instant::now();
                continue;
            }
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
            ensure!(
                standing.failure.is_none(),
                "the job failed before the benchmark began"
            );
            if events_read.elapsed() > EVENT_POLL {
                events_read = Instant::now();
                let warnings = self.warnings(&pods);
                let is_final = |warning: &Finding| diagnosis::is_final(&warning.message);
                ensure!(!warnings.iter().any(is_final), "the job cannot start");
                for warning in diagnosis::summarise(&warnings) {
                    self.say_once(warning);
                }
            }
            if self.admitted.elapsed() > limit {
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

    /// Passes the record and the launcher's messages to the recorder until the launcher ends.
    /// The record comes from the file in the worker that is its `keeper`, or else in the log.
    pub fn until_ended(
        &mut self,
        launcher: &str,
        keeper: Option<&str>,
        recorder: &mut Recorder,
        limit: Duration,
    ) -> Result<()> {
        let (kubectl, deadline) = (self.job.kubectl, Instant::now() + limit);
        let mut feeds = vec![Feed::log(kubectl, launcher)];
        feeds.extend(keeper.map(|worker| Feed::file(kubectl, worker, RECORD_FILE)));
        // A stream also ends when its connection drops, so only the pod tells that it is over.
        let (ending, pods) = loop {
            let pods = self.pods()?;
            match pods
                .iter()
                .find(|pod| pod.name == launcher)
                .map(|pod| &pod.state)
            {
                None => break (Err(anyhow!("the launcher's pod was deleted")), pods),
                Some(State::Ended {
                    succeeded: true, ..
                }) => break (Ok(()), pods),
                Some(State::Ended { how, .. }) => break (Err(anyhow!("the launcher {how}")), pods),
                Some(_) => ensure!(Instant::now() < deadline, "the job has outrun its deadline"),
            }
            for feed in feeds.iter_mut().filter(|feed| !feed.is_connected()) {
                feed.connect(true)?;
            }
            let start = Instant::now();
            while start.elapsed() < POD_POLL && feeds.iter().all(Feed::is_connected) {
                self.pump(&mut feeds, recorder)?;
            }
            thread::sleep(POLL.saturating_sub(start.elapsed()));
        };
        // A log outlasts its container, and a file does not.
        feeds.retain(|feed| {
            let pod = pods.iter().find(|pod| pod.name == feed.pod);
            pod.is_some_and(|pod| feed.is_log() || pod.state == State::Ready)
        });
        let drained = feeds
            .iter_mut()
            .try_for_each(|feed| self.drain(feed, recorder));
        ending.and(drained)
    }

    /// Hands on one line of each feed, or else waits a moment.
    fn pump(&mut self, feeds: &mut [Feed], recorder: &mut Recorder) -> Result<()> {
        self.check_signal()?;
        let mut had_line = false;
        for feed in feeds {
            match feed.next()? {
                News::Line(line) => {
                    had_line = true;
                    recorder.take(&line, feed.is_log())?;
                }
                News::Closed(Err(error)) => self.say_once(format!("trying again: {error:#}")),
                News::Closed(Ok(())) | News::Nothing => {}
            }
        }
        if !had_line {
            thread::sleep(NAP);
        }
        Ok(())
    }

    /// Reads the rest. kubectl can exit with 0 when its connection drops, so a feed is over only
    /// once a whole connection has brought nothing more.
    fn drain(&mut self, feed: &mut Feed, recorder: &mut Recorder) -> Result<()> {
        let mut last_news = Instant::now();
        loop {
            feed.connect(false)?;
            let start = Instant::now();
            let outcome = loop {
                self.check_signal()?;
                match feed.next()? {
                    News::Line(line) => {
                        last_news = Instant::now();
                        recorder.take(&line, feed.is_log())?;
                    }
                    News::Closed(outcome) => break outcome,
                    News::Nothing if last_news.max(start).elapsed() > STALL => {
                        break Err(anyhow!("no line came for {} s", STALL.as_secs()));
                    }
                    News::Nothing => thread::sleep(NAP),
                }
            };
            match outcome {
                Ok(()) if last_news < start => return Ok(()),
                Ok(()) => {}
                Err(error) if last_news.elapsed() > OUTAGE => {
                    return Err(error.context("cannot read the job's results"));
                }
                Err(error) => {
                    self.say_once(format!("trying again: {error:#}"));
                    thread::sleep(POLL);
                }
            }
        }
    }

    /// What the cluster knows about a failure, as indented lines.
    pub fn explanation(&self, workers: &[String]) -> String {
        let Ok(pods) = self.job.pods() else {
            return String::new();
        };
        let mut findings = self.warnings(&pods);
        let Standing { queued, failure } = self.job.standing().unwrap_or_default();
        let suspension = queued.map(|reason| format!("it was sent back to wait: {reason}"));
        findings.extend(suspension.or(failure).map(|message| Finding {
            object: self.job.name.clone(),
            message,
        }));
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
        self.retrying(|job| job.pods())
    }

    fn retrying<T>(&mut self, ask: impl Fn(&Submission) -> Result<T>) -> Result<T> {
        let start = Instant::now();
        loop {
            self.check_signal()?;
            match ask(self.job) {
                Err(error) if start.elapsed() < OUTAGE => {
                    self.say_once(format!("trying again: {error:#}"))
                }
                answer => return answer,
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
