//! What MPICH's algorithms need. It checks that of a forced one, but not of one that a file names.

use osu_model::rules;

use crate::job::tune::library::{Algorithm, Layout};
use crate::sys::Variables;

/// Conditions in the file's words. `YES` stands for the rule, and `NO` for MPICH's own choice.
const COMMUTATIVE: &str = r#"{"is_commutative=yes":YES,"is_commutative=no":NO}"#;
const BUILT_IN: &str = r#"{"is_op_built_in=yes":YES,"is_op_built_in=no":NO}"#;
const ELEMENT_EACH: &str = r#"{"count<pow2":NO,"count=any":YES}"#;
const NOT_IN_PLACE: &str = r#"{"is_sendbuf_inplace=no":YES,"is_sendbuf_inplace=yes":NO}"#;
const EQUAL_BLOCKS: &str = r#"{"is_block_regular=yes":YES,"is_block_regular=no":NO}"#;
const WHOLE_JOB: &str = r#"{"comm_hierarchy=parent":YES,"comm_hierarchy=any":NO}"#;

/// Each parameter's name in the file, and the end of its control variable's name.
type Parameters = &'static [(&'static str, &'static str)];
const EXCHANGE: Parameters = &[
    ("k", "RECEXCH_KVAL"),
    ("single_phase_recv", "RECEXCH_SINGLE_PHASE_RECV"),
];
const TREE_TYPE: (&str, &str) = ("tree_type", "TREE_TYPE");
const TREE_WIDTH: (&str, &str) = ("k", "TREE_KVAL");
const CHUNK: (&str, &str) = ("chunk_size", "TREE_PIPELINE_CHUNK_SIZE");
const NON_BLOCKING: (&str, &str) = ("is_non_blocking", "IS_NON_BLOCKING");

/// Each collective's algorithms, or with no collective, those of any.
#[rustfmt::skip]
const KNOWN: &[(&str, &[&str], Parameters)] = &[
    ("", &["nb", "smp"], &[]),
    ("allreduce", &["recursive_doubling", "reduce_scatter_allgather", "ring", "ccl"], &[]),
    ("allreduce", &["recursive_multiplying"], &[("k", "RECURSIVE_MULTIPLYING_KVAL")]),
    ("allreduce", &["tree"], &[TREE_TYPE, TREE_WIDTH, CHUNK, ("buffer_per_child", "TREE_BUFFER_PER_CHILD")]),
    ("allreduce", &["recexch", "k_reduce_scatter_allgather"], EXCHANGE),
    ("bcast", &["binomial", "scatter_recursive_doubling_allgather", "scatter_ring_allgather"], &[]),
    ("bcast", &["tree"], &[TREE_TYPE, TREE_WIDTH, NON_BLOCKING]),
    ("bcast", &["pipelined_tree"], &[TREE_TYPE, TREE_WIDTH, NON_BLOCKING, CHUNK, ("recv_pre_posted", "RECV_PRE_POST")]),
    ("reduce", &["binomial", "reduce_scatter_gather"], &[]),
    ("allgather", &["brucks", "recursive_doubling", "ring"], &[]),
    ("allgather", &["k_brucks"], &[("k", "BRUCKS_KVAL")]),
    ("allgather", &["recexch_doubling", "recexch_halving"], EXCHANGE),
    ("alltoall", &["brucks", "pairwise", "pairwise_sendrecv_replace", "scattered"], &[]),
    ("alltoall", &["k_brucks"], &[("k", "BRUCKS_KVAL")]),
    ("reduce_scatter", &["noncommutative", "pairwise", "recursive_doubling", "recursive_halving"], &[]),
    ("barrier", &["dissemination"], &[]),
    ("barrier", &["k_dissemination"], &[("k", "DISSEM_KVAL")]),
    ("barrier", &["recexch"], EXCHANGE),
];

