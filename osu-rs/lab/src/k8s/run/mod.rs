//! `osu-lab k8s run`: submit a job, follow it, bring back its results and remove it.

/// Like `eprintln!`, which would panic before the clean-up if the terminal has gone.
macro_rules! say {
    ($($text:tt)*) => {{
        let _ = std::io::Write::write_fmt(&mut std::io::stderr(), format_args!("{}\n", format_args!($($text)*)));
    }};
}

mod diagnosis;
mod feed;
mod groups;
mod kubectl;
mod pool;
mod record;
mod submission;
mod watch;

use std::ffi::OsStr;
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use kubectl::{Cluster, Kubectl};
use record::{Format, Recorder};
use serde_json::{Value, json};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use submission::Submission;
use watch::Watch;

use super::options::JobOptions;
use super::{chart, items_at};
use crate::error::{self, Usage};
use crate::{check, explain};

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
    /// Put a worker on every node that --node-selector matches and that takes pods
    #[arg(long, conflicts_with = "ranks")]
    all_nodes: bool,
    /// End with `osu-lab explain` and `osu-lab check` of the record, and exit as the check does
    #[arg(long, conflicts_with_all = ["no_record", "format"])]
    check: bool,
    /// A TOML file of limits for --check
    #[arg(long = "check-limits", value_name = "FILE", requires = "check")]
    check_limits: Option<PathBuf>,
}

/// What to expect of a job.
struct Plan {
    workers: Vec<String>,
    wait: Duration,
    deadline: Duration,
    keeps_record: bool,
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
    // What is wrong with the settings is found before the cluster is asked for anything.
    if args.all_nodes {
        values["ranks"] = json!(2 * values["ranksPerWorker"].as_u64().unwrap_or(1));
    }
    chart::mpijob(&name, &values)?;
    args.check_limits
        .as_deref()
        .map(check::try_limits)
        .transpose()?;

    let kubectl = Kubectl::connect(&args.cluster, args.job.namespace.as_deref())?;
    let unready = match args.all_nodes {
        true => pool::fill(&mut values, &kubectl)?,
        false => None,
    };
    if let Some(label) = &args.group_label {
        groups::add(&mut values, label, &kubectl)?;
    }
    // The benchmark writes only the last file that it is given.
    let is_output = |word: &Value| word.as_str().is_some_and(|word| word.starts_with("--o"));
    let keeps_record = !items_at(&values, "/args").iter().any(is_output);
    values["keepRecord"] = json!(keeps_record);
    let mpijob = chart::mpijob(&name, &values)?;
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
        keeps_record,
        profile: (values["profile"] == true).then(|| args.out.join(format!("{name}.profile"))),
    };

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
    let mut recorder = Recorder::new(record.clone(), args.format)?;

    let outcome = job
        .create()
        .and_then(|()| follow(&job, &plan, &mut recorder, &signal));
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
        (Ok(()), Ok(()), _) => {
            let verdict = match record.filter(|_| args.check) {
                Some(record) => judge(&record, args.check_limits.as_deref())?,
                None => ExitCode::SUCCESS,
            };
            match unready {
                Some(nodes) => Err(anyhow!(
                    "these nodes are not ready, and were not measured: {nodes}"
                )),
                None => Ok(verdict),
            }
        }
    }
}

/// Runs `explain` and then `check`, as a user would type them.
fn judge(record: &Path, limits: Option<&Path>) -> Result<ExitCode> {
    fn parsed<T: clap::Args>(words: &[&OsStr]) -> Result<T> {
        let command = T::augment_args(clap::Command::new("").no_binary_name(true));
        Ok(T::from_arg_matches(&command.try_get_matches_from(words)?)?)
    }
    let record = ["--".as_ref(), record.as_os_str()];
    // The verdict must not be lost when a reader such as `head` closes the pipe.
    let _ = writeln!(io::stdout());
    explain::run(&parsed(&record)?).unwrap_or_else(error::report);
    let _ = writeln!(io::stdout());
    let limits = limits.map(|file| ["--limits".as_ref(), file.as_os_str()]);
    check::run(&parsed(&Vec::from_iter(
        limits.into_iter().flatten().chain(record),
    ))?)
}

fn follow(
    job: &Submission,
    plan: &Plan,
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
    let outcome = started.and_then(|launcher| {
        // A role or an admission policy may forbid exec. The log is then the only way.
        let can_read = |worker: &&String| {
            let call = ["exec", worker, "--container=worker", "--", "true"];
            plan.keeps_record && (0..3).any(|_| job.kubectl.call(&call).is_ok())
        };
        let keeper = plan.workers.first().filter(can_read).map(String::as_str);
        recorder.has_file = keeper.is_some();
        watch.until_ended(&launcher, keeper, recorder, plan.deadline)
    });
    if signal.load(Ordering::Relaxed) != 0 {
        say!("interrupted");
        return outcome.and_then(|()| recorder.tally.check());
    }
    let outcome = outcome.map_err(|error| {
        let mut explanation = watch.explanation(&plan.workers);
        // A Job deletes its pod at the deadline, and says why only once the pod has gone.
        if watch.admitted.elapsed() + DEADLINE_MARGIN >= plan.deadline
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
