//! Runs one collective's algorithms at one size. All ranks call these methods together.

use std::time::Instant;

use osu_model::phase::Phase;

use super::library::{self, Algorithm};
use super::race::{Contest, DEFAULT, Race, Rematch};
use crate::benchmarks::{Calls, Case, Fault, Site};
use crate::engine::{Buffers, marks};
use crate::failure::Failure;
use crate::job::budget::Budget;
use crate::plan::Plan;
use crate::ranks::{Control, progress};
use crate::sys::{Comm, Knob, Pages, Variables};

/// An algorithm's turn in a round lasts about this many seconds, and has at most this many calls.
/// The first third of them only let caches and queues forget the algorithm before.
const TURN: (f64, usize) = (0.01, 12);

/// Where an algorithm runs.
pub struct Lane {
    comm: Comm,
    /// What must be set during each call.
    knobs: Vec<(Knob, i32)>,
}

impl Lane {
    pub fn new(
        algorithm: &Algorithm,
        variables: &Variables,
        site: &Site,
        control: &Control,
    ) -> Result<Self, Failure> {
        let knob = |(name, value): &(String, i32)| {
            let (knob, mut value) = (variables.knob(name), *value);
            let is_free = |knob: &Knob| {
                variables.swap(*knob, &mut value) && variables.swap(*knob, &mut value)
            };
            let knob = knob
                .filter(is_free)
                .ok_or(format!("{} does not let MPI_T set {name}", site.library))?;
            Ok((knob, value))
        };
        let mut lane = Self {
            comm: site.comm,
            knobs: control.all_succeed(algorithm.choice.iter().map(knob).collect())?,
        };
        if library::binds_to_communicator(site) {
            lane.comm = lane.chosen(variables, || control.duplicate());
            lane.comm.return_errors();
            lane.knobs.clear();
        }
        Ok(lane)
    }

    fn chosen<T>(&mut self, variables: &Variables, work: impl FnOnce() -> T) -> T {
        let mut swap = || {
            for (knob, value) in &mut self.knobs {
                assert!(
                    variables.swap(*knob, value),
                    "MPI_T refused a value that it had taken"
                );
            }
        };
        swap();
        let result = work();
        swap();
        result
    }
}

/// What became of one size.
#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Finish {
    pub size: usize,
    pub winner: usize,
    /// The slowest rank's median seconds with the default, and with the winner.
    pub times: [f64; 2],
}

pub struct Track<'a> {
    pub plan: &'a Plan<'a>,
    pub control: &'a Control,
    pub variables: &'a Variables,
    pub budget: Option<Budget>,
    /// How many sizes the whole job races.
    pub races: usize,
    pub algorithms: &'a [Algorithm],
    pub lanes: Vec<Lane>,
    /// By algorithm: at which size and on which rank it failed. It is then raced no more.
    pub faults: Vec<Option<(usize, u32, Fault)>>,
    pub random: fastrand::Rng,
}

/// By algorithm, its calls on one set of buffers.
type Prepared = Vec<Option<Box<dyn Calls>>>;

