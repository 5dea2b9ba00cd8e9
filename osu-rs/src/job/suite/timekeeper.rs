//! Takes a round of the suite through its rows: within the budget, and telling how far it is.

use std::time::{Duration, Instant};

use osu_model::words;
use serde::{Deserialize, Serialize};

use super::agenda::Agenda;
use super::bulletin::{self, Bulletin};
use super::forecast::Network;
use super::outline::{Extent, Outline, Row};
use crate::benchmarks::Sizes;
use crate::engine::FEWEST_FOR_INTERVAL;
use crate::failure::tell;
use crate::job::Recorder;
use crate::job::budget::Budget;
use crate::job::sweep::{EveryRow, Guide, Spent, Step};
use crate::job::wording;
use crate::options::Options;
use crate::plan::{Plan, SUITE_MAX_TIME};
use crate::ranks::Control;

/// With `--precision` or `--max-time`, a row may take this much of its share of the spare time.
/// The rest is for `-c`, which can be slower than the timed loop.
const SHARE_OF_SPARE: f64 = 0.7;

/// All ranks call its methods together. They learn alike which rows ran, but only rank 0's times
/// decide anything.
pub struct Timekeeper<'a> {
    control: &'a Control,
    options: &'a Options,
    extent: Extent,
    budget: Option<Budget>,
    agenda: Agenda,
    start: Instant,
    bulletin: Bulletin,
    round: Option<u64>,
    /// The benchmarks that have measured a row in this round.
    done: usize,
    turn: Turn,
    /// The rows that ran out of their share of the budget before they reached their precision.
    pub hurried_rows: usize,
}

/// The benchmark under way.
struct Turn {
    name: &'static str,
    start: Instant,
    in_rows: Duration,
    /// The sizes that its table has so far, the one under way included.
    sizes: Vec<Option<usize>>,
    row: Option<Running>,
    passed_over: Vec<Row>,
}

struct Running {
    start: Instant,
    warmup: u64,
    /// The precision that it aims at, and the time that the budget has left it for that.
    hurry: Option<(f64, Duration)>,
}

/// What rank 0 tells the others of the next row.
#[derive(Serialize, Deserialize)]
struct Order {
    index: usize,
    warmup: u64,
    max_time: Duration,
    largest: usize,
}

impl Turn {
    fn new(name: &'static str) -> Self {
        Self {
            name,
            start: Instant::now(),
            in_rows: Duration::ZERO,
            sizes: Vec::new(),
            row: None,
            passed_over: Vec::new(),
        }
    }
}

impl<'a> Timekeeper<'a> {
    pub fn new(
        options: &'a Options,
        control: &'a Control,
        extent: Extent,
        budget: Option<Budget>,
    ) -> Self {
        Self {
            control,
            options,
            extent,
            budget,
            agenda: Agenda::new(Network::FAST, Vec::new(), false),
            start: Instant::now(),
            bulletin: Bulletin::default(),
            round: None,
            done: 0,
            turn: Turn::new(""),
            hurried_rows: 0,
        }
    }

    pub fn begin_round(&mut self, round: Option<u64>, network: Network, outlines: Vec<Outline>) {
        let trims_warmup = self.budget.is_some() && self.options.pace.warmup.is_none();
        self.agenda = Agenda::new(network, outlines, trims_warmup);
        (self.round, self.done) = (round, 0);
    }

    /// The time for a measurement beside the benchmarks, if there is a budget: this `share` of what
    /// is left, or more if they need less.
    pub fn allowance(&self, share: f64) -> Option<Duration> {
        let budget = self.budget?;
        Some(self.control.decide(|| {
            let unneeded = budget.left() - 2.0 * self.agenda.total();
            Duration::from_secs_f64(unneeded.max(share * budget.left()))
        }))
    }

    /// Gives whether the benchmark is worth planning. One that was not foreseen is, since its plan
    /// tells why it cannot run.
    pub fn turn_to(&mut self, name: &'static str) -> bool {
        self.turn = Turn::new(name);
        let is_foreseen = self.agenda.turn_to(name);
        let Some(budget) = self.budget.filter(|_| is_foreseen) else {
            return true;
        };
        (self.control).decide(|| !self.agenda.choose(budget.left()).rows.is_empty())
    }

    pub fn follow(&mut self, plan: &Plan) {
        self.agenda.revise(Outline::planned(plan, self.extent));
    }

    /// Ends the turn. Gives the rows that the budget left out, or `None` if it left out all.
    pub fn finish(&mut self) -> Option<Vec<Row>> {
        let outside_rows = self.turn.start.elapsed() - self.turn.in_rows;
        self.agenda.finish(outside_rows.as_secs_f64());
        self.done += usize::from(self.agenda.has_begun());
        let passed_over = std::mem::take(&mut self.turn.passed_over);
        (self.agenda.has_begun() || passed_over.is_empty()).then_some(passed_over)
    }

    fn order(&mut self, budget: Budget, table: usize) -> Option<Order> {
        let choice = self.agenda.choose(budget.left());
        let rows = Vec::from_iter(choice.rows.iter().filter(|row| row.table == table));
        let row = rows.first()?;
        Some(Order {
            index: row.index,
            warmup: self.agenda.warmup(row),
            max_time: SUITE_MAX_TIME + Duration::from_secs_f64(SHARE_OF_SPARE * choice.spare),
            largest: rows.last()?.size,
        })
    }

