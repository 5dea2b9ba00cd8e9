//! An explanation as a screenful of text, as Markdown and as HTML.

use comfy_table::{ColumnConstraint, ContentArrangement, Table, presets};
use maud::{Markup, html};

use super::Explanation;
use super::sections::{CAUSES, FIGURES, Section};
use crate::grid::escape_markdown;
use crate::words::{self, printable};

const QUESTION: &str = "Is this good?";
const COLUMNS: u16 = 100;
const LINES: usize = 40;
/// How much is shown: items of the causes and figures, items of the rest, and characters of each.
type Room = (usize, usize, usize);
/// From the most generous, which Markdown and HTML get.
#[rustfmt::skip]
const ROOMS: [Room; 8] = [
    (6, 5, 600), (5, 3, 600), (4, 2, 600), (3, 2, 500), (3, 1, 500), (2, 1, 400), (1, 1, 400), (1, 1, 80),
];

impl Explanation {
    fn answer(&self) -> String {
        let reasons = self.verdict.reasons.iter();
        let reasons = Vec::from_iter(reasons.map(|reason| words::shorten(reason, 100)));
        format!("{}: {}.", self.verdict.grade.words().1, reasons.join("; "))
    }

    fn sections(&self, (main, others, length): Room) -> Vec<Section> {
        let mut sections = self.findings.sections();
        sections.push(Section {
            heading: "Try next",
            items: vec![self.verdict.next.clone()],
        });
        for Section { heading, items } in &mut sections {
            let most_items = if [CAUSES, FIGURES].contains(heading) {
                main
            } else {
                others
            };
            let rest = items.split_off(items.len().min(most_items));
            for item in items.iter_mut() {
                *item = words::shorten(item, length);
            }
            items.extend((!rest.is_empty()).then(|| format!("… and {} more", rest.len())));
        }
        sections
    }

    pub fn text(&self) -> String {
        let in_room = |room| {
            let mut table = Table::new();
            table
                .load_style(presets::NOTHING)
                .set_content_arrangement(ContentArrangement::Dynamic)
                .set_width(COLUMNS)
                .add_row([QUESTION, &printable(&self.answer())])
                .add_row(["", ""]);
            for Section { heading, items } in self.sections(room) {
                let headings = [heading].into_iter().chain(std::iter::repeat(""));
                for (heading, item) in headings.zip(items) {
                    table.add_row([heading, &printable(&item)]);
                }
            }
            table.set_constraints([ColumnConstraint::ContentWidth]);
            for (column, padding) in table.column_iter_mut().zip([2, 0]) {
                column.set_padding((0, padding));
            }
            table.trim_fmt()
        };
        let mut text = String::new();
        for room in ROOMS {
            text = in_room(room);
            if text.lines().count() <= LINES {
                break;
            }
        }
        text
    }

    pub fn markdown(&self) -> String {
        let mut text = format!("**{QUESTION}** {}", escape_markdown(&self.answer()));
        for Section { heading, items } in self.sections(ROOMS[0]) {
            text += &format!("\n\n### {heading}\n");
            for item in items {
                // A file's name could start a heading or a list.
                let guard = if item.starts_with(['#', '-', '+']) {
                    "\\"
                } else {
                    ""
                };
                text += &format!("\n- {guard}{}", escape_markdown(&item));
            }
        }
        text
    }

    /// The answer, and what it rests on.
    pub fn html(&self) -> (Markup, Markup) {
        let answer = html! {
            p class={ "answer " (self.verdict.grade.words().0) } { (QUESTION) " " (printable(&self.answer())) }
        };
        let evidence = html! {
            table.explanation { tbody { @for Section { heading, items } in self.sections(ROOMS[0]) {
                tr { th scope="row" { (heading) } td { @for item in &items { p { (printable(item)) } } } }
            } } }
        };
        (answer, evidence)
    }
}
