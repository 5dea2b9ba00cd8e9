//! `init` and `hello`, which measure the launch and have no loop.

use osu_model::catalog::Entry;
use osu_model::metric;
use osu_model::record::{RankRow, Row};

use super::{Benchmark, Case, Describe, Ranks, Setup, Site, Sizes, Spec, Workload};
use crate::engine::{Buffers, Layout, Loops, Meter, Outcome};
use crate::failure::Failure;
use crate::options::{Flags, Options};
use crate::ranks::Control;
use crate::sheet::{Body, Design};

pub const fn description(entry: &Entry) -> Option<Describe> {
    match entry.operation.as_bytes() {
        b"init" => Some(|entry| Box::new(Startup::<true>(entry))),
        b"hello" => Some(|entry| Box::new(Startup::<false>(entry))),
        _ => None,
    }
}

struct Startup<const IS_TIMED: bool>(&'static Entry);

impl<const IS_TIMED: bool> Benchmark for Startup<IS_TIMED> {
    fn spec(&self) -> Spec {
        Spec {
            ranks: Ranks::Any,
            flags: Flags::EVERYWHERE,
            idle_flags: Flags::SIZES
                | Flags::COUNTS
                | Flags::TAILS
                | Flags::VALIDATION
                | Flags::DEVICE,
            sizes: Sizes::Absent,
            ..Spec::latency(self.0)
        }
    }

    fn set_up(&self, _: &Options, site: &Site, _: &Control) -> Result<Setup, Failure> {
        let design = Design {
            is_spaced: false,
            body: Body::Sentence(if IS_TIMED { times } else { greeting }),
            ..Design::latency()
        };
        let own_us = IS_TIMED.then_some(site.start_up_seconds * 1e6);
        Ok(Setup::new(RollCall { own_us }, design))
    }
}

fn times(row: &Row) -> String {
    let [min, max, mean] = [metric::RANK_MIN, metric::RANK_MAX, metric::LATENCY]
        .map(|name| (row.metrics[name] / 1000.0) as u64);
    let ranks = row.ranks.len();
    format!("nprocs: {ranks}, min: {min} ms, max: {max} ms, avg: {mean} ms\n")
}

fn greeting(row: &Row) -> String {
    format!("This is a test with {} processes\n", row.ranks.len())
}

struct RollCall {
    own_us: Option<f64>,
}

impl Workload for RollCall {
    fn layout(&self, _case: &Case) -> Layout {
        Layout::both(0)
    }

    fn kernel(&self, _case: &Case, _buffers: &Buffers) -> Box<dyn Loops> {
        unreachable!("neither `measure` nor -c asks for one")
    }

    fn measure(&self, _case: &Case, meter: &mut Meter) -> Outcome {
        let row = meter.control.gather(&self.own_us).map(|all| {
            let ranks = (0..).zip(&all).map(|(rank, &mean_us)| RankRow {
                rank,
                mean_us,
                ..RankRow::default()
            });
            let (times, count) = (|| all.iter().flatten().copied(), all.len() as f64);
            let metrics = [
                (metric::PROCESSES, Some(count)),
                (
                    metric::LATENCY,
                    times().reduce(|a, b| a + b).map(|sum| sum / count),
                ),
                (metric::RANK_MIN, times().reduce(f64::min)),
                (metric::RANK_MAX, times().reduce(f64::max)),
            ];
            let known = |(name, value): (&str, Option<f64>)| Some((name.to_owned(), value?));
            Row {
                metrics: metrics.into_iter().filter_map(known).collect(),
                ranks: ranks.collect(),
                ..Row::default()
            }
        });
        Outcome {
            row,
            ..Outcome::default()
        }
    }
}
