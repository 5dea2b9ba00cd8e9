//! `osu suite`: every benchmark that fits the job, in one launch.

mod selection;

use osu_model::catalog;
use osu_model::record::{Line, Skipped};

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
        .union(Flags::SUITE.union(Flags::LINKS)),
    ..Spec::latency(catalog::SUITE)
};

fn defaults() -> String {
    format!(
        "Defaults: each benchmark's own sizes, with --precision {SUITE_PRECISION} --max-time {}.",
        SUITE_MAX_TIME.as_secs_f64()
    )
}

fn run(options: &Options, site: &Site, control: &Control) -> Result<(), Failure> {
    let members = selection::chosen(&options.suite).map_err(Failure::Usage)?;
    SPEC.fit_ranks(site.comm.size())?;
    let mut suite = Suite {
        options,
        site,
        control,
        members,
        skipped: Vec::new(),
    };
    let survey = options
        .suite
        .link_map
        .then(|| Survey::new(options, [None; 2], site, control));
    let mut survey = survey.transpose()?;
    measuring::in_rounds(options, site, control, |recorder, rounds| {
        let result = suite.round(recorder, rounds);
        // Last, because its waiting slows Open MPI's small messages down for good.
        match survey.take().filter(|_| !rounds.is_over()) {
            Some(mut survey) if matches!(result, Ok(()) | Err(Failure::Validation(_))) => {
                survey.run(recorder, None).and(result)
            }
            _ => result,
        }
    })
}

struct Suite<'a> {
    options: &'a Options,
    site: &'a Site,
    control: &'a Control,
    /// After the first round, those that ran in it.
    members: Vec<&'static dyn Benchmark>,
    /// Each reason, and the benchmarks that it keeps out.
    skipped: Vec<(Failure, Vec<&'static str>)>,
}

impl Suite<'_> {
    /// A wrong byte fails the job only at the end, so that one round finds all that is broken.
    fn round(&mut self, recorder: &mut Recorder, rounds: &Rounds) -> Result<(), Failure> {
        let (site, control) = (self.site, self.control);
        let mut invalid = Ok(());
        let members = std::mem::take(&mut self.members);
        for benchmark in members.into_iter().take_while(|_| !rounds.is_over()) {
            // Planned only now: a plan may make communicators, which slow Open MPI down for good.
            let spec = benchmark.spec();
            let planned =
                selection::admit(spec, &self.options.suite, site.comm.size()).and_then(|()| {
                    Plan::new(
                        benchmark,
                        self.options.for_member(spec.flags),
                        site,
                        control,
                    )
                });
            let plan = match planned {
                Ok(planned) => planned,
                Err(reason) if rounds.is_first() => {
                    self.skip(spec.entry.name, reason, recorder)?;
                    continue;
                }
                Err(failure) => return Err(failure),
            };
            self.members.push(benchmark);
            let mut counts = Counts::new(Events::default());
            match sweep::run(&plan, &mut counts, control, rounds, recorder) {
                Err(wrong @ Failure::Validation(_)) => {
                    invalid = invalid.and(Err(wrong.with_context(spec.entry.name)));
                }
                other => other?,
            }
        }
        if rounds.is_first() {
            control.decide(|| self.sum_up(recorder))?;
        }
        invalid
    }

    fn skip(
        &mut self,
        name: &'static str,
        reason: Failure,
        recorder: &Recorder,
    ) -> Result<(), Failure> {
        let line = Line::Skipped(Skipped {
            benchmark: name.into(),
            reason: reason.to_string(),
        });
        match self.skipped.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, names)) => names.push(name),
            None => self.skipped.push((reason, vec![name])),
        }
        self.control.decide(|| recorder.output().write(&line))
    }

    fn sum_up(&self, recorder: &Recorder) -> Result<(), Failure> {
        let commonest = self.skipped.iter().max_by_key(|(_, names)| names.len());
        if let Some((reason, names)) = commonest.filter(|_| self.members.is_empty()) {
            return Err(reason.with_context(&format!("the suite has nothing to run; {}", names[0])));
        }
        let output = recorder.output();
        for (reason, names) in &self.skipped {
            output.remark(&format!("skipped {}: {reason}", names.join(", ")));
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
