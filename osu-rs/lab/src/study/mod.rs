//! `osu-lab study`: environments × benchmarks × options × rank counts × repetitions.

mod command;
pub mod confirm;
mod file;
mod group;
mod kubernetes;
mod launch;
mod peers;
mod plan;
mod progress;
mod store;

use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};

use self::file::StudyFile;
use self::launch::{Attempt, Outcome, POLL_INTERVAL};
use self::plan::{Launch, Plan};
use self::progress::Progress;
use self::store::Store;
use crate::compare::Options;
use crate::error::Usage;
use crate::study_folder::INTERRUPTED;
use crate::{report, words};

/// A case whose launches fail this often in a row is given up, to save the time of the others.
const FAILURES_IN_A_ROW: u32 = 2;

#[derive(clap::Args)]
pub struct Args {
    /// The study, a TOML file
    file: PathBuf,
    /// The folder for logs and the report; a study resumes in it [default: the file's name + `-results`]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Use this launcher for every environment, in place of the file's
    #[arg(long, value_name = "COMMAND")]
    launcher: Option<String>,
    /// More flags of `osu-lab k8s run` for every Kubernetes environment, such as "--image NAME"
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    kubernetes: Option<String>,
    /// Launch each combination this often, in place of the file's number
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    repetitions: Option<u32>,
    /// Print the commands that remain, in order, and run nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let bad_file = |error: anyhow::Error| {
        Usage(
            format!("{}: {error:#}", args.file.display())
                .trim_end()
                .to_owned(),
        )
    };
    let mut file = StudyFile::read(
        &args.file,
        args.launcher.as_deref(),
        args.kubernetes.as_deref(),
    )
    .map_err(bad_file)?;
    file.repetitions = args.repetitions.unwrap_or(file.repetitions);
    let folder = path::absolute(&args.file)?
        .parent()
        .unwrap_or(Path::new("/"))
        .to_owned();
    let plan = Plan::new(&file, folder).map_err(bad_file)?;
    let named = args.out.clone().unwrap_or_else(|| {
        format!(
            "{}-results",
            args.file.file_stem().unwrap_or_default().display()
        )
        .into()
    });
    match args.dry_run {
        true => dry_run(&plan, &path::absolute(&named)?).map(|()| ExitCode::SUCCESS),
        false => conduct(&file, &plan, &named, Options::default()),
    }
}

/// Runs the launches that the folder `named` lacks, and writes the report with these `options`.
fn conduct(file: &StudyFile, plan: &Plan<'_>, named: &Path, options: Options) -> Result<ExitCode> {
    let out = path::absolute(named)?;
    let missing = plan.missing_programs();
    ensure!(
        missing.is_empty() || pending(plan, &out).is_empty(),
        "{}",
        words::some_of(missing, 3)
    );
    let store = Store::open(out, file, plan).with_context(|| named.display().to_string())?;

    let signal = Arc::new(AtomicUsize::new(0));
    for number in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(number, Arc::clone(&signal), number as usize)?;
    }
    Runner {
        file,
        plan,
        store: &store,
        signal: &signal,
    }
    .run()
    .with_context(|| named.display().to_string())?;
    let (total, unfinished) = (plan.launches.len(), pending(plan, &store.folder).len());
    if let number @ 1.. = signal.load(Ordering::Relaxed) {
        eprintln!(
            "stopped after {} of {total} launches; run the same command to go on",
            total - unfinished
        );
        return Ok(ExitCode::from(128 + number as u8));
    }
    if unfinished < total {
        report::of_study(named, options)?;
    }
    if unfinished > 0 {
        bail!(
            "{unfinished} of {total} launches did not finish; their logs are in {}/failed, and the same command tries them again",
            named.display()
        );
    }
    Ok(ExitCode::SUCCESS)
}

fn pending<'a>(plan: &'a Plan<'_>, out: &Path) -> Vec<&'a Launch> {
    let is_pending = |launch: &&Launch| {
        !store::launch_folder(out, &plan.cases[launch.case], launch.repetition).exists()
    };
    plan.launches.iter().filter(is_pending).collect()
}

