//! A table of text, for a terminal, Markdown or HTML.

use comfy_table::{CellAlignment, presets};
use maud::{Markup, html};

use crate::words::printable;

/// What a phone has room for, where a column of text counts as three.
const PHONE_COLUMNS: usize = 6;

pub struct Grid {
    titles: Vec<String>,
    rows: Vec<Vec<String>>,
}

/// Keeps text from becoming Markdown or HTML.
pub fn escape_markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in printable(text).chars() {
        if "\\`*_[]<>|&~$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

impl Grid {
    pub fn new(titles: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            titles: titles.into_iter().map(Into::into).collect(),
            rows: Vec::new(),
        }
    }

    pub fn push(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    fn holds_figures(&self, column: usize) -> bool {
        let is_figure = |cell: &String| {
            cell.is_empty()
                || (cell.chars().count() < 32
                    && cell.starts_with(|c: char| c.is_ascii_digit() || "+-∞".contains(c)))
        };
        self.rows
            .iter()
            .filter_map(|row| row.get(column))
            .all(is_figure)
    }

    fn render(&self, style: comfy_table::TableStyle, clean: impl Fn(&str) -> String) -> String {
        let mut table = comfy_table::Table::new();
        table
            .load_style(style)
            .set_header(self.titles.iter().map(|title| clean(title)));
        table.add_rows(
            self.rows
                .iter()
                .map(|row| row.iter().map(|cell| clean(cell))),
        );
        for (index, column) in table.column_iter_mut().enumerate() {
            if self.holds_figures(index) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table.trim_fmt()
    }

    pub fn plain(&self) -> String {
        self.render(presets::NOTHING, |text| printable(text).into_owned())
    }

    pub fn markdown(&self) -> String {
        self.render(presets::ASCII_MARKDOWN, escape_markdown)
    }

    pub fn html(&self) -> Markup {
        let figures: Vec<_> = (0..self.titles.len())
            .map(|column| self.holds_figures(column))
            .collect();
        // On a phone, a row that would be too wide becomes a list, whose cells say what they are.
        let texts = figures.iter().filter(|is_figure| !**is_figure).count();
        let is_wide = self.titles.len() + 2 * texts > PHONE_COLUMNS;
        html! {
            div.scroll { table.wide[is_wide] {
                thead { tr { @for (title, &right) in self.titles.iter().zip(&figures) { th.figure[right] scope="col" { (title) } } } }
                tbody { @for row in &self.rows { tr { @for ((cell, &right), title) in row.iter().zip(&figures).zip(&self.titles) {
                    td.figure[right] data-title=[is_wide.then_some(title)] { (cell) }
                } } } }
            } }
        }
    }
}
