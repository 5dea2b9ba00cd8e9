//! The checks as lines for a terminal or a job's log.

use std::collections::HashSet;

use super::{Case, Doubt};
use crate::words;

const MOST_LINES: usize = 20;
const INDENT: &str = "       ";

pub fn text(cases: &[Case]) -> String {
    let mut lines = Vec::new();
    let mut contexts = HashSet::new();
    for case in cases {
        let outcome = match case.open_doubt() {
            Some(Doubt::TooNoisy) => "weak",
            Some(Doubt::NotCompared) => "skip",
            None if case.faults.is_empty() => "ok  ",
            None => "FAIL",
        };
        lines.push(format!("{outcome} {}: {}", case.group, case.name));
        list(&case.details, &mut lines);
        list(&case.faults, &mut lines);
        // A slow network fails every table of a suite, with the same warnings each time.
        if case.context.len() < 2 || contexts.insert(&case.context) {
            list(&case.context, &mut lines);
        } else {
            lines.push(format!("{INDENT}the warnings and differences are as above"));
        }
    }
    lines.push(summary(cases));
    lines
        .iter()
        .flat_map(|line| [words::printable(line), "\n".into()])
        .collect()
}

fn list(items: &[String], lines: &mut Vec<String>) {
    let shown = items.iter().take(MOST_LINES);
    lines.extend(shown.map(|line| format!("{INDENT}{line}")));
    if items.len() > MOST_LINES {
        lines.push(format!("{INDENT}and {} more", items.len() - MOST_LINES));
    }
}

fn summary(cases: &[Case]) -> String {
    let failed = cases.iter().filter(|case| !case.faults.is_empty()).count();
    let doubts = Vec::from_iter(cases.iter().filter_map(Case::open_doubt));
    let checks = words::count(cases.len() - doubts.len(), "check");
    let mut summary = match failed {
        0 => format!("Passed: {checks}."),
        _ => format!("Failed: {failed} of {checks}."),
    };
    for kind in [Doubt::TooNoisy, Doubt::NotCompared] {
        summary += &match doubts.iter().filter(|doubt| **doubt == kind).count() {
            0 => continue,
            1 => format!(" 1 more was {}.", kind.words()),
            count => format!(" {count} more were {}.", kind.words()),
        };
    }
    summary
}
