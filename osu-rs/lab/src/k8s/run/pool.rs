//! `--all-nodes`: one worker on every node that the selector matches.

use anyhow::{Result, ensure};
use osu_model::host_list;
use serde_json::{Value, json};

use super::diagnosis::condition;
use super::kubectl::Kubectl;
use crate::error::Usage;
use crate::k8s::{items_at, text_at};

/// Sets the ranks. Gives the nodes that should take a worker and are not ready, if there are any.
pub fn fill(values: &mut Value, kubectl: &Kubectl) -> Result<Option<String>> {
    ensure!(
        values["placement"] == "across-nodes" && values["affinity"]["nodeAffinity"].is_null(),
        Usage(
            "--all-nodes needs the placement across-nodes, and goes by --node-selector alone"
                .into()
        )
    );
    let labels = values["nodeSelector"].as_object().into_iter().flatten();
    let labels =
        labels.map(|(name, value)| format!("{name}={}", value.as_str().unwrap_or_default()));
    let selector = format!("--selector={}", Vec::from_iter(labels).join(","));
    let nodes = kubectl.list("nodes", &selector)?;

    let mut tolerations = items_at(values, "/tolerations").to_vec();
    let limit = values["limits"].get("nvidia.com/gpu");
    let has_gpus = values["gpus"] != 0 || limit.is_some_and(|gpus| gpus != 0 && gpus != "0");
    let for_gpus = json!({"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"});
    tolerations.extend(has_gpus.then_some(for_gpus));
    let (mut taken, mut unready) = (0, Vec::new());
    for node in &nodes {
        let name = text_at(node, "/metadata/name");
        let taints = items_at(node, "/spec/taints");
        let repels = |taint: &&Value| !tolerations.iter().any(|own| tolerates(own, taint));
        let repelling = taints
            .iter()
            .filter(|it| it["effect"] != "PreferNoSchedule")
            .find(repels);
        if node["spec"]["unschedulable"] == true {
            say!("leaving out {name}: it is cordoned");
        } else if condition(node, "Ready").is_none() {
            unready.push(name);
        } else if let Some(taint) = repelling {
            say!(
                "leaving out {name}: it has the taint {}",
                text_at(taint, "/key")
            );
        } else {
            taken += 1;
        }
    }
    ensure!(
        taken >= 2,
        "--all-nodes needs two nodes that take pods, and of the {} that match, {taken} would",
        nodes.len()
    );
    values["ranks"] = json!(taken * values["ranksPerWorker"].as_u64().unwrap_or(1));
    Ok((!unready.is_empty()).then(|| host_list::fold(unready)))
}

fn tolerates(toleration: &Value, taint: &Value) -> bool {
    let is_any_or_same = |field| ["", text_at(taint, field)].contains(&text_at(toleration, field));
    let has_value = toleration["operator"] == "Exists"
        || text_at(toleration, "/value") == text_at(taint, "/value");
    is_any_or_same("/key") && is_any_or_same("/effect") && has_value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_toleration_matches_as_the_schedulers_does() {
        let taint = json!({"key": "pool", "value": "a", "effect": "NoSchedule"});
        for (toleration, matches) in [
            (json!({"operator": "Exists"}), true),
            (json!({"key": "pool", "value": "a"}), true),
            (json!({"key": "pool", "value": "b"}), false),
            (json!({"key": "other", "operator": "Exists"}), false),
            (
                json!({"key": "pool", "operator": "Exists", "effect": "NoExecute"}),
                false,
            ),
        ] {
            assert_eq!(tolerates(&toleration, &taint), matches, "{toleration}");
        }
    }
}
