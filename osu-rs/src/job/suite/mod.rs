//! `osu suite`: every benchmark that fits the job, in one launch.

mod agenda;
mod bulletin;
mod forecast;
mod grade;
mod omissions;
mod outline;
mod priority;
mod selection;
mod sounding;
mod timekeeper;

use super::budget::Budget;
use forecast::Network;
use omissions::Omissions;
use osu_model::{catalog, words};
use outline::{Extent, Outline};
use timekeeper::Timekeeper;

use super::congestion::Trial;
use super::link_map::Survey;
use super::subject::Measurement;
use super::{Recorder, measuring, sweep};
use crate::benchmarks::{Benchmark, Ranks, Site, Spec};
use crate::engine::{Counts, Events};
use crate::failure::Failure;
use crate::options::{Flags, Options};
use crate::plan::{Plan, SUITE_MAX_TIME, SUITE_PRECISION};
use crate::ranks::{Control, Rounds};

pub const MEASUREMENT: Measurement = Measurement {
    spec: SPEC,
    defaults,
    run,
};

const SPEC: Spec = Spec {
    about: Some("Run every benchmark that fits the job, in one launch"),
    ranks: Ranks::AtLeastTwo,
    flags: Flags::LOOP
        .union(Flags::DATA)
        .difference(Flags::EVENTS.union(Flags::PLOTS))
        .difference(Flags::BUFFERS.union(Flags::COLD_CACHE))
        .union(Flags::WINDOW.union(Flags::FULL).union(Flags::MEM_LIMIT))
        .union(Flags::BUDGET.union(Flags::START))
        .union(Flags::SUITE.union(Flags::LINKS).union(Flags::CONGESTION)),
    ..Spec::latency(catalog::SUITE)
};

/// Of the time that a budget has left, the link map may use this much even if benchmarks need it.
const LINK_MAP_SHARE: f64 = 0.5;
/// And the congestion test this much, or without benchmarks what the link map leaves.
const CONGESTION_SHARE: f64 = 0.3;

fn defaults() -> String {
    format!(
        "Defaults: each benchmark's own sizes, with --precision {SUITE_PRECISION} --max-time {}.",
        SUITE_MAX_TIME.as_secs_f64()
    )
}

fn run(options: &Options, site: &Site, control: &Control) -> Result<(), Failure> {
    let mut members = selection::chosen(&options.suite).map_err(Failure::Usage)?;
    SPEC.fit_ranks(site.comm.size())?;
    let trial = selection::has_congestion(&options.suite)
        .then(|| Trial::new(options, [None; 2], site, control));
    let mut trial = trial.transpose()?;
    if trial.is_some() && options.pace.duration.is_some() {
        return Err(Failure::Usage(
            "congestion cannot be soaked; leave it or --duration out".to_owned(),
        ));
    }
    let has_benchmarks = trial.is_none() || !members.is_empty();
    let mut budget =
        (options.launch.budget).map(|whole| Budget::open(whole, options, site, control));
    let held = budget.as_mut().filter(|_| trial.is_some()).map(|budget| {
        let share = match (has_benchmarks, options.suite.link_map) {
            (true, _) => CONGESTION_SHARE,
            (false, true) => 1.0 - LINK_MAP_SHARE,
            (false, false) => 1.0,
        };
        budget.hold_back(share, options.congestion.time, control)
    });
    if budget.is_some() {
        members.sort_by_key(|benchmark| priority::turn(benchmark.spec().entry));
    }
    let extent = Extent {
        ranks: site.comm.size(),
        hosts: site.hosts.count,
    };
    let mut suite = Suite {
        options,
        site,
        control,
        extent,
        budget,
        members,
        timekeeper: Timekeeper::new(options, control, extent, budget),
        omissions: Omissions::default(),
    };
    let survey = options
        .suite
        .link_map
        .then(|| Survey::new(options, [None; 2], site, control));
    let mut survey = survey.transpose()?;
    let result = measuring::in_rounds(options, site, control, |recorder, rounds| {
        let can_measure = suite.look_ahead(rounds) || !has_benchmarks;
        let mut result = Ok(());
        if let Some(mut survey) = survey.take_if(|_| budget.is_some() && can_measure) {
            result = survey.run(recorder, suite.timekeeper.allowance(LINK_MAP_SHARE));
        }
        if has_benchmarks {
            result = go_on(result, || suite.round(recorder, rounds));
        }
        if let Some(mut survey) = survey.take().filter(|_| !rounds.is_over()) {
            result = go_on(result, || survey.run(recorder, None));
        }
        match trial.take().filter(|_| !rounds.is_over()) {
            Some(trial) => go_on(result, || trial.run(recorder, held)),
            None => result,
        }
    });
    let has_run = (!suite.members.is_empty() || !has_benchmarks)
        && matches!(result, Ok(()) | Err(Failure::Validation(_)));
    if let Some(budget) = budget.filter(|_| has_run && control.is_root() && !options.output.quiet) {
        budget.account(SPEC.entry.name);
    }
    result
}

