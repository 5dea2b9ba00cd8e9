//! `osu-lab k8s` without a cluster. scripts/kubernetes/scenarios tests it on one.

mod kustomize;
mod render;
mod study;

use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;

fn k8s_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../k8s")
}

fn k8s(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_osu-lab"));
    command.current_dir(k8s_folder()).arg("k8s").args(args);
    command.timeout(std::time::Duration::from_secs(60));
    command
}

fn yaml(args: &[&str]) -> String {
    let result = k8s(&["render"]).args(args).assert().success();
    String::from_utf8(result.get_output().stdout.clone()).unwrap()
}

fn objects(args: &[&str]) -> Vec<Value> {
    serde_saphyr::from_multiple(&yaml(args)).unwrap()
}

fn mpijob(args: &[&str]) -> Value {
    let mut objects = objects(args);
    assert_eq!(objects.len(), 1);
    objects.remove(0)
}
