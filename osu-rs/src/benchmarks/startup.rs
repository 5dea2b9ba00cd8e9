//! `init` and `hello`, which measure the launch and have no loop.

use osu_model::metric;
use osu_model::record::{RankRow, Row};

use super::spec::Ranks;
use super::{Benchmark, Case, Flags, Sizes, Spec};
use crate::engine::{Buffers, Layout, Loops, Meter, Outcome};
use crate::output::Columns;

pub fn find(name: &'static str) -> Option<Box<dyn Benchmark>> {
    let columns = match name {
        "init" => Columns::Init,
        "hello" => Columns::Hello,
        _ => return None,
    };
    Some(Box::new(Startup { name, columns }))
}

struct Startup {
    name: &'static str,
    columns: Columns,
}

impl Benchmark for Startup {
    fn spec(&self) -> Spec {
        Spec {
            name: self.name,
            ranks: Ranks::Any,
            flags: Flags::empty(),
            idle_flags: Flags::SIZES
                | Flags::COUNTS
                | Flags::TAILS
                | Flags::VALIDATION
                | Flags::DEVICE,
            columns: self.columns,
            sizes: Sizes::Absent,
            ..Spec::LATENCY
        }
    }

    fn layout(&self, _case: &Case) -> Layout {
        Layout {
            send: 0,
            receive: 0,
        }
    }

    fn kernel(&self, _case: &Case, _buffers: &Buffers) -> Box<dyn Loops> {
        unreachable!("neither `measure` nor -c asks for one")
    }

    fn measure(&self, case: &Case, meter: &mut Meter) -> Outcome {
        let row = meter
            .control
            .gather(&(case.site.start_up_seconds * 1e6))
            .map(|times| {
                let is_timed = self.columns == Columns::Init;
                let ranks = (0..).zip(&times).map(|(rank, &time)| RankRow {
                    rank,
                    mean_us: is_timed.then_some(time),
                    ..RankRow::default()
                });
                let mut metrics = vec![(metric::PROCESSES, times.len() as f64)];
                if is_timed {
                    metrics.extend([
                        (
                            metric::LATENCY,
                            times.iter().sum::<f64>() / times.len() as f64,
                        ),
                        (
                            metric::RANK_MIN,
                            times.iter().copied().fold(f64::MAX, f64::min),
                        ),
                        (metric::RANK_MAX, times.iter().copied().fold(0.0, f64::max)),
                    ]);
                }
                let metrics = metrics
                    .into_iter()
                    .map(|(name, value)| (name.to_owned(), value));
                Row {
                    metrics: metrics.collect(),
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