fn dry_run(plan: &Plan<'_>, out: &Path) -> Result<()> {
    let pending = pending(plan, out);
    let mut stdout = io::stdout().lock();
    for launch in &pending {
        let case = &plan.cases[launch.case];
        let running = store::running_folder(out, case, launch.repetition);
        let command =
            case.command_line(&running.to_string_lossy(), &launch.repetition.to_string())?;
        writeln!(stdout, "{command}  # {} {}", case.name(), launch.repetition)?;
    }
    plan.missing_programs()
        .iter()
        .for_each(|missing| words::warn(missing));
    eprintln!(
        "{} of {} launches to run, from {}",
        pending.len(),
        plan.launches.len(),
        plan.folder.display()
    );
    Ok(())
}

struct Runner<'a> {
    file: &'a StudyFile,
    plan: &'a Plan<'a>,
    store: &'a Store,
    signal: &'a AtomicUsize,
}

impl Runner<'_> {
    fn stopped(&self) -> bool {
        self.signal.load(Ordering::Relaxed) != 0
    }

    fn run(&self) -> Result<()> {
        let pending = pending(self.plan, &self.store.folder);
        let total = self.plan.launches.len();
        let mut progress = Progress::new(total, self.plan.cases.len(), &pending);
        if pending.len() < total {
            progress.say(&format!(
                "resuming: {} of {total} launches are done",
                total - pending.len()
            ));
        }
        self.clear_leftovers(&progress)?;
        let mut failures = vec![0; self.plan.cases.len()];
        for launch in pending.into_iter().take_while(|_| !self.stopped()) {
            let failures = &mut failures[launch.case];
            if *failures == FAILURES_IN_A_ROW {
                progress.finish(launch, None);
                continue;
            }
            let start = Instant::now();
            *failures = if self.launch(launch, &progress)? {
                0
            } else {
                *failures + 1
            };
            if *failures == FAILURES_IN_A_ROW && !self.stopped() {
                progress.say(&format!(
                    "giving up on {}",
                    self.plan.cases[launch.case].name()
                ));
            }
            progress.finish(launch, Some(start.elapsed()));
        }
        Ok(())
    }

    /// Waits for a killed study's last launch to end, which would disturb the next.
    fn clear_leftovers(&self, progress: &Progress) -> Result<()> {
        let start = Instant::now();
        let mut announced = false;
        while let Some((folder, _)) = self
            .store
            .leftovers()?
            .into_iter()
            .find(|&(_, alive)| alive && !self.stopped())
        {
            let patience = self.file.grace + self.file.timeout;
            ensure!(
                start.elapsed().as_secs_f64() < patience,
                "an earlier launch still writes to {}; end it first",
                folder.display()
            );
            if !std::mem::replace(&mut announced, true) {
                progress.say("waiting for the interrupted launch to end");
            }
            thread::sleep(POLL_INTERVAL);
        }
        for (folder, _) in self
            .store
            .leftovers()?
            .into_iter()
            .filter(|&(_, alive)| !alive)
        {
            self.store.set_aside(&folder, INTERRUPTED)?;
        }
        Ok(())
    }

    /// Gives whether an attempt finished.
    fn launch(&self, launch: &Launch, progress: &Progress) -> Result<bool> {
        let (case, repetition) = (&self.plan.cases[launch.case], launch.repetition);
        let out = store::running_folder(&self.store.folder, case, repetition);
        let name = format!("{} #{repetition}", case.name());
        progress.start(&name);
        for _ in (0..=self.file.retries).take_while(|_| !self.stopped()) {
            match (Attempt {
                file: self.file,
                case,
                repetition,
                folder: &self.plan.folder,
                out: &out,
            })
            .run(self.signal)?
            {
                Outcome::Finished => {
                    return self.store.commit(&out, case, repetition).map(|()| true);
                }
                Outcome::Interrupted => _ = self.store.set_aside(&out, INTERRUPTED)?,
                Outcome::Failed(reason) => {
                    let logs = self.store.set_aside(&out, &reason)?;
                    progress.say(&format!(
                        "{name} failed: {reason} (logs: {})",
                        logs.display()
                    ));
                }
            }
        }
        Ok(false)
    }
}
