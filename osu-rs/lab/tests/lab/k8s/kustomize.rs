//! Makes k8s/kustomize from the chart, and fails if the files there differ.
//!
//! With `OSU_UPDATE_KUSTOMIZE=1` it writes them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};

use super::{k8s_folder, mpijob, yaml};

/// Each overlay's name, and the files in k8s/values that it is made of.
const OVERLAYS: &[(&str, &[&str])] = &[
    ("latency-across-nodes", &[]),
    ("latency-same-node", &["same-node"]),
    ("bandwidth-across-nodes", &["bandwidth"]),
    ("bandwidth-same-node", &["bandwidth", "same-node"]),
    ("allreduce-across-nodes", &["allreduce"]),
    ("allreduce-same-node", &["allreduce", "same-node"]),
    ("allreduce-multi-rank", &["allreduce", "multi-rank"]),
    ("allreduce-gpu", &["allreduce", "gpu"]),
    ("allreduce-profile", &["allreduce", "profile"]),
    ("latency-same-pod", &["same-pod"]),
    ("latency-host-ipc", &["host-ipc"]),
    ("latency-mpich", &["mpich"]),
    ("latency-intel", &["intel"]),
    ("latency-openshift", &["openshift"]),
    ("latency-host-network", &["host-network"]),
    ("bandwidth-rdma", &["bandwidth", "rdma"]),
    ("bandwidth-efa", &["bandwidth", "efa"]),
    ("train-step-cpu", &["train-step"]),
    ("train-step-gpu", &["train-step", "gpu"]),
    ("acceptance", &["acceptance"]),
];

const NOTICE: &str = "# Generated from k8s/chart: see docs/kubernetes.md.\n";
const KUSTOMIZATION: &str = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n";
const COMPONENT: &str = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n";

/// Makes a new name reach the selectors that place the workers.
fn name_references() -> String {
    let field = |rule| {
        format!(
            "      - kind: MPIJob\n        path: spec/mpiReplicaSpecs/Worker/template/spec/affinity/{rule}/\
             requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels/\
             training.kubeflow.org\\/job-name\n"
        )
    };
    let fields = ["podAffinity", "podAntiAffinity"].map(field).concat();
    format!("nameReference:\n  - kind: MPIJob\n    fieldSpecs:\n{fields}")
}

fn generated_files() -> BTreeMap<PathBuf, String> {
    let mut files = BTreeMap::new();
    let mut add = |path: &str, text: String| files.insert(path.into(), format!("{NOTICE}{text}"));

    add("base/mpijob.yaml", yaml(&["--name=osu"]));
    add("base/names.yaml", name_references());
    let base = "resources:\n  - mpijob.yaml\nconfigurations:\n  - names.yaml\n";
    add("base/kustomization.yaml", format!("{KUSTOMIZATION}{base}"));

    let with_access = yaml(&["--create-scc"]);
    let (access, _job) = with_access.rsplit_once("---\n").unwrap();
    add("openshift-access/access.yaml", access.to_owned());
    let resources = "resources:\n  - access.yaml\n";
    add(
        "openshift-access/kustomization.yaml",
        format!("{KUSTOMIZATION}{resources}"),
    );

    let base = mpijob(&["--name=osu"]);
    for entry in fs::read_dir(k8s_folder().join("values")).unwrap() {
        let file = entry.unwrap().path();
        let name = file.file_stem().unwrap().to_str().unwrap();
        let is_used = OVERLAYS.iter().any(|(_, parts)| parts.contains(&name));
        assert!(
            is_used,
            "no overlay uses {name}, so no check would reach it"
        );
        let mut patch = Vec::new();
        difference(
            "",
            &base,
            &mpijob(&["--name=osu", "-f", file.to_str().unwrap()]),
            &mut patch,
        );
        let patch = serde_saphyr::to_string(&patch).unwrap();
        let patch: String = patch
            .lines()
            .map(|line| format!("      {line}\n"))
            .collect();
        let text =
            format!("{COMPONENT}patches:\n  - target:\n      kind: MPIJob\n    patch: |\n{patch}");
        add(&format!("components/{name}/kustomization.yaml"), text);
    }

    for (name, parts) in OVERLAYS {
        let parts: String = parts
            .iter()
            .map(|part| format!("  - ../../components/{part}\n"))
            .collect();
        let text = format!(
            "{KUSTOMIZATION}nameSuffix: -{name}\nresources:\n  - ../../base\ncomponents:\n{parts}  - ../../site\n"
        );
        add(&format!("overlays/{name}/kustomization.yaml"), text);
    }
    files
}

/// A JSON patch that touches as little as it can and only appends to lists, so that patches combine.
fn difference(path: &str, old: &Value, new: &Value, patch: &mut Vec<Value>) {
    let child = |key: &str| format!("{path}/{}", key.replace('~', "~0").replace('/', "~1"));
    match (old, new) {
        _ if old == new => {}
        (Value::Object(old), Value::Object(new)) => {
            let mut gone: Vec<_> = old.keys().filter(|key| !new.contains_key(*key)).collect();
            for (key, value) in new {
                if let Some(before) = old.get(key) {
                    difference(&child(key), before, value, patch);
                } else if let Some(index) = gone.iter().position(|from| old[*from] == *value) {
                    patch.push(json!({"op": "move", "from": child(gone.remove(index)), "path": child(key)}));
                } else {
                    patch.push(json!({"op": "add", "path": child(key), "value": value}));
                }
            }
            patch.extend(
                gone.into_iter()
                    .map(|key| json!({"op": "remove", "path": child(key)})),
            );
        }
        (Value::Array(old), Value::Array(new)) if old.len() <= new.len() => {
            for (position, item) in new.iter().enumerate() {
                let index = match item.get("name") {
                    Some(name) => old.iter().position(|before| before["name"] == *name),
                    None => Some(position).filter(|position| *position < old.len()),
                };
                match index {
                    Some(index) => difference(&child(&index.to_string()), &old[index], item, patch),
                    None => patch.push(json!({"op": "add", "path": child("-"), "value": item})),
                }
            }
        }
        _ => patch.push(json!({"op": "replace", "path": path, "value": new})),
    }
}

fn files_under(folder: &Path, found: &mut BTreeSet<PathBuf>) {
    for entry in fs::read_dir(folder).unwrap() {
        match entry.unwrap().path() {
            path if path.is_dir() => files_under(&path, found),
            path => drop(found.insert(path)),
        }
    }
}

#[test]
fn the_kustomize_files_are_what_the_chart_gives() {
    let root = k8s_folder().join("kustomize");
    let mut others = BTreeSet::new();
    files_under(&root, &mut others);
    for (name, text) in generated_files() {
        let path = root.join(&name);
        if env::var_os("OSU_UPDATE_KUSTOMIZE").is_some() {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, &text).unwrap();
        }
        assert!(
            fs::read_to_string(&path).is_ok_and(|saved| saved == text),
            "k8s/kustomize/{} is out of date: run this test with OSU_UPDATE_KUSTOMIZE=1",
            name.display()
        );
        others.remove(&path);
    }
    others.retain(|path| fs::read_to_string(path).is_ok_and(|text| text.starts_with(NOTICE)));
    assert!(
        others.is_empty(),
        "these are no longer generated: {others:?}"
    );
}
