//! Why: what the runs warned of, and what else differs between the sides.

use maud::html;

use super::Section;
use crate::grid::Grid;
use crate::report::Report;
use crate::words;

pub fn section(report: &Report<'_>) -> Option<Section> {
    let mut warnings = Grid::new(["side", "cause", "tables", "for example"]);
    let mut has_records = false;
    for side in &report.results.sides {
        let facts = side.facts();
        has_records |= facts.from_records;
        for (name, cause) in &facts.causes {
            warnings.push([
                side.label.clone(),
                name.replace('_', " "),
                format!("{} of {}", cause.launches, facts.launches),
                cause.example.clone(),
            ]);
        }
    }
    let comparisons = report
        .views
        .iter()
        .filter(|view| !view.is_scaling())
        .flat_map(|view| &view.comparisons);
    let differences: Vec<_> = comparisons
        .map(|comparison| (comparison.labels(), comparison.difference_grid()))
        .filter(|(_, grid)| !grid.is_empty())
        .collect();
    let body = html! {
        @if !warnings.is_empty() {
            h3 { "What the runs warned of" }
            (warnings.html())
        } @else if has_records {
            p { "No run warned of anything." }
        }
        @for ([baseline, candidate], grid) in &differences {
            h3 { (words::printable(candidate)) " against " (words::printable(baseline)) }
            (grid.html())
        }
    };
    (!body.0.is_empty()).then_some(Section {
        id: "causes",
        heading: "Causes",
        body,
    })
}