/// A wrong byte fails the job only at the end, so that one round finds all that is broken. The
/// first is the one that is reported, unless something worse follows.
fn go_on(
    so_far: Result<(), Failure>,
    next: impl FnOnce() -> Result<(), Failure>,
) -> Result<(), Failure> {
    match so_far {
        Ok(()) => next(),
        Err(Failure::Validation(_)) => match next() {
            Ok(()) | Err(Failure::Validation(_)) => so_far,
            worse => worse,
        },
        Err(_) => so_far,
    }
}

struct Suite<'a> {
    options: &'a Options,
    site: &'a Site,
    control: &'a Control,
    extent: Extent,
    budget: Option<Budget>,
    /// After the first round, those that ran in it.
    members: Vec<&'static dyn Benchmark>,
    timekeeper: Timekeeper<'a>,
    omissions: Omissions,
}

impl Suite<'_> {
    /// Tells the timekeeper what the round holds. Gives whether there is anything to measure, and
    /// any time for it.
    fn look_ahead(&mut self, rounds: &Rounds) -> bool {
        let (site, control) = (self.site, self.control);
        let outline = |benchmark: &&dyn Benchmark| {
            let spec = benchmark.spec();
            let options = self.options.for_member(spec.flags);
            let is_likely = selection::is_likely(*benchmark, &options, site, control);
            let outline = is_likely.then(|| Outline::foreseen(&spec, &options, self.extent));
            outline.filter(|outline| !outline.rows.is_empty())
        };
        let outlines = Vec::from_iter(self.members.iter().filter_map(outline));
        let has_time = |budget: Budget| control.decide(|| budget.left() > 0.0);
        let can_measure = !outlines.is_empty() && self.budget.is_none_or(has_time);
        let network = match self.budget {
            Some(_) if can_measure => sounding::sound(site, control),
            _ => Network::FAST,
        };
        (self.timekeeper).begin_round(rounds.current(), network, outlines);
        can_measure
    }

    fn round(&mut self, recorder: &mut Recorder, rounds: &Rounds) -> Result<(), Failure> {
        let mut result = Ok(());
        let members = std::mem::take(&mut self.members);
        for benchmark in members.into_iter().take_while(|_| !rounds.is_over()) {
            result = go_on(result, || self.member(benchmark, recorder, rounds));
        }
        match rounds.is_first() {
            true => go_on(result, || self.control.decide(|| self.sum_up(recorder))),
            false => result,
        }
    }

    fn member(
        &mut self,
        benchmark: &'static dyn Benchmark,
        recorder: &mut Recorder,
        rounds: &Rounds,
    ) -> Result<(), Failure> {
        let (site, control, spec) = (self.site, self.control, benchmark.spec());
        let name = spec.entry.name;
        if !self.timekeeper.turn_to(name) {
            return control.decide(|| self.omissions.for_time(name, recorder));
        }
        // Planned only now: a plan may make communicators, which slow Open MPI down for good.
        let options = self.options.for_member(spec.flags);
        let planned = selection::admit(spec, &self.options.suite, site.comm.size())
            .and_then(|()| Plan::new(benchmark, options, site, control));
        let plan = match planned {
            Ok(plan) => plan,
            Err(reason) if rounds.is_first() => {
                return control.decide(|| self.omissions.add(name, reason, recorder));
            }
            Err(failure) => return Err(failure),
        };
        self.timekeeper.follow(&plan);
        let (mut counts, guide) = (Counts::new(Events::default()), &mut self.timekeeper);
        let result = match sweep::run(&plan, &mut counts, control, rounds, guide, recorder) {
            Err(wrong @ Failure::Validation(_)) => Err(wrong.with_context(name)),
            other => Ok(other?),
        };
        let Some(left_out) = self.timekeeper.finish() else {
            return control.decide(|| self.omissions.for_time(name, recorder));
        };
        self.members.push(benchmark);
        if !left_out.is_empty() {
            control.decide(|| self.omissions.sizes(&plan, &left_out, recorder))?;
        }
        result
    }

    fn sum_up(&self, recorder: &Recorder) -> Result<(), Failure> {
        if self.members.is_empty() {
            if let Some(budget) = self.budget.filter(|_| self.omissions.lacked_time) {
                return Err(budget.is_too_small());
            }
            if let Some((reason, name)) = self.omissions.commonest() {
                return Err(reason.with_context(&format!("the suite has nothing to run; {name}")));
            }
        }
        let output = recorder.output();
        self.omissions.tell(&output);
        if self.timekeeper.hurried_rows > 0 {
            output.remark(&format!(
                "--budget ended {} before the precision or the time limit was reached",
                words::count(self.timekeeper.hurried_rows, "row")
            ));
        }
        let asked = self.options.pace.precision.unwrap_or(SUITE_PRECISION);
        let precise = recorder
            .precisions
            .iter()
            .flatten()
            .filter(|reached| **reached <= asked);
        output.remark(&format!(
            "benchmarks run: {}; rows whose median is known to {asked}%: {} of {}",
            self.members.len(),
            precise.count(),
            recorder.precisions.len()
        ));
        Ok(())
    }
}
