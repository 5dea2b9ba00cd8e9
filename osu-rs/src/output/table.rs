//! OMB's text table, which other programs parse: not a character may move.

use osu_model::record::Row;
use osu_model::{catalog, metric};

use crate::plan::{Plan, Sweep};

const SIZE_WIDTH: usize = 10;
const WIDTH: usize = 18;

/// The kind of table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Columns {
    Latency,
    Bandwidth,
}

pub fn title(entry: &catalog::Entry) -> String {
    format!(
        "# OSU {} v7.4 (osu-rs {})",
        entry.title,
        env!("CARGO_PKG_VERSION")
    )
}

struct Column {
    header: String,
    metric: String,
    width: usize,
    format: fn(f64) -> String,
}

impl Column {
    fn figure(header: impl Into<String>, metric: impl Into<String>) -> Self {
        Self {
            header: header.into(),
            metric: metric.into(),
            width: WIDTH,
            format: |value| format!("{value:.2}"),
        }
    }

    /// Right-aligned, and never run together with the cell before.
    fn cell(&self, text: &str) -> String {
        format!(" {text:>0$}", self.width - 1)
    }
}

/// How one sweep is printed.
#[derive(Default)]
pub struct TableLayout {
    /// The lines above the column headers.
    preamble: String,
    columns: Vec<Column>,
}

impl TableLayout {
    pub fn new(plan: &Plan, sweep: &Sweep) -> Self {
        let (options, kind) = (&plan.options, plan.spec.columns);
        let title = if sweep.opens_pass {
            format!("\n{}\n", title(plan.spec.entry()))
        } else {
            String::new()
        };
        let mut columns = vec![match kind {
            Columns::Latency => Column::figure("Avg Latency(us)", metric::LATENCY),
            Columns::Bandwidth => Column::figure("Bandwidth (MB/s)", metric::BANDWIDTH),
        }];
        if options.full {
            columns.extend([
                Column::figure("Min Latency(us)", metric::RANK_MIN),
                Column::figure("Max Latency(us)", metric::RANK_MAX),
                Column {
                    width: 12,
                    format: |count| count.to_string(),
                    ..Column::figure("Iterations", metric::ITERATIONS)
                },
            ]);
        }
        if options.validation {
            let format = |passed: f64| if passed == 1.0 { "Pass" } else { "Fail" }.to_owned();
            columns.push(Column {
                format,
                ..Column::figure("Validation", metric::VALIDATION_PASSED)
            });
        }
        columns.extend(options.tail_lat.iter().map(|percent| match kind {
            Columns::Latency => Column::figure(
                format!("P{percent} Tail Lat(us)"),
                metric::time_percentile(percent),
            ),
            Columns::Bandwidth => Column::figure(
                format!("P{percent} Tail BW(MB/s)"),
                metric::bandwidth_percentile(percent),
            ),
        }));
        Self {
            preamble: format!("{title}# Datatype: {}.\n", sweep.datatype.name()),
            columns,
        }
    }

    pub fn head(&self) -> String {
        let headers: String = self
            .columns
            .iter()
            .map(|column| column.cell(&column.header))
            .collect();
        format!("{}{:<SIZE_WIDTH$}{headers}\n", self.preamble, "# Size")
    }

    pub fn row(&self, row: &Row) -> String {
        let size = row.size.map(|size| size.to_string()).unwrap_or_default();
        let cell = |column: &Column| column.cell(&(column.format)(row.metrics[&column.metric]));
        let mut text = format!(
            "{size:<SIZE_WIDTH$}{}\n",
            self.columns.iter().map(cell).collect::<String>()
        );
        if row.metric(metric::VALIDATION_PASSED) == Some(0.0) {
            let program = std::env::args_os().next().unwrap_or_default();
            text += &format!(
                "DATA VALIDATION ERROR: {} exited with status 1 on message size {size}.\n",
                program.display()
            );
        }
        text
    }
}
