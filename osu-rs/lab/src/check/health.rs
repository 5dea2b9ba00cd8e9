//! What must hold of any run: it finished, its data was right, and its links and network are sound.

use std::collections::{BTreeSet, HashSet};

use osu_model::cause;

use super::{Case, age};
use crate::data::Log;
use crate::health::{self, NETWORK_FAULTS, is_among};
use crate::pair_map::PairMap;

/// `allowed` names the network's faults that do not fail.
pub fn cases(log: &Log, now: f64, allowed: &[String]) -> Vec<Case> {
    let complete = Case {
        details: age::starts(log, now),
        ..case(log, "is complete", health::run_faults(log))
    };
    let links =
        health::link_faults(log).map(|faults| case(log, "has no slow link or node", faults));
    let cases = [Some(complete), links, network(log, allowed)];
    cases.into_iter().flatten().collect()
}

pub fn pairs(map: &PairMap) -> Case {
    let name = format!("{} has no slow link or node", map.source);
    Case {
        details: [&[map.headline()], &map.notes[..]].concat(),
        ..Case::new("run", name, map.faults().collect())
    }
}

fn case(log: &Log, claim: &str, faults: Vec<String>) -> Case {
    Case::new("run", format!("{} {claim}", log.source), faults)
}

/// `None` for a log that tells nothing of its network.
fn network(log: &Log, allowed: &[String]) -> Option<Case> {
    let mut case = case(log, "has no network fault", Vec::new());
    // Each table has the warnings of its whole run.
    let mut seen = HashSet::new();
    for warning in log.tables.iter().flat_map(|table| &table.warnings) {
        let (name, message) = (&warning.cause, &warning.message);
        if !is_among(cause::NETWORK, name) || !seen.insert((name, message)) {
            continue;
        }
        match (is_among(&NETWORK_FAULTS, name), allowed.contains(name)) {
            (true, false) => case.faults.push(format!("{name}: {message}")),
            (true, true) => case.details.push(format!("{name} (allowed): {message}")),
            (false, _) => case
                .details
                .push(format!("{name} (does not fail): {message}")),
        }
    }
    let networks = Vec::from_iter(log.tables.iter().filter_map(|table| table.network.as_ref()));
    let gaps = networks.iter().flat_map(|network| network.gaps.keys());
    let gaps = BTreeSet::from_iter(gaps);
    (case.details).extend(gaps.iter().map(|gap| format!("not checked: {gap}")));
    (!seen.is_empty() || !networks.is_empty()).then_some(case)
}
