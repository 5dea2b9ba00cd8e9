//! A launch from start to end. Whatever fails, no rank is left waiting for another.

mod budget;
mod congestion;
mod distance;
mod fabric;
mod gpu;
pub mod library;
mod link_map;
mod measuring;
mod rank_sweep;
mod recorder;
mod request;
mod subject;
mod suite;
mod survey;
mod sweep;
mod tune;
mod wires;
mod wording;

use std::time::{Duration, Instant, SystemTime};

use osu_model::launcher::Launch;
use osu_model::phase::Phase;
use osu_model::record::Run;
use recorder::Recorder;
pub use request::{Action, Request};
pub use subject::Subject;

use crate::benchmarks::Site;
use crate::engine::marks;
use crate::failure::{Failure, tell, tell_error};
use crate::options::Flags;
use crate::output;
use crate::ranks::{Control, Hosts, endings, watchdog};
use crate::sys::{self, Comm, Runtime};

/// Where the processes cannot talk, the first reports the error. The launcher would end it at the
/// first exit, so the others wait this long.
const LINGER: Duration = Duration::from_secs(3);

/// Carries out this rank's request together with the other ranks, and gives the exit status.
pub fn run(request: Result<Request, String>) -> u8 {
    let launch = Launch::detect();
    // A rank whose flags did not parse must still start as the others do, to tell them.
    let mut wants_session = std::env::args_os().any(|word| word == "-I" || word == "--session");
    let (mut thread_level, mut gpu) = (None, None);
    let refusal = osu_chooser::handover::refusal();
    match (request.as_ref().map(|request| &request.action), &launch) {
        // With no other rank to agree with, these need no MPI, which may not even start here.
        (Err(error), None) => return conclude(Err(Failure::Usage(error.clone())), true),
        (Ok(Action::Print(text)), None) => return conclude(output::print(text), true),
        _ if refusal.is_some() => return refuse_without_mpi(refusal.unwrap_or_default(), launch),
        (Ok(Action::Run(subject, options)), _) => {
            if subject.spec().takes(Flags::TUNING) {
                tune::before_start_up();
            }
            if launch.as_ref().is_none_or(leads_node) {
                // The survey will ask this rank for it, when MPI's threads make it slow to read.
                osu_host::Topology::own();
            }
            (wants_session, thread_level) = (options.launch.session, subject.spec().thread_level);
            let rank = launch.as_ref().map_or(0, |launch| launch.rank);
            if let Some(launch) = launch.as_ref().filter(|_| !options.output.quiet) {
                hint_at_start_up(launch);
            }
            if let Some(timeout) = options.launch.timeout {
                watchdog::watch(timeout, rank);
            }
            if wants_session && sys::has_sessions() {
                watchdog::watch_session(options.launch.timeout, rank);
            }
            gpu = gpu::open_early(*subject, options, launch.as_ref());
        }
        _ => {}
    }

    let start = Instant::now();
    let runtime = Runtime::start(wants_session, thread_level);
    let start_up_seconds = start.elapsed().as_secs_f64();
    let comm = Comm::world(&runtime);
    endings::abort_on_panic(comm.rank());
    marks::enter(Phase::Setup, None, None);
    let status = refuse_wrong_launcher(launch, comm).unwrap_or_else(|| {
        let control = Control::new(&runtime.world);
        let result = request::agree(&control, request).and_then(|action| {
            let host = mpi::environment::processor_name().unwrap_or_default();
            let mut site = Site {
                comm,
                hosts: Hosts::find(&control, comm.rank(), host, osu_host::kubernetes_node()),
                library: library::loaded(),
                start_up_seconds,
                gpu: None,
                opening: None,
                run: None,
            };
            let result = carry_out(action, &mut site, gpu, &control);
            library::settle_before_finalize(site.library, site.hosts.count);
            result
        });
        conclude(result, control.is_root())
    });
    marks::enter(Phase::Finalize, None, None);
    status
}

fn hint_at_start_up(launch: &Launch) {
    let is_set = |name: &str| std::env::var_os(name).is_some();
    if let Some(hint) = library::start_up_hint(launch, library::loaded(), is_set) {
        tell(&format!("# warning: {hint}"));
    }
}

fn refuse_wrong_launcher(launch: Option<Launch>, comm: Comm) -> Option<u8> {
    let launch = launch.filter(|_| comm.size() == 1)?;
    let mismatch = library::mismatch(&launch, comm.size(), library::loaded())?;
    let speaks = launch.rank == u32::from(launch.size.is_none());
    if !speaks {
        std::thread::sleep(LINGER);
    }
    Some(conclude(Err(Failure::Run(mismatch)), speaks))
}

/// Any rank may be the only one without an MPI, so each speaks in its turn, if the job still runs.
fn refuse_without_mpi(refusal: String, launch: Option<Launch>) -> u8 {
    let Some(launch) = launch else {
        return conclude(Err(Failure::Run(refusal)), true);
    };
    let leads_node = leads_node(&launch);
    let turn = u32::from(launch.rank > 0) + u32::from(!leads_node);
    std::thread::sleep(turn * LINGER);
    let refusal = format!("on {}, {refusal}", osu_host::host_name());
    // Slurm lets the other ranks live on, and all those of a node have one environment.
    let speaks = leads_node || launch.launcher != "slurm";
    let status = conclude(Err(Failure::Run(refusal)), speaks);
    sys::abort_launch();
    status
}

/// A rank counts as its node's first where the launcher does not say.
fn leads_node(launch: &Launch) -> bool {
    launch.local_rank.unwrap_or(0) == 0
}

fn carry_out(
    action: Action,
    site: &mut Site,
    gpu: gpu::Early,
    control: &Control,
) -> Result<(), Failure> {
    let (subject, options) = match action {
        Action::Print(text) => return control.decide(|| output::print(&text)),
        Action::Run(subject, options) => (subject, *options),
    };
    if options.launch.session && !sys::has_sessions() {
        return Err(site.lacks("sessions (-I)", "MPI_Session_init"));
    }
    site.gpu = gpu::admit(gpu, subject, &options, site, control)?;
    // Before any benchmark is set up: a window can open transports that messages do not use.
    site.opening = survey::survey(control, site);
    site.run = site.opening.clone().map(Run::named_by_node);
    subject.run(options, site, control)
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
