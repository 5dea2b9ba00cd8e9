//! `osu-lab k8s run`: submit a job, follow it, bring back its results and remove it.

/// Like `eprintln!`, which would panic before the clean-up if the terminal has gone.
macro_rules! say {
    ($($text:tt)*) => {{
        use std::io::Write;
        let _ = writeln!(std::io::stderr(), $($text)*);
    }};
}

mod diagnosis;
mod groups;
mod kubectl;
mod record;
mod submission;
mod watch;

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use kubectl::{Cluster, Kubectl};
use record::{Format, Recorder};
use serde_json::json;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use submission::Submission;
use watch::Watch;

use super::chart;
use super::options::JobOptions;
use crate::error::Usage;

/// Lets the cluster act on a deadline first, as its Events then tell the cause.
const DEADLINE_MARGIN: Duration = Duration::from_secs(30);

// A study adds flags to those of its file.
#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    #[command(flatten)]
    job: JobOptions,
    #[command(flatten)]
    cluster: Cluster,
    /// The folder for the record, JOB.jsonl, and the profile, JOB.profile
    #[arg(short, long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
    /// What standard output carries
    #[arg(long, value_enum, default_value = "summary")]
    format: Format,
    /// Save no record, as when standard output carries it
    #[arg(long)]
    no_record: bool,
    /// Leave the job on the cluster, to look into it
    #[arg(long)]
    keep: bool,
    /// Tell the link map that the nodes with one value of this label share a switch
    #[arg(long, value_name = "LABEL")]
    group_label: Option<String>,
}

/// What to expect of a job.
struct Plan {
    workers: Vec<String>,
    wait: Duration,
    deadline: Duration,
    profile: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let mut values = args.job.values()?;
    if values["createScc"] == true {
        let advice = "`run` makes no SCC: apply what `osu-lab k8s render --create-scc` prints";
        return Err(Usage(advice.to_owned()).into());
    }
    values["format"] = json!("jsonl");
    let name = format!(
        "{}-{:08x}",
        args.job.name(&values),
        RandomState::new().hash_one(()) as u32
    );
    let mut mpijob = chart::mpijob(&name, &values)?;
    let workers = mpijob["spec"]["mpiReplicaSpecs"]["Worker"]["replicas"]
        .as_u64()
        .unwrap_or(0);
    let seconds = |key: &str| Duration::from_secs(values[key].as_u64().unwrap_or(0));
    let plan = Plan {
        workers: (0..workers)
            .map(|index| format!("{name}-worker-{index}"))
            .collect(),
        wait: seconds("waitSeconds"),
        deadline: seconds("waitSeconds") + seconds("deadlineSeconds") + DEADLINE_MARGIN,
        profile: (values["profile"] == true).then(|| args.out.join(format!("{name}.profile"))),
    };

    let kubectl = Kubectl::connect(&args.cluster, args.job.namespace.as_deref())?;
    if let Some(label) = &args.group_label {
        groups::add(&mut values, label, &kubectl)?;
        mpijob = chart::mpijob(&name, &values)?;
    }
    let mut job = Submission::new(&kubectl, &name, mpijob, args.job.no_operator)?;
    let signal = Arc::new(AtomicUsize::new(0));
    for number in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register_usize(number, Arc::clone(&signal), number as usize)?;
    }
    if !args.no_record || plan.profile.is_some() {
        fs::create_dir_all(&args.out)
            .with_context(|| format!("cannot make {}", args.out.display()))?;
    }
    let record = (!args.no_record).then(|| args.out.join(format!("{name}.jsonl")));
    let mut recorder = Recorder::new(record, args.format)?;

    let submitted = Instant::now();
    let outcome = job
        .create()
        .and_then(|()| follow(&job, &plan, submitted, &mut recorder, &signal));
    let removal = if args.keep {
        say!("remove the job with: {}", job.removal_command());
        Ok(())
    } else {
        job.remove()
    };
    drop(recorder);
    match (outcome, removal, signal.load(Ordering::Relaxed)) {
        (Err(error), Err(left), _) => Err(anyhow!("{error:#}\n{left:#}")),
        (Err(error), Ok(()), 0) | (Ok(()), Err(error), _) => Err(error),
        (Err(_), Ok(()), signal) => Ok(ExitCode::from(128 + signal as u8)),
        (Ok(()), Ok(()), _) => Ok(ExitCode::SUCCESS),
    }
}

fn follow(
    job: &Submission,
    plan: &Plan,
    submitted: Instant,
    recorder: &mut Recorder,
    signal: &AtomicUsize,
) -> Result<()> {
    let place = job
        .kubectl
        .context
        .iter()
        .zip(&job.kubectl.namespace)
        .next();
    let place = place.map(|(context, namespace)| format!(" in {context}, namespace {namespace}"));
    say!("submitted {}{}", job.name, place.unwrap_or_default());

    let mut watch = Watch::new(job, signal);
    let started = watch.until_started(plan.workers.len(), plan.wait);
    let has_run = started.is_ok();
    let outcome =
        started.and_then(|launcher| watch.until_ended(&launcher, recorder, plan.deadline));
    if signal.load(Ordering::Relaxed) != 0 {
        say!("interrupted");
        return outcome.and_then(|()| recorder.tally.check());
    }
    let outcome = outcome.map_err(|error| {
        let mut explanation = watch.explanation(&plan.workers);
        // A Job deletes its pod at the deadline, and says why only once the pod has gone.
        if submitted.elapsed() + DEADLINE_MARGIN >= plan.deadline
            && !explanation.contains("--deadline")
        {
            explanation += &format!(
                "\n  {}",
                diagnosis::with_remedy("the job has reached its deadline")
            );
        }
        anyhow!("{error:#}{explanation}")
    });
    // The profile of a failed run may be what explains it.
    let profiles = match &plan.profile {
        Some(folder) if has_run => fetch_profiles(job, &plan.workers, folder),
        _ => Ok(()),
    };
    outcome.and_then(|()| recorder.tally.check()).and(profiles)
}

fn fetch_profiles(job: &Submission, workers: &[String], folder: &Path) -> Result<()> {
    let fetch = |worker: &String| {
        let fetched = job.fetch_profile(worker, folder);
        fetched.with_context(|| format!("cannot fetch the profile from {worker}"))
    };
    let outcomes: Vec<_> = workers.iter().map(fetch).collect();
    if outcomes.iter().any(Result::is_ok) {
        say!("saved the profile in {}", folder.display());
    }
    outcomes.into_iter().collect()
}
