//! What one table shows over its sizes. Launches and rounds count with their median.

use std::path::Path;

use osu_model::catalog::{self, Family};
use osu_model::metric;
use osu_model::peer::{self, Tool};
use serde::Serialize;

use super::eager::{self, Limit};
use super::figures::{Figures, highest, medians};
use super::steps::{self, Inversion, Point, Step};
use super::tail::Tail;
use crate::data::{Row, Shape};
use crate::load::last_name;
use crate::load::survey::{Setup, Sweep};
use crate::stats;

/// The benchmarks that people look at first.
const PROMINENT: [&str; 5] = ["latency", "bw", "link_map", "allreduce", "bibw"];
/// Up to this size, the time is that of starting a message.
const SMALL_BYTES: u64 = 256;
/// From this size on, messages can fill a link.
pub const LARGE_BYTES: u64 = 64 << 10;
/// A bandwidth that gains this much at the largest size has not reached its peak.
const RISING: f64 = 1.2;

#[derive(Serialize)]
pub struct Curve {
    pub title: String,
    /// The label of its path, where there are several.
    pub path: Option<String>,
    pub benchmark: String,
    pub launches: usize,
    /// Whether times are medians of the iterations, and not means.
    pub from_medians: bool,
    pub startup: Option<Startup>,
    pub peak: Option<Peak>,
    pub line_rate: Option<Share>,
    pub steps: Vec<Step>,
    pub slower_than_larger: Vec<Inversion>,
    pub tail: Option<Tail>,
    pub stalls: Option<Tail>,
    /// Whether it has enough sizes to show a step.
    #[serde(skip)]
    pub is_sweep: bool,
    #[serde(skip)]
    pub measures_bandwidth: bool,
    /// Of the smallest size, for a table that has neither a start-up nor a peak.
    #[serde(skip)]
    pub first_time: Option<(Option<u64>, f64)>,
    /// The lowest is shown first.
    #[serde(skip)]
    pub prominence: (bool, usize),
}

#[derive(Serialize)]
pub struct Startup {
    pub size: Option<u64>,
    pub latency_us: f64,
}

#[derive(Serialize)]
pub struct Peak {
    pub size: Option<u64>,
    pub bandwidth_mb_s: f64,
    pub is_bus_bandwidth: bool,
    pub still_rising: bool,
    /// The first size that reaches half of the peak, unless the smallest does.
    pub half_size: Option<u64>,
}

/// The share of the line rate at the largest sizes.
#[derive(Clone, Serialize)]
pub struct Share {
    pub median_pct: f64,
    pub lowest_pct: f64,
    /// The file of the launch with the lowest.
    pub lowest_source: String,
}

/// The typical time of one message. A stall moves the mean, so the median is used if there is one.
fn message_us(row: &Row) -> Option<f64> {
    if let Some((bandwidth, size)) = row.value(metric::BANDWIDTH).zip(row.size) {
        let window = row.value(metric::P50).zip(row.value(metric::MEAN));
        return Some(size as f64 / bandwidth * window.map_or(1.0, |(p50, mean)| p50 / mean));
    }
    match row.value(metric::LATENCY) {
        Some(mean) => row.value(metric::P50).or(Some(mean)),
        // The percentiles of a non-blocking benchmark include its computation.
        None => row.value(metric::PURE_COMMUNICATION),
    }
}

/// The sizes at which so many iterations were preempted that even their median may be.
fn disturbed(sweeps: &[Sweep]) -> Vec<u64> {
    let shares = medians(sweeps, |row| {
        let share = row.value(metric::INVOLUNTARY_SWITCHES)? / row.value(metric::ITERATIONS)?;
        Some(share.max(f64::MIN_POSITIVE))
    });
    let sizes = shares.into_iter().filter(|(_, share)| *share >= 0.5);
    sizes.filter_map(|(size, _)| size).collect()
}

impl Curve {
    pub fn all_of(setup: &Setup, label: Option<&str>) -> Vec<Self> {
        let limits = eager::limits(setup);
        let shapes = || setup.sweeps.keys().map(|(shape, _)| shape);
        let curve = |((shape, position), sweeps): (&(Shape, Option<u32>), &Vec<Sweep>)| {
            let has_rows = |sweeps: &[Sweep]| sweeps.iter().any(|sweep| !sweep.rows.is_empty());
            let namesakes = (setup.sweeps.iter())
                .filter(|((other, _), sweeps)| {
                    other.benchmark == shape.benchmark && has_rows(sweeps)
                })
                .map(|((other, _), _)| other);
            let mut title = telling(shape, &Vec::from_iter(namesakes));
            let is_repeated = shapes().filter(|other| *other == shape).count() > 1;
            let position = position.filter(|_| is_repeated);
            title.extend(position.map(|position| format!("table {position}")));
            // A path that is labelled by its first file may have this table from another.
            let is_file = |label: &&str| Path::new(&*setup.source).ends_with(label);
            let file = label
                .filter(is_file)
                .map(|_| last_name(Path::new(&*sweeps[0].source)));
            title.extend(file.or(label.map(str::to_owned)));
            Self {
                title: title.join(" · "),
                path: label.map(str::to_owned),
                ..Self::new(shape, sweeps, &limits)
            }
        };
        setup.sweeps.iter().map(curve).collect()
    }

