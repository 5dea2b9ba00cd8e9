//! How the runs were made, and how they were judged.

use std::collections::BTreeSet;

use maud::html;

use super::Section;
use crate::grid::Grid;
use crate::load::facts::COMMAND;
use crate::report::Report;
use crate::words;

pub fn section(report: &Report<'_>) -> Section {
    let (sides, rules) = (&report.results.sides, report.rules);
    let facts: Vec<_> = sides.iter().map(|side| side.facts()).collect();
    let mut grid = Grid::new(
        [""].into_iter()
            .chain(sides.iter().map(|side| side.label.as_str())),
    );
    let mut row = |name: &str, values: Vec<Option<String>>| {
        if values.iter().any(Option::is_some) {
            grid.push(
                [Some(name.to_owned())]
                    .into_iter()
                    .chain(values)
                    .map(Option::unwrap_or_default),
            );
        }
    };
    let path = |label: &str| {
        report
            .results
            .inputs
            .iter()
            .find(|input| input.label == label)
            .map(|input| input.path.display().to_string())
    };
    row(
        "read from",
        sides.iter().map(|side| path(&side.label)).collect(),
    );
    row(
        "tables",
        facts
            .iter()
            .map(|facts| Some(facts.launches.to_string()))
            .collect(),
    );
    let mut names = Vec::from_iter(
        facts
            .iter()
            .flat_map(|facts| facts.stated.keys())
            .filter(|&name| name != COMMAND)
            .collect::<BTreeSet<_>>(),
    );
    names.sort_by_key(|name| (name.starts_with('$'), name.to_lowercase()));
    for name in names {
        row(name, facts.iter().map(|facts| facts.value(name)).collect());
    }
    row(
        "time in stalls",
        facts
            .iter()
            .map(|facts| Some(format!("{:.1}%", facts.stall_share()?)))
            .collect(),
    );

    let mut commands = Grid::new(["", "command"]);
    if let Some(study) = &report.results.study {
        study
            .commands
            .iter()
            .for_each(|(case, command)| commands.push([case.clone(), command.clone()]));
    } else {
        for (side, facts) in sides.iter().zip(&facts) {
            facts
                .stated
                .get(COMMAND)
                .into_iter()
                .flatten()
                .for_each(|command| commands.push([side.label.clone(), command.clone()]));
        }
    }
    let mut skipped = Grid::new(["", "left out of the suite", "why"]);
    for side in sides {
        for same in side.skipped.chunk_by(|a, b| a.reason == b.reason) {
            let names: Vec<_> = same.iter().map(|one| one.benchmark.as_str()).collect();
            skipped.push([side.label.clone(), names.join(", "), same[0].reason.clone()]);
        }
    }
    let body = html! {
        @if let Some(study) = &report.results.study {
            p { "A study of " (words::count(study.repetitions, "repetition")) ", each of which ran every command once, in random order (seed " (study.seed) ")." }
        }
        (grid.html())
        @if !commands.is_empty() { div.commands { (commands.html()) } }
        @if !skipped.is_empty() { (skipped.html()) }
        p.muted {
            "One launch is one observation, and outliers are kept. A change comes from the ratio of the candidate's median to the baseline's, inverted where higher is better, so that “2× slower” is twice the time or half the rate. Its interval is a 95% percentile bootstrap ("
            (rules.resamples) " resamples, seed " (rules.seed) "). A size is the same if that interval lies within ±" (rules.tolerance())
            "%. It is worse or better if the ratio lies outside that tolerance, the interval excludes 1, and a two-sided Mann-Whitney test has p < 0.05 after Holm's correction. "
            "In the figures, a band around a line is its 95% interval, and the grey band around 1× is the tolerance."
        }
    };
    Section {
        id: "method",
        heading: "How the runs were made",
        body,
    }
}
