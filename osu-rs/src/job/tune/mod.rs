//! `osu tune`: races the library's algorithms for each collective, and writes rules for the winners.

mod barrier;
mod findings;
mod library;
mod mpich;
mod open_mpi;
mod race;
mod ranges;
mod track;

use std::time::{Duration, Instant};

use findings::Findings;
use library::{Algorithm, Field};
use osu_model::library::Vendor;
use osu_model::rules::COLLECTIVES;
use osu_model::{catalog, words};
use race::DEFAULT;
use track::{Finish, Lane, Track};

use super::budget::Budget;
use super::subject::Measurement;
use super::{Recorder, measuring};
use crate::benchmarks::{self, Fault, Site, Sizes, Spec};
use crate::failure::Failure;
use crate::options::{Flags, Options};
use crate::plan::Plan;
use crate::ranks::{Control, progress};
use crate::sys::{self, Variables};

pub const MEASUREMENT: Measurement = Measurement {
    spec: SPEC,
    defaults: || format!("Defaults: -m 1:{}M.", SPEC.class.max_size >> 20),
    run,
};

const SPEC: Spec = Spec {
    about: Some(
        "Find the library's fastest algorithm for each collective and size, and write its rules file",
    ),
    flags: Flags::SIZES
        .union(Flags::MEM_LIMIT)
        .union(Flags::BUDGET)
        .union(Flags::TUNING),
    idle_flags: Flags::SAMPLING.union(Flags::VALIDATION),
    ..Spec::collective(catalog::TUNE)
};

/// Open MPI lets an algorithm be chosen only if it was told so as it started.
pub fn before_start_up() {
    if super::library::loaded().vendor == Vendor::OpenMpi {
        sys::set_start_up_variable(open_mpi::SWITCH.0, open_mpi::SWITCH.1);
    }
}

fn chosen(names: &[String]) -> Result<Vec<&'static str>, Failure> {
    let mut chosen = Vec::new();
    for name in names {
        let short = catalog::short_name(&name.to_ascii_lowercase());
        let Some(known) = COLLECTIVES.into_iter().find(|known| *known == short) else {
            let all = COLLECTIVES.join(", ");
            return Err(Failure::Usage(format!(
                "'{name}' cannot be tuned; choose among {all}"
            )));
        };
        chosen.extend((!chosen.contains(&known)).then_some(known));
    }
    Ok(if chosen.is_empty() {
        COLLECTIVES.into()
    } else {
        chosen
    })
}

fn is_barrier(plan: &Plan) -> bool {
    plan.spec.sizes == Sizes::Absent
}

fn run(options: &Options, site: &Site, control: &Control) -> Result<(), Failure> {
    let chosen = chosen(&options.tuning.collectives)?;
    SPEC.fit_ranks(site.comm.size())?;
    let budget = (options.launch.budget).map(|whole| Budget::open(whole, options, site, control));
    let plan = |name: &&str| {
        let benchmark = benchmarks::all().find(|own| own.spec().entry.name == *name);
        Plan::new(
            benchmark.expect("it is in the catalog"),
            options.for_member(Flags::empty()),
            site,
            control,
        )
    };
    let mut plans = chosen.iter().map(plan).collect::<Result<Vec<_>, _>>()?;
    // The barrier comes last, since its winner is tried with those of all others.
    plans.sort_by_key(is_barrier);
    progress::allow_slack(measuring::READING_SETTINGS);
    let variables = Variables::open().ok_or(format!("{} has no MPI_T", site.library));
    let mut variables = Some(control.all_succeed(variables)?);
    measuring::in_rounds(options, site, control, |recorder, _| {
        // It is closed with this round, before the record reads the library's settings.
        let variables = variables.take().expect("there is one round");
        let mut tuner = Tuner {
            control,
            variables: &variables,
            budget,
            races: 0,
            done: 0,
            findings: Findings::new(options),
        };
        tuner.tune(options, site, &plans, recorder)
    })?;
    if let Some(budget) = budget.filter(|_| control.is_root() && !options.output.quiet) {
        budget.account(SPEC.entry.name);
    }
    Ok(())
}

/// All ranks call its methods together.
struct Tuner<'a> {
    control: &'a Control,
    variables: &'a Variables,
    budget: Option<Budget>,
    /// The sizes of all collectives, and those that are behind.
    races: usize,
    done: usize,
    findings: Findings<'a>,
}

