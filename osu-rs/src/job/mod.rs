//! A launch from start to end. Whatever fails, no rank is left waiting for another.

mod agreement;
mod control;
mod endings;
mod library;
mod memory;
pub mod progress;
mod recorder;
mod survey;

use std::time::{Duration, Instant, SystemTime};

pub use control::Control;
pub use endings::abort;
use osu_model::launcher::Launch;
use osu_model::phase::Phase;
use osu_model::record::Run;
pub use recorder::Recorder;

use crate::benchmarks::Site;
use crate::cli::{Action, Request};
use crate::engine::{self, Events, marks};
use crate::failure::{Failure, tell, tell_error};
use crate::output;
use crate::plan::Plan;
use crate::sys::{self, Comm, Runtime};

/// Carries out this rank's request together with the other ranks, and gives the exit status.
pub fn run(request: Result<Request, String>) -> u8 {
    let launch = Launch::detect();
    // A rank whose flags did not parse must still start as the others do, to tell them.
    let mut wants_session = std::env::args_os().any(|word| word == "-I" || word == "--session");
    let mut wants_threads = false;
    match (&request, &launch) {
        // With no other rank to agree with, these need no MPI, which may not even start here.
        (Err(error), None) => return conclude(Err(Failure::Usage(error.clone())), true),
        (
            Ok(Request {
                action: Action::Print(text),
                ..
            }),
            None,
        ) => return conclude(output::print(text), true),
        (
            Ok(Request {
                action: Action::Run(benchmark, options),
                ..
            }),
            _,
        ) => {
            (wants_session, wants_threads) = (options.session, benchmark.spec().needs_threads);
            let rank = launch.as_ref().map_or(0, |launch| launch.rank);
            if let Some(launch) = launch.as_ref().filter(|_| !options.quiet) {
                hint_at_start_up(launch);
            }
            if let Some(timeout) = options.timeout {
                progress::watch(timeout, rank);
            }
            if wants_session && sys::has_sessions() {
                progress::watch_session(options.timeout, rank);
            }
        }
        _ => {}
    }

    let start = Instant::now();
    let runtime = Runtime::start(wants_session, wants_threads);
    let start_up_seconds = start.elapsed().as_secs_f64();
    let comm = Comm::world(&runtime);
    endings::abort_on_panic(comm.rank);
    marks::enter(Phase::Setup, None, None);
    let status = refuse_wrong_launcher(launch, comm).unwrap_or_else(|| {
        let control = Control::new(&runtime.world);
        let result = agreement::agree(&control, request).and_then(|action| {
            let site = Site {
                comm,
                hosts: survey::hosts(&control),
                has_threads: runtime.has_threads,
                library: library::describe().name,
                start_up_seconds,
            };
            let result = carry_out(action, &site, &control);
            library::settle_before_finalize(&site.library, &site.hosts);
            result
        });
        conclude(result, control.is_root())
    });
    marks::enter(Phase::Finalize, None, None);
    status
}

fn hint_at_start_up(launch: &Launch) {
    let is_set = |name: &str| std::env::var_os(name).is_some();
    if let Some(hint) = library::start_up_hint(launch, &library::describe().name, is_set) {
        tell(&format!("# warning: {hint}"));
    }
}

fn refuse_wrong_launcher(launch: Option<Launch>, comm: Comm) -> Option<u8> {
    let launch = launch.filter(|_| comm.size == 1)?;
    let mismatch = library::mismatch(&launch, comm.size, &library::describe().name)?;
    // These processes cannot talk. The first speaks, and the launcher would end it at the
    // first exit, so the others linger.
    let speaks = launch.rank == u32::from(launch.size.is_none());
    if !speaks {
        std::thread::sleep(Duration::from_secs(3));
    }
    Some(conclude(Err(Failure::Run(mismatch)), speaks))
}

fn carry_out(action: Action, site: &Site, control: &Control) -> Result<(), Failure> {
    let plan = match action {
        Action::Print(text) => return control.decide(|| output::print(&text)),
        Action::Run(_, options) if options.session && !sys::has_sessions() => {
            return Err(site.lacks("sessions (-I)", "MPI_Session_init").into());
        }
        Action::Run(benchmark, options) => Plan::new(benchmark, *options, site, control)?,
    };
    let run = survey::survey(control, site.comm.rank);
    let policy = memory::provide(control, &plan)?;
    let events = match &plan.options.papi {
        Some(choice) => control.all_succeed(Events::open(&choice.events))?,
        None => Events::default(),
    };
    let mut recorder = Recorder::default();
    let opened = control.decide(|| {
        let run = run.expect("rank 0 has the survey");
        check_nodes(&run, plan.options.expect_nodes)?;
        recorder.open(&plan.options, run)?;
        recorder.warn(&plan.warnings)
    });
    progress::start_up_is_over();
    let result = opened.and_then(|()| engine::run(&plan, policy, events, control, &mut recorder));
    control.decide(|| recorder.close(result))
}

fn check_nodes(run: &Run, expected: Option<u32>) -> Result<(), Failure> {
    let found = run.nodes.len();
    match expected {
        Some(expected) if expected as usize != found => {
            let names: Vec<_> = run
                .nodes
                .iter()
                .take(8)
                .map(|node| node.name.as_str())
                .collect();
            let more = if found > names.len() { ", ..." } else { "" };
            let names = names.join(", ");
            Err(Failure::Run(format!(
                "--expect-nodes {expected}, but the ranks run on {found} node(s): {names}{more}"
            )))
        }
        _ => Ok(()),
    }
}

/// The exit status, and the error message from the one rank that `speaks`.
pub fn conclude(result: Result<(), Failure>, speaks: bool) -> u8 {
    let Err(failure) = result else { return 0 };
    if speaks {
        tell_error(&failure);
    }
    failure.exit_status()
}

fn unix_time() -> f64 {
    SystemTime::now()
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs_f64()
}
