//! The objects of one run on the cluster.

use std::path::Path;
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};

use super::diagnosis::{self, Pod, Standing};
use super::kubectl::{Kubectl, Running};
use crate::k8s::{list, plain};

/// Marks everything that one run made, with a value that no other run has.
const RUN_LABEL: &str = "osu-rs/run";

const MPIJOBS: &str = "mpijobs.kubeflow.org";
const POD_GROUPS: &str = "podgroups.scheduling.volcano.sh";
/// For how long the removal is tried again.
const REMOVAL: Duration = Duration::from_secs(60);

pub struct Submission<'a> {
    pub kubectl: &'a Kubectl,
    pub name: String,
    objects: Vec<Value>,
    /// Owners come before what they would make again.
    kinds: &'static str,
    /// Whether the cluster may hold any of the objects.
    is_on_cluster: bool,
}

impl<'a> Submission<'a> {
    pub fn new(
        kubectl: &'a Kubectl,
        name: &str,
        mut mpijob: Value,
        no_operator: bool,
    ) -> Result<Self> {
        mpijob["metadata"]["labels"][RUN_LABEL] = json!(name);
        for role in ["Launcher", "Worker"] {
            mpijob["spec"]["mpiReplicaSpecs"][role]["template"]["metadata"]["labels"][RUN_LABEL] =
                json!(name);
        }
        // The workers hold the profiles, and their state explains a failure.
        mpijob["spec"]["runPolicy"]["cleanPodPolicy"] = json!("None");
        let (objects, kinds) = match no_operator {
            true => (
                plain::objects(&mpijob)?,
                "jobs,pods,services,configmaps,secrets",
            ),
            false => (vec![mpijob], "mpijobs.kubeflow.org,pods"),
        };
        Ok(Self {
            kubectl,
            name: name.to_owned(),
            objects,
            kinds,
            is_on_cluster: false,
        })
    }

    pub fn create(&mut self) -> Result<()> {
        let objects = list(&self.objects);
        let refusal = |error| {
            anyhow!(
                "the cluster refused the job: {}",
                diagnosis::with_remedy(&format!("{error:#}"))
            )
        };
        // kubectl goes on after a refusal, which would leave a part of the job running.
        self.kubectl
            .create(&objects, "--dry-run=server")
            .map_err(refusal)?;
        self.is_on_cluster = true;
        self.kubectl
            .create(&objects, "--dry-run=none")
            .map_err(refusal)
    }

    fn selector(&self) -> String {
        format!("--selector={RUN_LABEL}={}", self.name)
    }

    pub fn pods(&self) -> Result<Vec<Pod>> {
        let pods = self.kubectl.list("pods", &self.selector())?;
        Ok(pods.iter().map(Pod::read).collect())
    }

    /// Plain objects have none.
    pub fn standing(&self) -> Result<Standing> {
        if !self.kinds.starts_with(MPIJOBS) {
            return Ok(Standing::default());
        }
        let found = self.kubectl.list(MPIJOBS, &self.selector())?;
        Ok(match found.first() {
            Some(mpijob) => Standing::of(mpijob, self.pod_group(mpijob).as_ref()),
            None => Standing {
                failure: Some("someone has deleted the MPIJob".to_owned()),
                ..Standing::default()
            },
        })
    }

    /// What the operator has made of the job for Volcano. One that cannot be read leaves the job
    /// to `--wait`, as does one that the operator never makes.
    fn pod_group(&self, mpijob: &Value) -> Option<Value> {
        let worker = &mpijob["spec"]["mpiReplicaSpecs"]["Worker"]["template"]["spec"];
        let named = format!("--field-selector=metadata.name={}", self.name);
        (worker["schedulerName"] == "volcano")
            .then(|| self.kubectl.list(POD_GROUPS, &named).ok()?.pop())?
    }

    /// Copies what strace-profile wrote in a worker to a folder here.
    pub fn fetch_profile(&self, worker: &str, folder: &Path) -> Result<()> {
        let pack = [
            "exec",
            worker,
            "--container=worker",
            "--",
            "tar",
            "-C",
            "/tmp/profile",
            "-c",
            ".",
        ];
        let mut tar = Running(self.kubectl.command(&pack).stdout(Stdio::piped()).spawn()?);
        let mut stream = tar.0.stdout.take().expect("it is piped");
        tar::Archive::new(&mut stream).unpack(folder)?;
        std::io::copy(&mut stream, &mut std::io::sink())?;
        ensure!(tar.0.wait()?.success(), "kubectl exec failed");
        Ok(())
    }

    /// The command that removes the job by hand.
    pub fn removal_command(&self) -> String {
        let flags = self
            .kubectl
            .flags()
            .into_iter()
            .map(|flag| flag.to_string_lossy().into_owned());
        let delete = ["delete".to_owned(), self.kinds.to_owned(), self.selector()];
        format!("kubectl {}", shell_words::join(flags.chain(delete)))
    }

    /// Waits until nothing is left, so that no pod can disturb the next run.
    pub fn remove(&self) -> Result<()> {
        let (start, selector) = (Instant::now(), self.selector());
        let delete = [
            "delete",
            self.kinds,
            &selector,
            "--ignore-not-found",
            "--timeout=60s",
        ];
        let attempt = || {
            self.kubectl.call(&delete)?;
            // The operator may have made a pod again before it saw that its job is gone.
            let left = self
                .kubectl
                .call(&["get", self.kinds, &selector, "--output=name"])?;
            let left = String::from_utf8_lossy(&left);
            ensure!(
                left.is_empty(),
                "kubectl did not delete {}",
                left.trim().replace('\n', ", ")
            );
            Ok(())
        };
        while self.is_on_cluster
            && let Err(error) = attempt()
        {
            if start.elapsed() > REMOVAL {
                let by_hand = self.removal_command();
                return Err(
                    error.context(format!("the job may be left; remove it with `{by_hand}`"))
                );
            }
            thread::sleep(Duration::from_millis(500));
        }
        Ok(())
    }
}