impl Track<'_> {
    /// `None` if the budget ran out, or the default itself failed.
    pub fn race(&mut self, size: usize) -> Option<Finish> {
        let case = self.plan.case(&self.plan.sweeps[0], size);
        let fits = |own: &usize| {
            self.faults[*own].is_none() && self.algorithms[*own].fits(size, case.count)
        };
        let entrants = Vec::from_iter((0..self.algorithms.len()).filter(fits));
        let mut prepared = self.prepare(case, &entrants)?;
        let challengers = (1..prepared.len()).filter(|own| prepared[*own].is_some());
        let mut race = Race::new(challengers.collect());
        let pilot = self.round(&mut prepared, &[DEFAULT], 1, size);
        let calls = (self.control).decide(|| ((TURN.0 / pilot[0]) as usize).clamp(1, TURN.1));
        self.hold(&mut race, &mut prepared, calls, size)?;
        drop(prepared);

        let (winner, default) = self
            .control
            .decide(|| (race.winner(), race.median(DEFAULT)));
        let mut finish = Finish {
            size,
            winner: DEFAULT,
            times: [default; 2],
        };
        if let Some(winner) = winner {
            // New buffers, so that the luck of an address does not carry over either.
            let mut prepared = self.prepare(case, &[DEFAULT, winner])?;
            let mut rematch = Rematch::new(winner, self.races);
            if prepared[winner].is_some() {
                self.hold(&mut rematch, &mut prepared, calls, size)?;
            }
            if let Some(times) = self
                .control
                .decide(|| rematch.is_won().then(|| rematch.medians()))
            {
                (finish.winner, finish.times) = (winner, times);
            }
        }
        Some(finish)
    }

    fn has_time_for(&self, seconds: f64) -> bool {
        self.budget.is_none_or(|budget| budget.left() > seconds)
    }

    /// Checks each entrant's data, which also warms it up, and keeps those that pass.
    fn prepare(&mut self, case: Case, entrants: &[usize]) -> Option<Prepared> {
        let workload = &self.plan.setup.workload;
        marks::enter(Phase::Setup, Some(case.bytes() as u64), None);
        let buffers = Buffers::apart(workload.layout(&case), Pages::Default);
        let mut prepared = Prepared::from_iter(self.lanes.iter().map(|_| None));
        for &entrant in entrants {
            let (start, lane) = (Instant::now(), &mut self.lanes[entrant]);
            let case = Case {
                comm: lane.comm,
                ..case
            };
            let mut calls =
                (workload.single_calls(&case, &buffers)).expect("a blocking collective");
            // Each has data of its own, so that none can pass on what another has left.
            let fault = lane
                .chosen(self.variables, || calls.check(entrant as u64))
                .err();
            progress::tick();
            let (fault, has_time) = self.control.judge(&fault, |faults| {
                let first = (0..)
                    .zip(faults)
                    .find_map(|(rank, fault)| Some((case.bytes(), rank, fault?)));
                (first, self.has_time_for(start.elapsed().as_secs_f64()))
            });
            prepared[entrant] = fault.is_none().then_some(calls);
            self.faults[entrant] = fault;
            if !has_time || prepared[DEFAULT].is_none() {
                return None;
            }
        }
        Some(prepared)
    }

    /// Only rank 0's `contest` hears of the times.
    fn hold(
        &mut self,
        contest: &mut dyn Contest,
        prepared: &mut Prepared,
        calls: usize,
        size: usize,
    ) -> Option<()> {
        let (control, mut last_round) = (self.control, 0.0);
        loop {
            let order = control.decide(|| {
                let mut order = contest.next();
                self.random.shuffle(&mut order);
                (order.is_empty() || self.has_time_for(last_round)).then_some(order)
            })?;
            if order.is_empty() {
                return Some(());
            }
            let start = Instant::now();
            for (&entrant, time) in order.iter().zip(self.round(prepared, &order, calls, size)) {
                contest.record(entrant, time);
            }
            last_round = start.elapsed().as_secs_f64();
        }
    }

    /// On rank 0, each entrant's mean seconds on the slowest rank of each call.
    fn round(
        &mut self,
        prepared: &mut Prepared,
        order: &[usize],
        calls: usize,
        size: usize,
    ) -> Vec<f64> {
        let mut own = Vec::with_capacity(order.len() * calls);
        marks::enter(
            Phase::Timed,
            Some(size as u64),
            Some((order.len() * calls) as u64),
        );
        progress::set_in_loop(true);
        for &entrant in order {
            let operation = prepared[entrant]
                .as_mut()
                .expect("an entrant has passed its check");
            for _ in 0..calls {
                self.plan.site.comm.barrier();
                own.push(self.lanes[entrant].chosen(self.variables, || operation.time()));
                progress::tick();
            }
        }
        progress::set_in_loop(false);
        marks::enter(Phase::Setup, Some(size as u64), None);
        let mut slowest = Vec::new();
        (self.control).average_and_find_slowest(&mut own, |time, _| slowest.push(time));
        let counted = slowest.chunks(calls).map(|turn| &turn[calls / 3..]);
        Vec::from_iter(counted.map(|times| times.iter().sum::<f64>() / times.len() as f64))
    }
}
