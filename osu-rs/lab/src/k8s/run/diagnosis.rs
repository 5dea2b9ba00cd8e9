//! Why a job does not start or did not finish, from its pods and Events.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::k8s::plain::ROLE_LABEL;
use crate::k8s::{items_at, text_at};

/// A phrase in a message from Kubernetes, and what to do about it. The first match counts.
#[rustfmt::skip]
const REMEDIES: &[(&str, &str)] = &[
    ("no matches for kind \"MPIJob\"", "install mpi-operator, or pass --no-operator; where Training Operator's MPIJob v1 is installed, the two cannot share the name, so pass --no-operator"),
    ("cannot create resource \"mpijobs\"", "the role edit does not cover MPIJobs: ask for the ClusterRole kubeflow-mpijobs-edit, or pass --no-operator"),
    ("violates PodSecurity", "this job needs a namespace labelled pod-security.kubernetes.io/enforce=privileged"),
    ("serviceaccount \"osu-rs\" not found", "an administrator must first apply k8s/kustomize/openshift-access"),
    ("security context constraint", "on OpenShift, pass --openshift"),
    ("exceeded quota", "lower the job's requests, or raise the namespace's quota"),
    ("failed quota", "the namespace's quota asks for these: see --request, --limit and the value launcherResources"),
    ("Insufficient", "no fitting node has that much free: see --request, --limit and --gpus"),
    ("free ports", "another job's worker holds the ssh port on the node's network: see the value sshPort"),
    ("pod anti-affinity", "across-nodes needs a node for each worker"),
    ("pod affinity", "the first worker's node must have room for the others"),
    ("node affinity/selector", "check --node-selector"),
    ("untolerated taint", "allow the taint with the value tolerations"),
    ("pull image", "push the image to a registry that the nodes reach, and name it with --image"),
    ("pulling image", "push the image to a registry that the nodes reach, and name it with --image"),
    ("setup network for sandbox", "the cluster's network plug-in is not working on that node"),
    ("OOMKilled", "raise the workers' memory limit, which /dev/shm counts towards"),
    ("specified deadline", "raise --deadline"),
    ("its deadline", "raise --deadline"),
];

/// Messages after which waiting is of no use.
const FINAL: &[&str] = &[
    "violates PodSecurity",
    "ValidationError",
    "InvalidImageName",
    "ErrImageNeverPull",
    "is invalid",
];

/// Warnings that are routine, as while sshd starts, or that repeat a fuller one.
const NOISE: &[&str] = &[
    "Startup probe failed",
    "Job has reached the specified backoff limit",
    "Error: ErrImagePull",
    "Error: ImagePullBackOff",
];

pub fn with_remedy(message: &str) -> String {
    match REMEDIES.iter().find(|(phrase, _)| message.contains(phrase)) {
        Some((_, remedy)) => format!("{message}\n    remedy: {remedy}"),
        None => message.to_owned(),
    }
}

pub fn is_final(message: &str) -> bool {
    // As an Event's reason. In a message it tells of a timeout, after which a kubelet tries again.
    message.starts_with("DeadlineExceeded:") || FINAL.iter().any(|phrase| message.contains(phrase))
}

/// Something that is wrong with one of a job's objects.
#[derive(Debug, PartialEq)]
pub struct Finding {
    pub object: String,
    pub message: String,
}

/// The warnings about a job and its parts, whose names all start with its own.
pub fn warnings(job: &str, events: &[Value], pods: &[Pod]) -> Vec<Finding> {
    let finding = |event: &Value| {
        let object = text_at(event, "/involvedObject/name");
        let (reason, message) = (text_at(event, "/reason"), text_at(event, "/message"));
        let has_node = |pod: &Pod| pod.name == object && !pod.node.is_empty();
        let is_past = reason == "FailedScheduling" && pods.iter().any(has_node);
        let is_noise = NOISE.iter().any(|start| message.starts_with(start));
        // The scheduler goes on about what it could evict.
        let message = message.split(" preemption:").next().unwrap_or(message);
        let message = message.trim_end_matches(" no new claims to deallocate,");
        (object.starts_with(job) && !is_past && !is_noise).then(|| Finding {
            object: object.to_owned(),
            message: format!("{reason}: {message}"),
        })
    };
    events.iter().filter_map(finding).collect()
}

/// One entry for each different message, with the remedy.
pub fn summarise(findings: &[Finding]) -> Vec<String> {
    let mut objects = BTreeMap::<_, BTreeSet<_>>::new();
    for Finding { object, message } in findings {
        objects.entry(message).or_default().insert(object);
    }
    let entry = |(message, objects): (&String, BTreeSet<&String>)| {
        let first = objects.first().expect("each message has an object");
        match objects.len() - 1 {
            0 => format!("{first}: {}", with_remedy(message)),
            others => format!("{first} and {others} more: {}", with_remedy(message)),
        }
    };
    objects.into_iter().map(entry).collect()
}

/// An object's condition of this type, if it holds.
pub fn condition<'a>(object: &'a Value, kind: &str) -> Option<&'a Value> {
    let holds = |own: &&Value| own["type"] == kind && own["status"] == "True";
    items_at(object, "/status/conditions").iter().find(holds)
}

