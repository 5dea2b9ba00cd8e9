//! One row's figures and counters, in the terms that the rules use.

use osu_model::cause::Cause;
use osu_model::metric;
use osu_model::record::{Counters, Rank, Row, Run, Table};

use super::words::{bytes, counted, percent};
use crate::cpu_list;

/// A cause that one row shows.
#[derive(Debug)]
pub struct Finding {
    pub cause: Cause,
    pub message: String,
    /// The wall time that it cost.
    pub lost_us: f64,
    /// Whether it is reported however short the loop was: an idle machine never shows it.
    pub certain: bool,
}

#[derive(Debug)]
pub struct Evidence<'a> {
    pub run: &'a Run,
    pub table: &'a Table,
    pub row: &'a Row,
    pub ranks: Vec<Witness<'a>>,
    /// The wall time of the longest timed loop; above 0.
    pub timed_us: f64,
    pub iterations: f64,
    pub stalls: f64,
    pub stall_share: f64,
    /// The wall time that went to stalls.
    pub stalled_us: f64,
}

/// One rank's view of a row.
#[derive(Debug)]
pub struct Witness<'a> {
    pub place: &'a Rank,
    pub counters: &'a Counters,
    pub mean_us: Option<f64>,
    pub max_us: Option<f64>,
}

impl<'a> Evidence<'a> {
    /// `None` for a row without a timed loop.
    pub fn gather(run: &'a Run, table: &'a Table, row: &'a Row) -> Option<Self> {
        let ranks = run.ranks.iter().zip(&row.ranks);
        let ranks: Vec<Witness> = ranks
            .map(|(place, result)| Witness {
                place,
                counters: &result.counters,
                mean_us: result.mean_us,
                max_us: result.max_us,
            })
            .collect();
        let loops = ranks.iter().map(|rank| rank.counters.timed_us);
        let timed_us = loops.fold(0.0, f64::max);
        let figure = |name| row.metric(name).unwrap_or(0.0);
        let iterations = figure(metric::ITERATIONS).max(1.0);
        let stall_share = figure(metric::STALL_SHARE) / 100.0;
        // A ping-pong's samples cover half its loop, and other loops hold untimed work.
        let sampled_us = timed_us.min(2.0 * figure(metric::MEAN) * iterations);
        (timed_us > 0.0).then_some(Self {
            run,
            table,
            row,
            ranks,
            timed_us,
            iterations,
            stalls: figure(metric::STALLS),
            stall_share,
            stalled_us: stall_share * sampled_us,
        })
    }

    /// The rank with the most of something, and how much that is.
    pub fn most(&self, amount: impl Fn(&Witness) -> f64) -> (&Witness<'a>, f64) {
        let amounts = self.ranks.iter().rev().map(|rank| (rank, amount(rank)));
        let most = amounts.max_by(|a, b| a.1.total_cmp(&b.1));
        most.expect("a timed loop has a rank")
    }

    pub fn place(&self) -> String {
        place(self.table, self.row)
    }

    /// `48% of the time at 64 KiB went to 24 stalls`.
    pub fn stalls_in_words(&self) -> String {
        format!(
            "{} of the time {} went to {}",
            percent(self.stall_share),
            self.place(),
            counted(self.stalls, "stall")
        )
    }
}

/// `at 64 KiB`, with the table if it is not the first.
pub fn place(table: &Table, row: &Row) -> String {
    let Table {
        table, benchmark, ..
    } = table;
    match (row.size.map(bytes), table) {
        (Some(size), ..=1) => format!("at {size}"),
        (Some(size), _) => format!("at {size} ({benchmark}, table {table})"),
        (None, ..=1) => format!("in {benchmark}"),
        (None, _) => format!("in {benchmark} (table {table})"),
    }
}

impl Witness<'_> {
    /// `rank 1 on n2`.
    pub fn name(&self) -> String {
        format!("rank {} on {}", self.place.rank, self.place.host)
    }

    /// The time in the timed loop for which the rank was not running.
    fn off_cpu_us(&self) -> f64 {
        (self.counters.timed_us - self.counters.timed_cpu_us).max(0.0)
    }

    /// The slow counters also cover the barrier and the warm-up; no more of one can lie in the
    /// timed loop than the rank spent off its CPU there. Several busy threads hide that time.
    pub fn in_timed_loop(&self, span_us: Option<f64>) -> f64 {
        let threaded = self.counters.timed_cpu_us > 1.05 * self.counters.timed_us;
        let bound = match threaded {
            true => self.counters.timed_us,
            false => self.off_cpu_us(),
        };
        span_us.unwrap_or(0.0).min(bound)
    }

    /// The time for which the rank was ready to run and had no CPU. It includes throttling.
    pub fn waited_us(&self) -> f64 {
        let Counters {
            voluntary_switches: slept,
            involuntary_switches: preempted,
            run_queue_wait_us,
            ..
        } = *self.counters;
        // Without scheduler statistics, a rank that never slept can only have been waiting.
        let inferred = (slept == 0 && preempted > 0).then(|| self.off_cpu_us());
        self.in_timed_loop(run_queue_wait_us.or(inferred))
    }

    /// The time for which the rank was blocked or stopped.
    pub fn slept_us(&self) -> f64 {
        let stolen = self.counters.steal_us.unwrap_or(0.0);
        match (
            self.counters.voluntary_switches,
            self.counters.run_queue_wait_us,
        ) {
            (1.., Some(_)) => (self.off_cpu_us() - self.waited_us() - stolen).max(0.0),
            _ => 0.0,
        }
    }

    /// Whether it may run on more than one core.
    pub fn is_unbound(&self) -> bool {
        let Rank { cores, cpu_set, .. } = self.place;
        cpu_list::parse(if cores.is_empty() { cpu_set } else { cores }).len() > 1
    }

    pub fn migrations(&self) -> f64 {
        self.counters.migrations.unwrap_or(0) as f64
    }
}