impl Tuner<'_> {
    fn tune(
        &mut self,
        options: &Options,
        site: &Site,
        plans: &[Plan],
        recorder: &mut Recorder,
    ) -> Result<(), Failure> {
        let (control, mut library, mut fields) = (self.control, None, Vec::new());
        let lists: Vec<Vec<Algorithm>> = control.decide(|| {
            findings::check_destination(options)?;
            let library =
                library.insert(library::open(site, self.variables).map_err(Failure::Run)?);
            fields = fields_of(&**library, plans, recorder)?;
            recorder.warn(&options.idle_warnings(SPEC.entry.name))?;
            Ok::<_, Failure>(Vec::from_iter(
                fields.iter().map(|field| field.algorithms.clone()),
            ))
        })?;
        let mut fields = fields.into_iter();
        let tuned = Vec::from_iter(plans.iter().zip(&lists).map(|own| (own, fields.next())));
        let tuned = Vec::from_iter(tuned.into_iter().filter(|((_, list), _)| !list.is_empty()));
        self.races = tuned
            .iter()
            .map(|((plan, _), _)| plan.sweeps[0].sizes.len())
            .sum();
        let mut earlier = Vec::new();
        for ((plan, algorithms), field) in tuned {
            let lane = |algorithm| Lane::new(algorithm, self.variables, site, control);
            let mut track = Track {
                plan,
                control,
                variables: self.variables,
                budget: self.budget,
                races: self.races,
                algorithms,
                lanes: algorithms.iter().map(lane).collect::<Result<_, _>>()?,
                faults: vec![None; algorithms.len()],
                barred: Vec::new(),
                random: fastrand::Rng::new(),
            };
            let mut finishes = self.collective(&mut track, recorder)?;
            if let Some(finish) = finishes.first_mut().filter(|_| is_barrier(plan)) {
                barrier::spare_others(&mut track, finish, &mut earlier, recorder);
            }
            control.decide(|| {
                let (name, sizes) = (plan.spec.entry.name, &plan.sweeps[0].sizes);
                let what = match sizes.get(finishes.len()) {
                    Some(_) if finishes.is_empty() => Some(name.to_owned()),
                    first => {
                        first.map(|size| format!("{name} from {} on", words::size(*size as u64)))
                    }
                };
                recorder.warn(&plan.setup.warnings)?;
                self.findings
                    .add(recorder, &track, field.expect("rank 0 has it"), &finishes)?;
                what.map_or(Ok(()), |what| {
                    findings::leave_out(recorder, &what, "--budget left no time".into())
                })
            })?;
            earlier.push((track, finishes));
        }
        control.decide(|| match self.budget.filter(|_| self.findings.is_empty()) {
            Some(budget) => Err(budget.is_too_small()),
            None => {
                self.findings
                    .conclude(recorder, site, library.as_deref().expect("rank 0 has it"))
            }
        })
    }

    /// Races the sizes from the smallest, for as long as this collective's share of the budget lasts.
    /// An algorithm that failed at any size wins at none.
    fn collective(
        &mut self,
        track: &mut Track,
        recorder: &mut Recorder,
    ) -> Result<Vec<Finish>, Failure> {
        let (plan, began) = (track.plan, Instant::now());
        let sizes = &plan.sweeps[0].sizes;
        let share = sizes.len() as f64 / (self.races - self.done) as f64;
        let allowed = self.budget.map(|budget| budget.left() * share);
        let (mut finishes, mut last) = (Vec::<Finish>::new(), Duration::ZERO);
        for &size in sizes {
            let has_time = self.control.decide(|| {
                // A size that takes longer than this guess still stops when the whole budget does.
                let needed = (began.elapsed() + 2 * last).as_secs_f64();
                let has_time = allowed.is_none_or(|allowed| needed < allowed);
                if has_time {
                    self.findings
                        .progress(recorder, track, size, self.done + finishes.len());
                }
                has_time
            });
            let start = Instant::now();
            let Some(finish) = has_time.then(|| track.race(size)).flatten() else {
                break;
            };
            finishes.push(finish);
            last = start.elapsed();
            recorder.wires.read(self.control, Vec::new());
        }
        self.done += sizes.len();
        let has_failed = |own: &&mut Finish| track.faults[own.winner].is_some();
        finishes
            .iter_mut()
            .filter(has_failed)
            .for_each(Finish::keep_default);
        let name = plan.spec.entry.name;
        match &track.faults[DEFAULT] {
            None => Ok(finishes),
            Some((size, rank, Fault::WrongData(wrong))) => Err(Failure::Validation(format!(
                "validation failed on rank {rank} at size {size}, with the library's own choice for {name}: {wrong}"
            ))),
            Some((size, rank, Fault::Refused)) => Err(Failure::Run(format!(
                "rank {rank}: the library's own choice for {name} failed at size {size}"
            ))),
        }
    }
}

/// Each plan's algorithms. A collective whose rules would be passed by has none.
fn fields_of(
    library: &dyn library::Library,
    plans: &[Plan],
    recorder: &mut Recorder,
) -> Result<Vec<Field>, Failure> {
    let names = plans.iter().map(|plan| plan.spec.entry.name);
    let fields = Vec::from_iter(names.map(|name| (name, library.field(name))));
    if let [(_, Err(reason)), ..] = &fields[..]
        && fields.iter().all(|(_, field)| field.is_err())
    {
        return Err(Failure::Run(format!("nothing can be tuned: {reason}")));
    }
    let or_none = |(name, field): (&str, Result<Field, String>)| {
        field.or_else(|reason| {
            findings::leave_out(recorder, name, reason).map(|()| Field::default())
        })
    };
    fields.into_iter().map(or_none).collect()
}
