//! Runs one collective's algorithms at one size. All ranks call these methods together.

use std::time::Instant;

use osu_model::phase::Phase;
use serde::{Deserialize, Serialize};

use super::library::{self, Algorithm};
use super::race::{Contest, DEFAULT, Inquiry, Race, Rematch};
use crate::benchmarks::{Calls, Case, Fault, Site, Sizes};
use crate::engine::{Buffers, marks};
use crate::failure::Failure;
use crate::job::budget::Budget;
use crate::plan::Plan;
use crate::ranks::{Control, progress};
use crate::sys::{Comm, Knob, Pages, Variables};

/// An algorithm's turn in a round lasts about this many seconds, and has at most this many calls.
const TURN: (f64, usize) = (0.03, 12);

/// An algorithm's calls in one round.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Turn {
    entrant: usize,
    calls: usize,
}

impl Turn {
    fn of(entrant: usize, seconds_a_call: f64) -> Self {
        let calls = ((TURN.0 / seconds_a_call) as usize).saturating_add(1);
        Self {
            entrant,
            calls: calls.min(TURN.1),
        }
    }

    /// The first calls only let caches, queues and traffic shapers forget the algorithm before.
    fn uncounted(self) -> usize {
        (self.calls + 1) / 3
    }
}

/// Where an algorithm runs.
#[derive(Clone)]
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

    /// With the settings that the job was launched with.
    fn as_launched(site: &Site) -> Self {
        Self {
            comm: site.comm,
            knobs: Vec::new(),
        }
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
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Finish {
    pub size: usize,
    pub winner: usize,
    /// The slowest rank's median seconds with the default, and with the winner.
    pub times: [f64; 2],
}

impl Finish {
    pub fn keep_default(&mut self) {
        (self.winner, self.times[1]) = (DEFAULT, self.times[0]);
    }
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
    /// The algorithms that work but may not win, and why.
    pub barred: Vec<(usize, String)>,
    pub random: fastrand::Rng,
}

/// An algorithm's calls, and the barrier that comes before each.
struct Entrant {
    calls: Box<dyn Calls>,
    lane: Lane,
    barrier: Lane,
}

/// The entrants by their numbers, all on one set of buffers.
type Prepared = Vec<Option<Entrant>>;

impl Track<'_> {
    /// `None` if the budget ran out, or the default itself failed.
    pub fn race(&mut self, size: usize) -> Option<Finish> {
        let case = self.plan.case(&self.plan.sweeps[0], size);
        let fits = |own: &usize| {
            self.faults[*own].is_none()
                && self.barred.iter().all(|(barred, _)| barred != own)
                && self.algorithms[*own].fits(size, case.count)
        };
        let entrants = Vec::from_iter((0..self.algorithms.len()).filter(fits));
        let mut prepared = self.prepare(case, &entrants)?;
        let challengers = (1..prepared.len()).filter(|own| prepared[*own].is_some());
        let mut race = Race::new(challengers.collect());
        self.hold(&mut race, &mut prepared, size)?;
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
                self.hold(&mut rematch, &mut prepared, size)?;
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

    /// How many times as long the winner takes after the second barrier as after the first, if that
    /// counts against the seconds that it `saves`. The outer `None` says that the budget ran out.
    pub fn slowdown(
        &mut self,
        finish: &Finish,
        barriers: [&Lane; 2],
        saves: f64,
    ) -> Option<Option<f64>> {
        let case = self.plan.case(&self.plan.sweeps[0], finish.size);
        let buffers = self.buffers(&case);
        let entrant = |barrier: &Lane| {
            let mut own = self.entrant(finish.winner, case, &buffers);
            own.barrier = barrier.clone();
            // This only fills the buffers as in the race, which has judged the data.
            let _ = own.lane.chosen(self.variables, || own.calls.check(0));
            progress::tick();
            own
        };
        let mut prepared = vec![Some(entrant(barriers[1])), Some(entrant(barriers[0]))];
        let mut inquiry = Inquiry::new(self.races);
        self.hold(&mut inquiry, &mut prepared, finish.size)?;
        Some(self.control.decide(|| inquiry.harm(saves)))
    }

    fn buffers(&self, case: &Case) -> Buffers {
        marks::enter(Phase::Setup, Some(case.bytes() as u64), None);
        Buffers::apart(self.plan.setup.workload.layout(case), Pages::Default)
    }

    fn entrant(&self, algorithm: usize, case: Case, buffers: &Buffers) -> Entrant {
        let lane = self.lanes[algorithm].clone();
        let case = Case {
            comm: lane.comm,
            ..case
        };
        let calls = self.plan.setup.workload.single_calls(&case, buffers);
        Entrant {
            calls: calls.expect("a blocking collective"),
            lane,
            barrier: Lane::as_launched(self.plan.site),
        }
    }

    fn has_time_for(&self, seconds: f64) -> bool {
        self.budget.is_none_or(|budget| budget.left() > seconds)
    }

    /// Checks each entrant's data, which also warms it up, and keeps those that pass.
    fn prepare(&mut self, case: Case, entrants: &[usize]) -> Option<Prepared> {
        let buffers = self.buffers(&case);
        let mut prepared = Prepared::from_iter(self.lanes.iter().map(|_| None));
        for &entrant in entrants {
            let (start, mut own) = (Instant::now(), self.entrant(entrant, case, &buffers));
            // Each has data of its own, so that none can pass on what another has left.
            let fault = (own.lane)
                .chosen(self.variables, || own.calls.check(entrant as u64))
                .err();
            progress::tick();
            let (fault, has_time) = self.control.judge(&fault, |faults| {
                let first = (0..)
                    .zip(faults)
                    .find_map(|(rank, fault)| Some((case.bytes(), rank, fault?)));
                (first, self.has_time_for(start.elapsed().as_secs_f64()))
            });
            prepared[entrant] = fault.is_none().then_some(own);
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
        size: usize,
    ) -> Option<()> {
        let control = self.control;
        // The first round only finds how many calls make a turn.
        let entrants = (0..prepared.len()).filter(|own| prepared[*own].is_some());
        let mut turns = Vec::from_iter(entrants.map(|entrant| Turn::of(entrant, f64::INFINITY)));
        let (mut quickest, mut counts) = (vec![f64::INFINITY; prepared.len()], false);
        while !turns.is_empty() {
            let start = Instant::now();
            for (&Turn { entrant, .. }, time) in
                turns.iter().zip(self.round(prepared, &turns, size))
            {
                quickest[entrant] = quickest[entrant].min(time);
                if counts {
                    contest.record(entrant, time);
                }
            }
            counts = true;
            turns = control.decide(|| {
                let mut order = contest.next();
                self.random.shuffle(&mut order);
                let has_time = order.is_empty() || self.has_time_for(start.elapsed().as_secs_f64());
                let turns = order.into_iter().map(|own| Turn::of(own, quickest[own]));
                has_time.then(|| Vec::from_iter(turns))
            })?;
        }
        Some(())
    }

    /// On rank 0, each turn's mean seconds on the slowest rank of each call.
    fn round(&mut self, prepared: &mut Prepared, turns: &[Turn], size: usize) -> Vec<f64> {
        let all_calls = turns.iter().map(|turn| turn.calls).sum();
        let mut own = Vec::with_capacity(all_calls);
        marks::enter(Phase::Timed, Some(size as u64), Some(all_calls as u64));
        progress::set_in_loop(true);
        for turn in turns {
            let Entrant {
                calls,
                lane,
                barrier,
            } = (prepared[turn.entrant].as_mut()).expect("an entrant has passed its check");
            for call in 0..turn.calls {
                // As in OMB, barriers follow each other. Another algorithm's skew would blur them.
                if call == 0 || self.plan.spec.sizes != Sizes::Absent {
                    let comm = barrier.comm;
                    barrier.chosen(self.variables, || comm.barrier());
                }
                let time = lane.chosen(self.variables, || calls.time());
                own.extend((call >= turn.uncounted()).then_some(time));
                progress::tick();
            }
        }
        progress::set_in_loop(false);
        marks::enter(Phase::Setup, Some(size as u64), None);
        let mut slowest = Vec::new();
        (self.control).average_and_find_slowest(&mut own, |time, _| slowest.push(time));
        let mut slowest = slowest.into_iter();
        let mean = |turn: &Turn| {
            let counted = turn.calls - turn.uncounted();
            slowest.by_ref().take(counted).sum::<f64>() / counted as f64
        };
        Vec::from_iter(turns.iter().filter(|_| self.control.is_root()).map(mean))
    }
}
