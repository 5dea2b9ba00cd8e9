//! OMB's text table, which other programs parse: not a character may move.

use osu_model::catalog::{self, Family};
use osu_model::metric;
use osu_model::record::Row;

use super::columns::{Column, Columns};
use crate::benchmarks::{Flags, Sizes};
use crate::plan::{Plan, Sweep, VARIED_WINDOWS};

const SIZE_WIDTH: usize = 10;

pub fn title(entry: &catalog::Entry, on_gpu: bool) -> String {
    let version = env!("CARGO_PKG_VERSION");
    let title = entry
        .title
        .replacen(' ', if on_gpu { "-CUDA " } else { " " }, 1);
    match entry.family {
        Family::Cluster => format!("# OSU-RS {title} v{version}"),
        _ => format!("# OSU {title} v7.4 (osu-rs {version})"),
    }
}

/// How one sweep is printed.
#[derive(Default)]
pub struct TableLayout {
    /// The lines above the rows.
    pub head: String,
    body: Body,
    last_size: Option<u64>,
    /// The lines after the last row, if all went well.
    trailer: String,
}

#[derive(Default)]
enum Body {
    Sized(Vec<Column>),
    /// One row, whose first column stands in place of the size.
    Unsized(Vec<Column>),
    /// `-V`: a sweep is one column, so the rows are printed during the last.
    Grid {
        is_last: bool,
        rates: bool,
    },
    Init,
    #[default]
    Hello,
}

/// The figures of the `-V` grid so far: for each size, each window's bandwidth and message rate.
#[derive(Default)]
pub struct Grid(std::collections::BTreeMap<u64, Vec<[f64; 2]>>);

impl Grid {
    fn header() -> String {
        format!(
            "{:<7}{}\n",
            "#",
            VARIED_WINDOWS
                .map(|window| format!("  {window:>10}"))
                .concat()
        )
    }

    fn line(&self, size: u64, figure: usize) -> String {
        let cells: String = self.0[&size]
            .iter()
            .map(|cell| format!("  {:>10.2}", cell[figure]))
            .collect();
        format!("{size:<7}{cells}\n")
    }
}

fn preamble(plan: &Plan, sweep: &Sweep, is_one_sided: bool) -> String {
    let (spec, setup) = (&plan.spec, &plan.setup);
    let mut text = String::new();
    if std::ptr::eq(sweep, &plan.sweeps[0]) {
        text += &setup.above_title;
    }
    if sweep.opens_pass || is_one_sided {
        let is_spaced = matches!(
            spec.columns,
            Columns::Latency | Columns::Bandwidth | Columns::Overlap
        ) && !is_one_sided
            || plan.options.in_suite;
        text += &format!(
            "{}{}\n{}",
            if is_spaced { "\n" } else { "" },
            title(spec.entry(), plan.placement.is_some()),
            setup.below_title
        );
    }
    if spec.takes(Flags::TYPE) {
        text += &format!("# Datatype: {}.\n", sweep.datatype.name());
    }
    text.extend(
        plan.placement
            .map(|placement| placement.line(spec.entry().family)),
    );
    text
}

impl TableLayout {
    pub fn new(plan: &Plan, sweep: &Sweep) -> Self {
        let (options, spec) = (&plan.options, &plan.spec);
        let is_one_sided = spec.entry().family == Family::OneSided;
        let columns = spec.columns.list(options, is_one_sided);
        let headers = |columns: &[Column]| {
            columns
                .iter()
                .map(|column| column.cell(&column.header))
                .collect::<String>()
        };
        let (header, body) = match spec.columns {
            Columns::Init => (String::new(), Body::Init),
            Columns::Hello => (String::new(), Body::Hello),
            _ if options.vary_window => {
                let is_last = VARIED_WINDOWS.last() == Some(&sweep.window);
                (
                    Grid::header(),
                    Body::Grid {
                        is_last,
                        rates: options.print_rate != Some(0),
                    },
                )
            }
            _ if spec.sizes == Sizes::Absent => (
                format!("# {}{}\n", columns[0].header, headers(&columns[1..])),
                Body::Unsized(columns),
            ),
            _ => (
                format!("{:<SIZE_WIDTH$}{}\n", "# Size", headers(&columns)),
                Body::Sized(columns),
            ),
        };
        let has_head = !options.vary_window || sweep.window == VARIED_WINDOWS[0];
        let is_final = plan
            .sweeps
            .last()
            .is_some_and(|last| std::ptr::eq(sweep, last));
        Self {
            head: if has_head {
                preamble(plan, sweep, is_one_sided) + &header
            } else {
                String::new()
            },
            body,
            last_size: sweep.sizes.last().map(|size| *size as u64),
            trailer: if is_final {
                plan.setup.trailer.clone()
            } else {
                String::new()
            },
        }
    }

    pub fn row(&self, row: &Row, grid: &mut Grid) -> String {
        let (size, is_last_size) = (row.size.unwrap_or(0), row.size == self.last_size);
        let cells = |columns: &[Column]| {
            columns
                .iter()
                .map(|column| column.cell(&column.text(row)))
                .collect::<String>()
        };
        let mut text = match &self.body {
            Body::Sized(columns) => format!("{size:<SIZE_WIDTH$}{}\n", cells(columns)),
            Body::Unsized(columns) => {
                format!(
                    "{:>2$}{}\n",
                    columns[0].text(row),
                    cells(&columns[1..]),
                    columns[0].header.len() + 2
                )
            }
            &Body::Grid { is_last, rates } => {
                let figures =
                    [metric::BANDWIDTH, metric::MESSAGE_RATE].map(|name| row.metrics[name]);
                grid.0.entry(size).or_default().push(figures);
                let mut text = if is_last {
                    grid.line(size, 0)
                } else {
                    String::new()
                };
                if is_last && is_last_size {
                    let whole = std::mem::take(grid);
                    if rates {
                        text += &format!("\n# Message Rate Profile\n{}", Grid::header());
                        text.extend(whole.0.keys().map(|size| whole.line(*size, 1)));
                    }
                }
                text
            }
            Body::Init => {
                let [min, max, mean] = [metric::RANK_MIN, metric::RANK_MAX, metric::LATENCY]
                    .map(|name| (row.metrics[name] / 1000.0) as u64);
                format!(
                    "nprocs: {}, min: {min} ms, max: {max} ms, avg: {mean} ms\n",
                    row.ranks.len()
                )
            }
            Body::Hello => format!("This is a test with {} processes\n", row.ranks.len()),
        };
        if row.metric(metric::VALIDATION_PASSED) == Some(0.0) {
            let program = std::env::args_os().next().unwrap_or_default();
            text += &format!(
                "DATA VALIDATION ERROR: {} exited with status 1 on message size {size}.\n",
                program.display()
            );
        } else if is_last_size {
            text += &self.trailer;
        }
        text
    }
}