/// For each value of the variable that chooses the collective's algorithm, from 1: its name and
/// parameters, if it is a known one.
///
/// MPICH has no enumeration for it. Its `help` has a line `NAME - TEXT` for each value, and
/// version 4 runs each name together with the text before it.
pub fn listed(collective: &str, help: &str) -> Vec<Option<(&'static str, Parameters)>> {
    let known = |before: &str| {
        let own = KNOWN
            .iter()
            .filter(|(of, ..)| of.is_empty() || *of == collective);
        let all =
            own.flat_map(|(_, names, parameters)| names.iter().map(|name| (*name, *parameters)));
        let is_whole = |rest: &str| !rest.ends_with('_');
        let mut ending =
            all.filter(|(name, _)| before.trim_end().strip_suffix(name).is_some_and(is_whole));
        ending.next()
    };
    let pieces = Vec::from_iter(help.split(" - "));
    let names = pieces.get(1..pieces.len() - 1).unwrap_or_default();
    names.iter().copied().map(known).collect()
}

/// An error says why it cannot run in this job.
pub fn describe(
    (collective, number): (&str, i32),
    (name, parameters): (&str, Parameters),
    variables: &Variables,
    layout: Layout,
) -> Result<Algorithm, String> {
    let ranks = layout.ranks;
    let mut algorithm = Algorithm::default();
    let mut guards = Vec::from_iter(collective.contains("reduce").then_some(COMMUTATIVE));
    match (collective, name) {
        (_, "ccl") => return Err("needs buffers on a GPU".into()),
        (_, "pairwise_sendrecv_replace") => return Err("works only in place".into()),
        (_, "smp") if !layout.has_two_levels() => {
            return Err("needs several hosts, and several ranks on one".into());
        }
        ("allgather", "recursive_doubling") | (_, "noncommutative") if !ranks.is_power_of_two() => {
            return Err("needs a power of two of ranks".into());
        }
        (_, "smp") => guards.push(WHOLE_JOB),
        (_, "noncommutative") => {
            guards.push(EQUAL_BLOCKS);
            algorithm.count_step = Some(ranks);
        }
        (_, "reduce_scatter_allgather" | "reduce_scatter_gather") => {
            guards.extend([BUILT_IN, ELEMENT_EACH]);
            algorithm.least_count = 1 << ranks.ilog2();
        }
        ("alltoall", _) => guards.push(NOT_IN_PLACE),
        _ => {}
    }
    let upper = collective.to_ascii_uppercase();
    let parameter = |(key, ending): &(&str, &str)| {
        let setting = format!("MPIR_CVAR_{upper}_{ending}");
        let value = variables
            .value(&setting)
            .ok_or(format!("has no {setting}"))?;
        Ok(format!(
            "{}:{{}}",
            serde_json::Value::from(format!("{key}={value}"))
        ))
    };
    let parameters = parameters.iter().map(parameter);
    let parameters = parameters.collect::<Result<Vec<_>, String>>()?.join(",");
    let kind = if name == "nb" { "allcomm" } else { "intra" };
    let function = format!("MPIR_{}{}_{kind}_{name}", &upper[..1], &collective[1..]);
    Ok(Algorithm {
        name: name.to_owned(),
        // The device would otherwise use it only for a part of the ranks, or not at all.
        choice: vec![
            (rules::mpich_setting(collective), number),
            (format!("MPIR_CVAR_{upper}_DEVICE_COLLECTIVE"), 0),
        ],
        rule: format!(r#"{{"algorithm={function}":{{{parameters}}}}}"#),
        guards: guards.into_iter().map(str::to_owned).collect(),
        ..algorithm
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_found_with_or_without_line_ends_and_a_new_one_keeps_its_place() {
        for end in ["", "\n"] {
            let help = [
                "Chooses",
                "auto - Own",
                "k_brucks - Wide",
                "smp_ring   - New",
                "ring   - Round",
            ];
            let found = listed("allgather", &help.join(end));
            let names = Vec::from_iter(found.iter().map(|own| own.map(|own| own.0)));
            assert_eq!(names, [Some("k_brucks"), None, Some("ring")]);
        }
        assert!(listed("allgather", "").is_empty());
    }
}
