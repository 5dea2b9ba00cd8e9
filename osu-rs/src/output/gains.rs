//! What `osu tune` prints: a table for each collective, and what to do with the rules.

use osu_model::catalog::TUNE;
use osu_model::metric;
use osu_model::record::{Line, Row, Table};

use super::{Output, table};
use crate::failure::{Failure, tell};
use crate::options::Format;
use crate::sheet::{Body, Column, title};

fn columns() -> Vec<Column> {
    vec![
        Column::figure("Default(us)", metric::DEFAULT_TIME),
        Column::figure("Tuned(us)", metric::TUNED_TIME),
        Column::figure("Gain", metric::GAIN),
    ]
}

impl Output {
    pub fn gains(
        &mut self,
        table: &Table,
        comments: &[&str],
        has_sizes: bool,
    ) -> Result<(), Failure> {
        self.table = table.clone();
        let head = format!(
            "\n{}\n# Collective: {}\n{}{}  Algorithm\n",
            title(TUNE, false),
            table.pass.as_deref().unwrap_or_default(),
            String::from_iter(comments.iter().map(|text| format!("# {text}\n"))),
            Body::Columns(columns()).header(has_sizes).trim_end(),
        );
        self.emit(&Line::Table(table.clone()), &head)
    }

    pub fn gain(&mut self, row: Row, algorithm: &str) -> Result<(), Failure> {
        let text = format!("{}  {algorithm}\n", table::cells(&columns(), &row));
        self.emit_row(row, &text)
    }

    /// It is the result, so it is shown in any format, and also with `--quiet`.
    pub fn advice(&mut self, text: &str) -> Result<(), Failure> {
        match self.format {
            Format::Table => self.standard.write(format!("\n{text}\n")),
            _ => {
                tell(text);
                Ok(())
            }
        }
    }
}
