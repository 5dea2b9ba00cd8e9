//! `--group-label`: a pod cannot read its node's labels, so the groups go into its arguments.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use osu_model::{catalog, host_list};
use serde_json::Value;

use super::kubectl::Kubectl;
use crate::error::Usage;
use crate::k8s::{items_at, text_at};

pub fn add(values: &mut Value, label: &str, kubectl: &Kubectl) -> Result<()> {
    let mut arguments = items_at(values, "/args").to_vec();
    let is_map = catalog::find(text_at(values, "/benchmark")) == Some(catalog::LINK_MAP);
    if !is_map && !arguments.contains(&"--link-map".into()) {
        bail!(Usage(
            "--group-label needs link-map, or suite with --link-map".to_owned()
        ));
    }
    let flags = flags(
        &kubectl.list("nodes", &format!("--selector={label}"))?,
        label,
    );
    if flags.is_empty() {
        bail!("--group-label: no node has a value for the label {label}");
    }
    arguments.extend(flags.into_iter().map(Value::from));
    values["args"] = arguments.into();
    Ok(())
}

fn flags(nodes: &[Value], label: &str) -> Vec<String> {
    let mut groups = BTreeMap::<&str, Vec<&str>>::new();
    for node in nodes {
        if let Some(value) = node["metadata"]["labels"][label]
            .as_str()
            .filter(|value| !value.is_empty())
        {
            groups
                .entry(value)
                .or_default()
                .push(text_at(node, "/metadata/name"));
        }
    }
    let flag = |(value, nodes)| format!("--group={value}={}", host_list::fold(nodes));
    groups.into_iter().map(flag).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_value_of_the_label_is_a_group() {
        let node = |(name, rack)| serde_json::json!({"metadata": {"name": name, "labels": {"a.io/rack": rack}}});
        let nodes = [("n2", "r1"), ("n1", "r1"), ("n3", "r2"), ("n4", "")].map(node);
        assert_eq!(
            flags(&nodes, "a.io/rack"),
            ["--group=r1=n[1-2]", "--group=r2=n3"]
        );
    }
}
