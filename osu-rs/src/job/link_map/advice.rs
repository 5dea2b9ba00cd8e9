//! Adds to a map's findings their causes, and the command that would set the bad hosts aside.

use std::collections::{BTreeMap, BTreeSet};

use osu_host::diagnosis;
use osu_model::cause::Cause;
use osu_model::host_list;
use osu_model::links::{Examination, Places};
use osu_model::record::Run;

use super::groups::without_domain;
use crate::job::wires::Wires;
use crate::ranks::Control;

const REASON: &str = "osu link-map: slow node";

pub type Causes = BTreeMap<String, BTreeSet<Cause>>;

pub fn has_findings(found: &Examination) -> bool {
    !found.verdict.slow.is_empty() || !found.bottlenecks.is_empty()
}

/// All ranks call this together, and rank 0 gets each host's causes so far.
pub fn causes(wires: &mut Wires, control: &Control) -> Causes {
    control.meet();
    let reading = wires.watch.close();
    control.meet();
    let readings = control.gather(&reading);
    readings.map_or_else(Causes::new, |all| {
        diagnosis::causes_by_host(&wires.ledger.so_far(&all))
    })
}

/// `nodes` has each rank's Kubernetes node, where it is known.
pub fn give(
    found: &mut Examination,
    causes: &Causes,
    places: &Places,
    run: &Run,
    nodes: &[Option<String>],
) {
    let slow = found
        .verdict
        .slow
        .iter_mut()
        .map(|slow| (&slow.ranks, &mut slow.evidence));
    let narrow = found
        .bottlenecks
        .iter_mut()
        .map(|narrow| (&narrow.ranks, &mut narrow.evidence));
    for (ranks, evidence) in slow.chain(narrow) {
        let mut hosts = BTreeMap::<Cause, Vec<&str>>::new();
        for (host, own) in ranks
            .iter()
            .filter_map(|rank| causes.get_key_value(places.host_name(*rank)))
        {
            own.iter()
                .for_each(|cause| hosts.entry(*cause).or_default().push(host));
            let names = own.iter().map(|cause| cause.name.to_owned());
            found.outcome.causes.insert(host.clone(), names.collect());
        }
        let each =
            |(cause, hosts): (Cause, _)| format!("{} on {}", cause.name, host_list::fold(hosts));
        let named = Vec::from_iter(hosts.into_iter().map(each)).join(", ");
        if !named.is_empty() {
            evidence.insert_str(evidence.len() - ")".len(), &format!("; causes: {named}"));
        }
    }
    let bad = found.verdict.slow.iter().filter(|slow| slow.node.is_some());
    let bad = Vec::from_iter(bad.map(|slow| slow.ranks[0] as usize));
    (found.outcome.bad_hosts, found.outcome.command) = (!bad.is_empty())
        .then(|| set_aside(&bad, run, nodes))
        .unzip();
}

/// The hosts of these ranks, and the command for the system that runs the job.
fn set_aside(ranks: &[usize], run: &Run, nodes: &[Option<String>]) -> (String, String) {
    let name = |rank: &usize| {
        nodes[*rank]
            .as_deref()
            .unwrap_or(without_domain(&run.ranks[*rank].host))
    };
    let hosts = host_list::fold(ranks.iter().map(name));
    let in_kubernetes = |rank: &usize| match (&nodes[*rank], &run.ranks[*rank].pod) {
        (Some(node), _) => Some(shell_words::quote(node).into_owned()),
        (None, Some(pod)) => Some(format!(
            "\"$(kubectl get pod {} -o 'jsonpath={{.spec.nodeName}}')\"",
            shell_words::quote(pod)
        )),
        (None, None) => None,
    };
    let command = match ranks
        .iter()
        .map(in_kubernetes)
        .collect::<Option<BTreeSet<_>>>()
    {
        Some(nodes) => format!("kubectl cordon {}", Vec::from_iter(nodes).join(" ")),
        None if run.launcher.as_deref() == Some("flux") => {
            shell_words::join(["flux", "resource", "drain", &hosts, REASON])
        }
        None => format!(
            "scontrol update NodeName={} State=DRAIN Reason='{REASON}'",
            shell_words::quote(&hosts)
        ),
    };
    (hosts, command)
}

#[cfg(test)]
mod tests {
    use osu_model::record::Rank;

    use super::*;

    #[test]
    fn the_command_suits_the_system_and_names_stay_text() {
        let command = |hosts: [&str; 2], launcher: &str, pod: Option<&str>, node: Option<&str>| {
            let rank = |host: &str| Rank {
                host: host.into(),
                pod: pod.map(Into::into),
                ..Rank::default()
            };
            let run = Run {
                launcher: Some(launcher.into()),
                ranks: hosts.map(rank).into(),
                ..Run::default()
            };
            set_aside(&[0, 1], &run, &[node.map(Into::into), node.map(Into::into)]).1
        };
        let hosts = ["n08.example.org", "n09"];
        assert_eq!(
            command(hosts, "slurm", None, None),
            "scontrol update NodeName='n[08-09]' State=DRAIN Reason='osu link-map: slow node'"
        );
        assert_eq!(
            command(["a;b", "c"], "flux", None, None),
            "flux resource drain 'a;b,c' 'osu link-map: slow node'"
        );
        assert_eq!(
            command(hosts, "open-mpi", Some("w-1"), Some("gke-7")),
            "kubectl cordon gke-7"
        );
        assert_eq!(
            command(hosts, "open-mpi", Some("w-1"), None),
            "kubectl cordon \"$(kubectl get pod w-1 -o 'jsonpath={.spec.nodeName}')\""
        );
    }
}
