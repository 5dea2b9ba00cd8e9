//! The columns of OMB's tables.

use osu_model::metric;
use osu_model::record::Row;

use crate::cli::options::Options;

const WIDTH: usize = 18;

/// The kind of table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Columns {
    Latency,
    OneSidedLatency,
    Bandwidth,
    MessageRate,
    Overlap,
    Training,
    /// A sentence, not a table.
    Init,
    Hello,
}

pub(super) struct Column {
    pub header: String,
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

    fn whole(header: &str, metric: &str) -> Self {
        Self {
            format: |count| count.to_string(),
            ..Self::figure(header, metric)
        }
    }

    pub fn text(&self, row: &Row) -> String {
        (self.format)(row.metrics[&self.metric])
    }

    /// Right-aligned, and never run together with the cell before.
    pub fn cell(&self, text: &str) -> String {
        format!(" {text:>0$}", self.width - 1)
    }
}

impl Columns {
    /// Those after the size.
    pub(super) fn list(self, options: &Options, is_one_sided: bool) -> Vec<Column> {
        let (full, rate) = (options.full, options.print_rate != Some(0));
        let figures: &[(&str, &str, bool)] = match self {
            Self::Latency => &[
                ("Avg Latency(us)", metric::LATENCY, true),
                ("Min Latency(us)", metric::RANK_MIN, full),
                ("Max Latency(us)", metric::RANK_MAX, full),
            ],
            Self::OneSidedLatency => &[("Latency (us)", metric::LATENCY, true)],
            Self::Bandwidth => &[("Bandwidth (MB/s)", metric::BANDWIDTH, true)],
            Self::MessageRate => &[
                ("MB/s", metric::BANDWIDTH, true),
                ("Messages/s", metric::MESSAGE_RATE, rate),
            ],
            Self::Overlap => &[
                ("Overall(us)", metric::OVERALL, true),
                ("Compute(us)", metric::COMPUTE, true),
                ("Coll. Init(us)", metric::COLLECTIVE_INIT, full),
                ("MPI_Test(us)", metric::TEST, full),
                ("MPI_Wait(us)", metric::WAIT, full),
                ("Pure Comm.(us)", metric::PURE_COMMUNICATION, true),
                ("Min Comm.(us)", metric::RANK_MIN, full),
                ("Max Comm.(us)", metric::RANK_MAX, full),
                ("Overlap(%)", metric::OVERLAP, true),
            ],
            Self::Training => &[
                ("Step(us)", metric::STEP, true),
                ("Compute(us)", metric::COMPUTE, true),
                ("Pure Comm.(us)", metric::PURE_COMMUNICATION, true),
                ("Exposed(us)", metric::EXPOSED_COMMUNICATION, true),
                ("Efficiency(%)", metric::SCALING_EFFICIENCY, true),
            ],
            Self::Init | Self::Hello => return Vec::new(),
        };
        let shown = figures.iter().filter(|figure| figure.2);
        let mut columns: Vec<_> = shown
            .map(|&(header, metric, _)| Column::figure(header, metric))
            .collect();
        if full && self == Self::Latency {
            columns.push(Column {
                width: 12,
                ..Column::whole("Iterations", metric::ITERATIONS)
            });
        }
        if options.validation {
            let format: fn(f64) -> String = match is_one_sided {
                true => |passed| if passed == 1.0 { "passed" } else { "failed" }.into(),
                false => |passed| if passed == 1.0 { "Pass" } else { "Fail" }.into(),
            };
            columns.push(Column {
                format,
                ..Column::figure("Validation", metric::VALIDATION_PASSED)
            });
        }
        columns.extend(options.tail_lat.iter().map(|percent| match self {
            Self::Bandwidth | Self::MessageRate => Column::figure(
                format!("P{percent} Tail BW(MB/s)"),
                metric::bandwidth_percentile(percent),
            ),
            _ => Column::figure(
                format!("P{percent} Tail Lat(us)"),
                metric::time_percentile(percent),
            ),
        }));
        columns.extend(
            options
                .ddt
                .as_ref()
                .map(|_| Column::whole("Transmit Size", metric::TRANSMIT_SIZE)),
        );
        columns.extend(
            options
                .duration
                .map(|_| Column::figure("Unix Time(s)", metric::TIME)),
        );
        columns
    }
}