/// What an MPIJob's own conditions say, and those of its group in Volcano.
#[derive(Debug, Default)]
pub struct Standing {
    /// Why it waits.
    pub queued: Option<String>,
    pub failure: Option<String>,
}

impl Standing {
    pub fn of(mpijob: &Value, group: Option<&Value>) -> Self {
        let is_suspended = mpijob["spec"]["runPolicy"]["suspend"] == true;
        let reason = || match mpijob["metadata"]["labels"]["kueue.x-k8s.io/queue-name"].as_str() {
            Some(queue) => format!("Kueue has not admitted the job from {queue}"),
            None => "the job is suspended".to_owned(),
        };
        let words = |own| format!("{}: {}", text_at(own, "/reason"), text_at(own, "/message"));
        let failure = condition(mpijob, "Failed").map(words);
        let held = group
            .filter(|group| group["status"]["phase"] == "Pending")
            .map(|group| {
                let queue = group["spec"]["queue"].as_str().unwrap_or("default");
                format!("Volcano has not admitted the job from {queue}")
            });
        Self {
            queued: (is_suspended.then(reason).or(held)).filter(|_| failure.is_none()),
            failure,
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum State {
    /// With what it waits for.
    Starting(String),
    Ready,
    Ended {
        succeeded: bool,
        how: String,
    },
}

#[derive(Debug)]
pub struct Pod {
    pub name: String,
    pub uid: String,
    pub node: String,
    pub is_launcher: bool,
    pub state: State,
    /// Why a queue keeps it from being scheduled.
    pub gate: Option<String>,
}

impl Pod {
    pub fn read(pod: &Value) -> Self {
        let container = items_at(pod, "/status/containerStatuses")
            .first()
            .unwrap_or(&Value::Null);
        let end = &container["state"]["terminated"];
        let is_ready = condition(pod, "Ready").is_some();
        let gate = (items_at(pod, "/spec/schedulingGates").first())
            .map(|gate| format!("its pods wait at the gate {}", text_at(gate, "/name")));
        let node = text_at(pod, "/spec/nodeName");
        let is_launcher = pod["metadata"]["labels"][ROLE_LABEL] == "launcher";
        let state = if let Some(status) = end["exitCode"].as_i64() {
            // The launcher's last words are in the log that the user has seen.
            let last_words = if is_launcher {
                ""
            } else {
                text_at(end, "/message")
            };
            let how = format!(
                "ended with status {status} ({}) {last_words}",
                text_at(end, "/reason")
            );
            State::Ended {
                succeeded: status == 0,
                how: how.trim_end().to_owned(),
            }
        } else if pod["status"]["phase"] == "Failed" {
            let (reason, message) = (
                text_at(pod, "/status/reason"),
                text_at(pod, "/status/message"),
            );
            State::Ended {
                succeeded: false,
                how: format!("failed ({reason}) {message}"),
            }
        } else if is_ready {
            State::Ready
        } else {
            State::Starting(match text_at(container, "/state/waiting/reason") {
                "" if node.is_empty() => "waiting for a node".to_owned(),
                "" | "ContainerCreating" => "starting".to_owned(),
                reason => reason.to_owned(),
            })
        };
        let name = text_at(pod, "/metadata/name").to_owned();
        Self {
            name,
            uid: text_at(pod, "/metadata/uid").to_owned(),
            node: node.to_owned(),
            is_launcher,
            state,
            gate,
        }
    }

    pub fn state_in_words(&self) -> &str {
        match &self.state {
            State::Starting(how) | State::Ended { how, .. } => how,
            State::Ready => "ready",
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_jobs_own_warnings_are_kept() {
        let event = |object: &str, message: &str| json!({"involvedObject": {"name": object}, "reason": "Why", "message": message});
        let events = [
            event("job-a1-worker-1", "No room. preemption: no victims"),
            event("job-a1-worker-0", "No room."),
            event("job-b2-worker-1", "another job's"),
            event(
                "job-a1-worker-0",
                "Startup probe failed: connection refused",
            ),
        ];
        let summary = summarise(&warnings("job-a1", &events, &[]));
        assert_eq!(summary, ["job-a1-worker-0 and 1 more: Why: No room."]);
    }

    #[test]
    fn a_shortage_outranks_the_taint_of_a_control_plane_node() {
        let message = "1 Insufficient nvidia.com/gpu, 1 node(s) had untolerated taint";
        assert!(with_remedy(message).contains("--gpus"));
    }

    #[test]
    fn only_a_deadline_that_is_the_events_reason_ends_the_wait() {
        let retried = "FailedCreatePodSandBox: rpc error: code = DeadlineExceeded desc = context deadline exceeded";
        assert!(!is_final(retried) && with_remedy(retried) == retried);
        let ended = "DeadlineExceeded: Job was active longer than specified deadline";
        assert!(is_final(ended) && with_remedy(ended).ends_with("raise --deadline"));
    }

    #[test]
    fn an_evicted_pod_has_ended_though_no_container_has() {
        let status = json!({"phase": "Failed", "reason": "Evicted", "message": "low on memory"});
        let pod = Pod::read(&json!({"metadata": {"name": "w"}, "status": status}));
        assert!(matches!(
            pod.state,
            State::Ended {
                succeeded: false,
                ..
            }
        ));
        assert_eq!(pod.state_in_words(), "failed (Evicted) low on memory");
    }
}
