//! The flags that describe a job. Each sets one of the chart's values.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use osu_model::catalog;
use serde::Serialize;
use serde_json::Value;

use super::{text_at, values};

#[derive(clap::Args, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JobOptions {
    /// A name that `osu` takes, such as latency, bw or allreduce [default: latency]
    benchmark: Option<String>,
    /// The benchmark's own arguments, such as -m 8:1M
    #[arg(last = true)]
    args: Option<Vec<String>>,

    /// Where the ranks run [default: across-nodes]
    #[arg(long, value_parser = ["across-nodes", "same-node", "same-pod", "host-ipc"])]
    placement: Option<String>,
    /// The number of ranks [default: 2]
    #[arg(long, value_name = "N")]
    ranks: Option<u32>,
    /// Ranks in each worker pod [default: 1]
    #[arg(long, value_name = "N")]
    ranks_per_worker: Option<u32>,
    /// The image's MPI [default: openmpi]
    #[arg(long, value_parser = ["openmpi", "mpich", "intel"])]
    mpi: Option<String>,
    /// The image; without a tag, the MPI's name is the tag [default: localhost/osu-rs]
    #[arg(long)]
    image: Option<String>,
    /// GPUs for each worker; the buffers then lie in device memory
    #[arg(long, value_name = "N")]
    gpus: Option<u32>,
    /// A resource limit for each worker, such as vpc.amazonaws.com/efa=1
    #[arg(long = "limit", value_name = "NAME=AMOUNT", value_parser = pair)]
    #[serde(serialize_with = "as_map")]
    limits: Vec<(String, String)>,
    /// A resource request for each worker [default: cpu=750m for each rank]
    #[arg(long = "request", value_name = "NAME=AMOUNT", value_parser = pair)]
    #[serde(serialize_with = "as_map")]
    requests: Vec<(String, String)>,
    /// A variable for mpirun and every rank
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    #[serde(serialize_with = "as_map")]
    env: Vec<(String, String)>,
    /// Use only nodes with this label
    #[arg(long, value_name = "LABEL=VALUE", value_parser = pair)]
    #[serde(serialize_with = "as_map")]
    node_selector: Vec<(String, String)>,
    /// A label for the job and its pods
    #[arg(long = "label", value_name = "NAME=VALUE", value_parser = pair)]
    #[serde(serialize_with = "as_map")]
    labels: Vec<(String, String)>,
    /// A LocalQueue of Kueue, or with --scheduler volcano, a queue of Volcano
    #[arg(long, value_name = "NAME")]
    queue: Option<String>,
    /// The scheduler of the pods
    #[arg(long = "scheduler", value_name = "NAME")]
    scheduler_name: Option<String>,
    /// The priority class of the pods
    #[arg(long = "priority-class", value_name = "NAME")]
    priority_class_name: Option<String>,
    /// The runtime class of the pods, such as nvidia on k3s
    #[arg(long = "runtime-class", value_name = "NAME")]
    runtime_class_name: Option<String>,
    /// The service account of the pods
    #[arg(long = "service-account", value_name = "NAME")]
    service_account_name: Option<String>,
    /// Fail if anything else carries the messages between nodes [default: by the limits]
    #[arg(long, value_parser = ["rdma", "efa", "any"])]
    fabric: Option<String>,
    /// Put the workers on their nodes' own network
    #[arg(long)]
    host_network: bool,
    /// The network interface for MPI's TCP traffic
    #[arg(long, value_name = "NAME")]
    interface: Option<String>,
    /// Run each rank under strace-profile
    #[arg(long)]
    profile: bool,
    /// Leave the UID to OpenShift, and run as the service account osu-rs
    #[arg(long)]
    openshift: bool,
    /// How long the workers may take to come up [default: 300]
    #[arg(long = "wait", value_name = "SECS")]
    wait_seconds: Option<u32>,
    /// How long one iteration may take [default: 120]
    #[arg(long = "stall", value_name = "SECS")]
    stall_seconds: Option<u32>,
    /// How long the whole benchmark may take [default: 3600]
    #[arg(long = "deadline", value_name = "SECS")]
    deadline_seconds: Option<u32>,

    /// A file of the Helm chart's values; later files, and flags, go over it
    #[arg(short = 'f', long = "values", value_name = "FILE")]
    #[serde(skip)]
    files: Vec<PathBuf>,
    /// The job's name [default: osu-BENCHMARK-PLACEMENT]
    #[arg(long)]
    #[serde(skip)]
    name: Option<String>,
    /// The namespace [default: that of kubectl's context]
    #[arg(short, long)]
    #[serde(skip)]
    pub namespace: Option<String>,
    /// Use plain pods, a Job and a fresh ssh key in place of an MPIJob
    #[arg(long)]
    #[serde(skip)]
    pub no_operator: bool,
}

impl JobOptions {
    /// The chart's defaults, then the files, then the flags.
    pub fn values(&self) -> Result<Value> {
        let mut merged = values::defaults();
        for file in &self.files {
            values::merge(&mut merged, values::read(file)?);
        }
        let mut flags = serde_json::to_value(self)?;
        if let Value::Object(flags) = &mut flags {
            flags.retain(|_, value| !value.is_null() && *value != false);
        }
        values::check(&flags)?;
        values::merge(&mut merged, flags);
        Ok(merged)
    }

    pub fn name(&self, values: &Value) -> String {
        self.name.clone().unwrap_or_else(|| {
            // Short enough for any placement, `run`'s suffix and a worker's number.
            let benchmark = catalog::short_name(text_at(values, "/benchmark")).replace('_', "-");
            format!("osu-{benchmark:.25}-{}", text_at(values, "/placement"))
        })
    }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err("expected NAME=VALUE"),
    }
}

fn as_map<S: serde::Serializer>(pairs: &[(String, String)], out: S) -> Result<S::Ok, S::Error> {
    let map: BTreeMap<_, _> = pairs.iter().cloned().collect();
    map.serialize(out)
}
