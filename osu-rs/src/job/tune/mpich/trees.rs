//! Finds MPICH's own selection trees, and adds rules to them.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use crate::job::tune::library::{Algorithm, Rule, Rules};

/// By key, such as `collective=bcast`. Below that, the order of the keys matters.
pub type Tree = BTreeMap<String, Box<RawValue>>;

/// MPICH keeps its own trees as text, and has no call that gives them out.
pub fn built_in(library: &[u8], leaf: &str) -> Option<Tree> {
    memchr::memmem::find_iter(library, r#"{"collective="#).find_map(|start| {
        let text = std::ffi::CStr::from_bytes_until_nul(&library[start..]).ok()?;
        serde_json::from_str(text.to_str().ok().filter(|text| text.contains(leaf))?).ok()
    })
}

/// The text of the `tree`, with those `rules` for so many `ranks` for which `leaf` gives something.
pub fn grafted(
    tree: &Tree,
    ranks: usize,
    rules: &Rules,
    leaf: impl Fn(&str, &Algorithm) -> Option<String>,
) -> String {
    let entry = |(key, original): (&String, &RawValue)| {
        let collective = key.strip_prefix("collective=").unwrap_or_default();
        let own = movable(original.get());
        let guarded = |rule: &Rule| {
            let guard =
                |inner: String, guard: &String| guard.replace("NO", &own).replace("YES", &inner);
            let guards = rule.algorithm.guards.iter().rev();
            Some(guards.fold(leaf(collective, &rule.algorithm)?, guard))
        };
        let rules = rules.get(collective).into_iter().flatten();
        let rules = Vec::from_iter(rules.filter_map(|rule| Some((rule, guarded(rule)?))));
        match rules.is_empty() {
            true => format!("\"{key}\":{original}"),
            false => format!("\"{key}\":{}", branch(collective, ranks, &rules, &own)),
        }
    };
    let entries = Vec::from_iter(tree.iter().map(|(key, own)| entry((key, own))));
    format!("{{\n{}\n}}\n", entries.join(",\n"))
}

/// The same branch in words that keep their meaning anywhere in a tree. Below a condition on the
/// message, MPICH takes `comm_size<8` for `comm_size<=8`.
fn movable(branch: &str) -> String {
    let below = |key: &str| key.strip_prefix("comm_size<")?.parse::<i32>().ok();
    let reworded = branch.split('"').map(|piece| match below(piece) {
        Some(ranks) => format!("comm_size<={}", ranks - 1),
        None => piece.to_owned(),
    });
    Vec::from_iter(reworded).join("\"")
}

/// All that the `rules` do not cover goes to the library's `own` branch.
fn branch(collective: &str, ranks: usize, rules: &[(&Rule, String)], own: &str) -> String {
    let (size, scale) = match collective {
        "allgather" => ("total_msg_size", ranks),
        "reduce_scatter" => ("total_msg_size", 1),
        _ => ("avg_msg_size", 1),
    };
    // MPICH reads a bound as an int.
    let bound = |bytes: usize| (bytes * scale).min(i32::MAX as usize);
    let mut below = BTreeMap::new();
    for (rule, leaf) in rules {
        below.entry(bound(rule.sizes.start)).or_insert(own);
        below.entry(bound(rule.sizes.end)).or_insert(leaf);
    }
    let ranges = below
        .iter()
        .map(|(end, leaf)| format!("\n    \"{size}<{end}\":{leaf},"));
    let by_size = match collective {
        "barrier" => rules[0].1.clone(),
        _ => format!(
            "{{{}\n    \"{size}=any\":{own}}}",
            String::from_iter(ranges)
        ),
    };
    let fewer = ranks - 1;
    format!(
        "{{\"comm_type=intra\":{{\n  \"comm_size<={fewer}\":{own},\n  \"comm_size<={ranks}\":{by_size},\n  \"comm_size=any\":{own}}},\n  \"comm_type=inter\":{own}}}"
    )
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn sizes_without_a_rule_keep_the_librarys_choice_also_on_eight_ranks() {
        let own = r#"{"comm_size<8":{"few":{}},"comm_size=any":{"many":{}}}"#;
        let library =
            format!("code\0{{\"collective=bcast\":{own},\"collective=scan\":{own}}}\0more");
        assert!(built_in(library.as_bytes(), "another leaf").is_none());
        let tree = built_in(library.as_bytes(), "many").unwrap();
        let rule = Rule {
            sizes: 6..12,
            algorithm: Algorithm::default(),
        };
        let rules = Rules::from([("bcast", vec![rule])]);
        let text = grafted(&tree, 8, &rules, |_, _| Some(r#"{"new":{}}"#.into()));
        let found: Value = serde_json::from_str(&text).unwrap();
        let kept = json!({"comm_size<=7": {"few": {}}, "comm_size=any": {"many": {}}});
        assert_eq!(
            found["collective=bcast"]["comm_type=intra"]["comm_size<=8"],
            json!({"avg_msg_size<6": kept, "avg_msg_size<12": {"new": {}}, "avg_msg_size=any": kept})
        );
        assert!(text.contains(&format!("\"collective=scan\":{own}")));
    }
}