    fn fit(&mut self, budget: Budget, plan: &Plan, table: usize) -> Option<Step> {
        let order = self.control.decide(|| self.order(budget, table));
        let is_passed = |row: &&Row| {
            row.table == table && order.as_ref().is_none_or(|order| row.index < order.index)
        };
        let passed = Vec::from_iter(self.agenda.rows().iter().take_while(is_passed).copied());
        self.agenda.pass_over(passed.len());
        self.turn.passed_over.extend(passed);

        let (order, sweep) = (order?, &plan.sweeps[table]);
        let mut schedule = plan.schedule(sweep.sizes[order.index], sweep.window);
        schedule.warmup = order.warmup;
        if let Some(goal) = &mut schedule.goal {
            goal.max_time = goal.max_time.min(order.max_time);
        }
        Some(Step {
            index: order.index,
            schedule,
            largest: order.largest,
        })
    }

    /// Shows the place and the time left, if that is due. The next row may have `begun`.
    fn show_place(&mut self, begun: Option<Instant>) {
        if !self.control.is_root() || self.options.output.quiet || !self.sizes_double() {
            return;
        }
        let now = self.start.elapsed().as_secs_f64();
        let row = self.agenda.seconds(&self.agenda.rows()[0]);
        let is_announced = begun.is_none();
        if !(self.bulletin).is_due(now, if is_announced { row } else { 0.0 }) {
            return;
        }
        let spent = begun.map_or(0.0, |start| start.elapsed().as_secs_f64());
        let forecast = self.agenda.total() - spent.min(row);
        let soak = (self.options.pace.duration).map(|duration| duration.as_secs_f64() - now);
        let left = match (self.budget, soak) {
            (Some(budget), _) => forecast.min(budget.left()),
            (_, Some(soak)) if self.round == Some(1) => soak.max(forecast),
            (_, Some(soak)) => soak,
            _ => forecast,
        };
        let size = self.turn.sizes.last().copied().flatten();
        tell(&format!(
            "# suite: {}benchmark {} of {}, {}{}{}; {} so far, {} left",
            (self.round).map_or_else(String::new, |round| format!("round {round}, ")),
            self.done + 1,
            self.done + 1 + self.agenda.later_benchmarks(),
            self.turn.name,
            words::at_size(size.map(|size| size as u64)),
            match is_announced && bulletin::is_long(row) {
                true => format!(", which takes {}", wording::about(row)),
                false => String::new(),
            },
            wording::time(now.round()),
            wording::about(left),
        ));
    }

    /// After a foreign line, readers of a log take a row only if its size follows by doubling,
    /// which a table's first few do not if they were rounded to whole elements.
    fn sizes_double(&self) -> bool {
        let latest = self.turn.sizes.iter().rev().take(3).flatten();
        let mut odd_parts = latest.map(|size| size.max(&1) >> size.max(&1).trailing_zeros());
        let first = odd_parts.next();
        odd_parts.all(|part| Some(part) == first)
    }
}

impl Guide for Timekeeper<'_> {
    fn next(&mut self, plan: &Plan, table: usize, first: usize, to: &Recorder) -> Option<Step> {
        let usual = EveryRow.next(plan, table, first, to)?;
        let asked = usual.schedule.goal;
        let step = match self.budget {
            Some(budget) => self.fit(budget, plan, table)?,
            None => usual,
        };
        if first == 0 {
            self.turn.sizes.clear();
        }
        let size = plan.sweeps[table].sizes[step.index];
        (self.turn.sizes).push((plan.spec.sizes != Sizes::Absent).then_some(size));
        self.show_place(None);
        let cut = step.schedule.goal.filter(|goal| Some(*goal) != asked);
        self.turn.row = Some(Running {
            start: Instant::now(),
            warmup: step.schedule.warmup,
            hurry: cut.and_then(|goal| Some((goal.precision?, goal.max_time))),
        });
        Some(step)
    }

    fn checking(&mut self) {
        self.show_place(self.turn.row.as_ref().map(|row| row.start));
    }

    fn measured(&mut self, spent: Spent, recorder: &Recorder) {
        let row = self.turn.row.take().expect("a row is under way");
        self.turn.in_rows += spent.in_all;
        let (mut seconds, mut iterations) = (spent.in_all.as_secs_f64(), spent.iterations as f64);
        // What a row took beyond the usual limit came out of the spare time, so it is no part of
        // what the next rows need.
        let pace = &self.options.pace;
        if self.budget.is_some() && (pace.precision.is_some() || pace.max_time.is_some()) {
            let within = iterations * SUITE_MAX_TIME.div_duration_f64(spent.timed);
            let needed = within.max(FEWEST_FOR_INTERVAL as f64).min(iterations);
            let share = needed / iterations;
            let beyond = spent.timed.as_secs_f64() * (1.0 - share) * self.agenda.passes();
            (seconds, iterations) = ((seconds - beyond).max(seconds * share), needed);
        }
        (self.agenda).measured([row.warmup, iterations as u64], seconds);
        let reached = recorder.precisions.last().copied().flatten();
        let falls_short = |(asked, time): (f64, Duration)| {
            spent.timed > time / 2 && reached.is_none_or(|reached| reached > asked)
        };
        self.hurried_rows += usize::from(row.hurry.is_some_and(falls_short));
    }
}
