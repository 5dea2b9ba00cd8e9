//! What a congestion test prints: each test's impacts, the victim hosts, and the conclusions.

use osu_model::catalog::CONGESTION;
use osu_model::record::{Line, Row, Table, Warning};
use osu_model::{cause, metric};

use super::Output;
use crate::failure::Failure;
use crate::options::Format;
use crate::sheet::title;

/// Each column's header and width, and its metrics in the lines of the median and of the tail.
#[rustfmt::skip]
const COLUMNS: [(&str, usize, [&str; 2]); 7] = [
    ("Alone(us)", 11, [metric::ALONE_P50, metric::ALONE_P99]),
    ("Control(us)", 12, [metric::CONTROL_P50, metric::CONTROL_P99]),
    ("Loaded(us)", 11, [metric::LOADED_P50, metric::LOADED_P99]),
    ("Impact", 9, [metric::IMPACT_P50, metric::IMPACT_P99]),
    ("Low", 9, [metric::IMPACT_P50_LOW, metric::IMPACT_P99_LOW]),
    ("High", 9, [metric::IMPACT_P50_HIGH, metric::IMPACT_P99_HIGH]),
    ("Net", 9, [metric::NET_IMPACT_P50, metric::NET_IMPACT_P99]),
];

fn cell(value: Option<f64>, width: usize) -> String {
    let text = value.map_or_else(|| "-".to_owned(), |value| format!("{value:.2}"));
    format!(" {text:>width$}")
}

impl Output {
    pub fn congestion(&mut self, comments: &[String]) -> Result<(), Failure> {
        let headers = COLUMNS.map(|(header, width, _)| format!(" {header:>width$}"));
        self.show(format!(
            "{}{}\n{}{:<9} {:>8} Stat{}  Verdict\n",
            if self.rows > 0 { "\n" } else { "" },
            title(CONGESTION, false),
            String::from_iter(comments.iter().map(|text| format!("# {text}\n"))),
            "# Test",
            "Size",
            headers.concat(),
        ))
    }

    /// The table of one row of a test, with the verdicts on its median and its tail.
    pub fn impact(&mut self, table: &Table, row: Row, verdicts: [&str; 2]) -> Result<(), Failure> {
        self.table = table.clone();
        self.write(&Line::Table(table.clone()))?;
        let (test, size) = (
            table.pass.as_deref().unwrap_or_default(),
            row.size.unwrap_or(0),
        );
        let line = |(index, name): (usize, &str)| {
            let cells = COLUMNS.map(|(_, width, names)| cell(row.metric(names[index]), width));
            format!(
                "{test:<9} {size:>8} {name:>4}{}  {}\n",
                cells.concat(),
                verdicts[index]
            )
        };
        let text = String::from_iter(["p50", "p99"].into_iter().enumerate().map(line));
        self.emit_row(row, &text)
    }

    /// Each host with the impact on its median in each test.
    pub fn victims(&mut self, hosts: &[(&str, [Option<f64>; 3])]) -> Result<(), Failure> {
        const HEADER: &str = "# Impact on";
        let width = hosts
            .iter()
            .map(|(name, _)| name.len())
            .fold(HEADER.len(), usize::max);
        let headers = ["Latency", "Bandwidth", "Allreduce"].map(|test| format!(" {test:>11}"));
        let mut text = format!("\n{HEADER:<width$}{}\n", headers.concat());
        for (name, impacts) in hosts {
            text += &format!(
                "{name:<width$}{}\n",
                impacts.map(|impact| cell(impact, 11)).concat()
            );
        }
        self.show(text)
    }

    /// They are the result, so a table has them itself. The other formats give them as warnings.
    pub fn conclusions(&mut self, findings: &[Warning], all_clear: &str) -> Result<(), Failure> {
        for finding in findings {
            let is_congestion = finding.cause == cause::CONGESTION.name;
            let label = if is_congestion {
                "congestion"
            } else {
                "unclear"
            };
            let text = format!("{label}: {}\n", finding.message);
            match self.format {
                Format::Table => self.emit(&Line::Warning(finding.clone()), &text)?,
                _ => self.warning(finding)?,
            }
        }
        match findings.is_empty() {
            true => self.show(format!("# {all_clear}\n")),
            false => Ok(()),
        }
    }

    /// Text that only a table has.
    fn show(&mut self, text: String) -> Result<(), Failure> {
        match self.format {
            Format::Table => self.standard.write(text),
            _ => Ok(()),
        }
    }
}
