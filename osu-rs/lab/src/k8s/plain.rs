//! What mpi-operator would make of an MPIJob, for clusters that lack it.
//!
//! The objects name no namespace or cluster domain, so they can be applied anywhere.

use std::fs;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{text_at, values::merge};
use crate::error::Usage;

pub const JOB_LABEL: &str = "training.kubeflow.org/job-name";
pub const ROLE_LABEL: &str = "training.kubeflow.org/job-role";

pub fn objects(mpijob: &Value) -> Result<Vec<Value>> {
    let name = text_at(mpijob, "/metadata/name");
    let spec = &mpijob["spec"];
    ensure!(
        spec["runPolicy"]["suspend"] != true && spec["runPolicy"]["schedulingPolicy"].is_null(),
        Usage("only an MPIJob can wait in a queue or be suspended: leave out --no-operator".into())
    );
    let object = |api_version: &str, kind: &str, suffix: &str, body: Value| {
        let mut object = json!({
            "apiVersion": api_version,
            "kind": kind,
            "metadata": {"name": format!("{name}{suffix}"), "labels": mpijob["metadata"]["labels"]},
        });
        object["metadata"]["labels"][JOB_LABEL] = json!(name);
        merge(&mut object, body);
        object
    };
    let service = |suffix: &str, role: &str| {
        let selector = json!({JOB_LABEL: name, ROLE_LABEL: role});
        // The launcher waits for sshd itself, and DNS would cache a name's absence.
        let spec =
            json!({"clusterIP": "None", "publishNotReadyAddresses": true, "selector": selector});
        object("v1", "Service", suffix, json!({"spec": spec}))
    };

    let workers = 0..spec["mpiReplicaSpecs"]["Worker"]["replicas"]
        .as_u64()
        .unwrap_or(0);
    let separator = if spec["mpiImplementation"] == "OpenMPI" {
        " slots="
    } else {
        ":"
    };
    let host = |index| {
        format!(
            "{name}-worker-{index}.{name}{separator}{}\n",
            spec["slotsPerWorker"]
        )
    };
    let hostfile: String = workers.clone().map(host).collect();

    let mut objects = vec![
        service("", "worker"),
        // MPICH and Intel MPI call the launcher back by its bare host name.
        service("-launcher", "launcher"),
        object(
            "v1",
            "ConfigMap",
            "-config",
            json!({"data": {"hostfile": hostfile}}),
        ),
        object(
            "v1",
            "Secret",
            "-ssh",
            json!({"stringData": {"id_rsa": fresh_key()?}}),
        ),
    ];
    for suffix in workers.map(|index| format!("-worker-{index}")) {
        let mut pod = pod_template(mpijob, "Worker", &suffix);
        pod["spec"]["subdomain"] = json!(name);
        objects.push(object("v1", "Pod", &suffix, pod));
    }
    let mut launcher = pod_template(mpijob, "Launcher", "-launcher");
    let config = json!({"name": "config", "configMap": {"name": format!("{name}-config")}});
    mount(&mut launcher, config, "/etc/mpi");
    let job = json!({"spec": {
        "backoffLimit": spec["runPolicy"]["backoffLimit"],
        "activeDeadlineSeconds": spec["runPolicy"]["activeDeadlineSeconds"],
        "template": launcher,
    }});
    objects.push(object("batch/v1", "Job", "-launcher", job));
    Ok(objects)
}

fn pod_template(mpijob: &Value, role: &str, suffix: &str) -> Value {
    let name = text_at(mpijob, "/metadata/name");
    let replica = &mpijob["spec"]["mpiReplicaSpecs"][role];
    let mut pod = replica["template"].clone();
    let additions = json!({
        "metadata": {"labels": {JOB_LABEL: name, ROLE_LABEL: role.to_lowercase()}},
        "spec": {"hostname": format!("{name}{suffix}"), "restartPolicy": replica["restartPolicy"]},
    });
    merge(&mut pod, additions);
    let key = json!({"name": "ssh", "secret": {"secretName": format!("{name}-ssh")}});
    mount(&mut pod, key, text_at(mpijob, "/spec/sshAuthMountPath"));
    pod
}

fn mount(pod: &mut Value, volume: Value, path: &str) {
    let mount = json!({"name": volume["name"], "mountPath": path});
    for (list, item) in [
        ("/spec/containers/0/volumeMounts", mount),
        ("/spec/volumes", volume),
    ] {
        let list = pod.pointer_mut(list).and_then(Value::as_array_mut);
        list.expect("the chart's pods have volumes").push(item);
    }
}

fn fresh_key() -> Result<String> {
    let folder = tempfile::tempdir().context("cannot make a folder for the job's ssh key")?;
    let path = folder.path().join("key");
    let status = Command::new("ssh-keygen")
        .args(["-q", "-t", "ecdsa", "-N", "", "-C", "osu-rs", "-f"])
        .arg(&path)
        .stdin(Stdio::null())
        .status()
        .context("--no-operator needs ssh-keygen, from OpenSSH, to make the job's key")?;
    ensure!(status.success(), "ssh-keygen could not make the job's key");
    Ok(fs::read_to_string(path)?)
}