    fn new(shape: &Shape, sweeps: &[Sweep], limits: &[Limit]) -> Self {
        let is_peer = Tool::of(&shape.benchmark) != Tool::Omb;
        let counterpart = peer::counterparts(&shape.benchmark).next();
        let name = counterpart.map_or(&*shape.benchmark, |like| like.omb);
        let family = catalog::find(name).map(|entry| entry.family);
        let place = PROMINENT.iter().position(|own| *own == name);
        let has = |name| {
            let mut rows = sweeps.iter().flat_map(|sweep| &sweep.rows);
            rows.any(|row| row.value(name).is_some())
        };
        let measures_bandwidth = has(metric::BANDWIDTH);
        let times = medians(sweeps, |row| {
            // Other tools work their rates out from the time, and round them.
            let stated = row.value(metric::LATENCY).filter(|_| is_peer);
            stated.or_else(|| message_us(row))
        });
        let sized = times.iter().filter_map(|&(size, time)| Some((size?, time)));
        let points: Vec<Point> = sized.filter(|(size, _)| *size > 0).collect();
        let is_pair = matches!(family, Some(Family::PointToPoint | Family::OneSided));
        let is_bus_bandwidth = (is_peer || !measures_bandwidth) && has(metric::BUS_BANDWIDTH);
        let rated = sweeps.iter().flat_map(|sweep| &sweep.rows);
        let rated = rated.filter(|row| row.value(metric::LINE_RATE).is_some());
        let fastest_rated = (rated.filter_map(|row| row.value(metric::BANDWIDTH))).reduce(f64::max);
        let bandwidths = medians(sweeps, |row| match row.value(metric::BANDWIDTH) {
            _ if is_bus_bandwidth => row.value(metric::BUS_BANDWIDTH),
            None if is_pair => Some(row.size? as f64 / row.value(metric::LATENCY)?),
            // A burst that a traffic shaper let through is above the line rate, and has no share.
            stated => stated.filter(|own| fastest_rated.is_none_or(|rated| *own <= rated)),
        });
        // One-sided operations have protocols of their own.
        let limits = if family == Some(Family::OneSided) {
            &[]
        } else {
            limits
        };
        Self {
            title: String::new(),
            path: None,
            benchmark: shape.benchmark.clone(),
            launches: sweeps.len(),
            from_medians: has(metric::P50) && !has(metric::PURE_COMMUNICATION),
            startup: startup(&times).filter(|_| has(metric::LATENCY) || !measures_bandwidth),
            peak: peak(&bandwidths, is_bus_bandwidth)
                .filter(|peak| measures_bandwidth || peak.size > Some(SMALL_BYTES)),
            line_rate: share(sweeps),
            steps: steps::steps(&points, limits, &disturbed(sweeps)),
            slower_than_larger: steps::inversions(&points),
            tail: Tail::of_p99(sweeps),
            stalls: Tail::of_stalls(sweeps),
            is_sweep: points.len() >= 4,
            measures_bandwidth,
            first_time: times.first().copied(),
            prominence: (
                is_peer && shape.pass.as_deref() == Some(peer::IN_PLACE),
                place.unwrap_or(PROMINENT.len()),
            ),
        }
    }
}

/// The benchmark's name, and what tells this table from the others of that name.
fn telling(shape: &Shape, namesakes: &[&Shape]) -> Vec<String> {
    let traits = |shape: &Shape| {
        let settings = shape.settings.iter();
        let settings = settings.map(|(name, value)| format!("{name}={value}"));
        Vec::from_iter(shape.qualifiers().into_iter().chain(settings))
    };
    let mut parts = traits(shape);
    parts.retain(|part| {
        shape.is_link_map() && shape.pass.as_ref() == Some(part)
            || namesakes.iter().any(|other| !traits(other).contains(part))
    });
    parts.insert(0, shape.benchmark.clone());
    parts
}

/// The middle one of the three smallest sizes, since the very first often pays for a connection.
fn startup(times: &Figures) -> Option<Startup> {
    let small = times.iter().filter(|(size, _)| *size <= Some(SMALL_BYTES));
    let mut first = Vec::from_iter(small.take(3));
    first.sort_by(|a, b| a.1.total_cmp(&b.1));
    let &&(size, latency_us) = first.get(first.len().checked_sub(1)? / 2)?;
    Some(Startup { size, latency_us })
}

fn peak(bandwidths: &Figures, is_bus_bandwidth: bool) -> Option<Peak> {
    let (size, best) = highest(bandwidths)?;
    let half = bandwidths.iter().position(|(_, own)| *own >= best / 2.0)?;
    Some(Peak {
        size,
        bandwidth_mb_s: best,
        is_bus_bandwidth,
        still_rising: matches!(bandwidths[..], [.., (_, before), (last, _)] if last == size && best > before * RISING),
        half_size: bandwidths[half].0.filter(|_| half > 0),
    })
}

/// Each launch counts with the median of its three largest sizes, and not with its best, because
/// a traffic shaper lets a short burst through at any rate.
fn share(sweeps: &[Sweep]) -> Option<Share> {
    let of_launch = |sweep| {
        let shares = medians(std::slice::from_ref(sweep), |row| {
            row.value(metric::LINE_RATE)
        });
        let large = shares.into_iter().rev().take(3);
        let large = large.filter(|(size, _)| size.is_none_or(|size| size >= LARGE_BYTES));
        Some((stats::median_of(large.map(|(_, share)| share))?, sweep))
    };
    let launches: Vec<(f64, &Sweep)> = sweeps.iter().filter_map(of_launch).collect();
    let (lowest_pct, lowest) = launches.iter().min_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(Share {
        median_pct: stats::median_of(launches.iter().map(|(share, _)| *share))?,
        lowest_pct: *lowest_pct,
        lowest_source: lowest.source.to_string(),
    })
}
