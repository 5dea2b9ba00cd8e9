//! `osu-lab check`: is the cluster healthy? Whatever cannot be shown to hold, fails.

mod age;
mod baseline;
mod budget;
mod context;
mod health;
mod junit;
mod limits;
mod limits_writer;
mod measured;
mod noise;
mod scope;
mod text;

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, bail};
use baseline::Baseline;
use clap::ArgGroup;
use clap::builder::PossibleValuesParser;
use limits::Limits;
use osu_model::{cause, files, units};
use scope::Scope;

use crate::data::{Log, NO_RESULTS};
use crate::error::Usage;
use crate::pair_map::Gatherer;
use crate::prometheus::Exposition;
use crate::read::{read_path, refuse_overwriting};
use crate::words;

#[derive(clap::Args)]
#[group(id = "check")]
#[command(group(ArgGroup::new("figures").multiple(true).args(["limits", "baseline", "write_limits"])))]
pub struct Args {
    /// Records, logs or folders; `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    results: Vec<PathBuf>,
    /// A TOML file of limits that every row must keep
    #[arg(long, value_name = "FILE")]
    limits: Option<PathBuf>,
    /// Results saved when the cluster was healthy: a file, or a folder of several launches
    #[arg(long, value_name = "PATH")]
    baseline: Option<PathBuf>,
    /// How much slower than the baseline's slowest launch a size may be, in per cent
    /// [default: each table is judged as a whole, by the baseline's own noise]
    #[arg(long, value_name = "PCT", requires = "baseline", value_parser = words::per_cent_below(1e6))]
    tolerance: Option<f64>,
    /// Fail results that began longer ago than this, such as 12h, and those that state no time
    #[arg(long, value_name = "TIME", value_parser = units::duration)]
    max_age: Option<Duration>,
    /// Accept these faults of the network, which otherwise fail
    #[arg(long, value_name = "CAUSE,…", value_delimiter = ',', value_parser = PossibleValuesParser::new(cause::NETWORK.iter().map(|cause| cause.name)))]
    allow: Vec<String>,
    /// Also write the checks as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write the checks and the figures as Prometheus text
    #[arg(long, value_name = "FILE")]
    prometheus: Option<PathBuf>,
    /// Write a limits file that these results keep, if they pass every check
    #[arg(long, value_name = "FILE")]
    write_limits: Option<PathBuf>,
    #[command(flatten)]
    scope: Scope,
}

/// One check, which passes if it has no `faults`.
pub struct Case {
    /// `run`, `limit` or `baseline`.
    pub group: &'static str,
    pub name: String,
    /// Shown whether it passes or not.
    pub details: Vec<String>,
    pub faults: Vec<String>,
    /// Why it is no all-clear although it has no faults.
    pub doubt: Option<Doubt>,
    /// What may explain its faults.
    pub context: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Doubt {
    /// The baseline's launches differ so much that a large slowdown would pass.
    TooNoisy,
    /// A suite's budget left the rows out, or the baseline has nothing like them.
    NotCompared,
}

impl Doubt {
    fn words(self) -> &'static str {
        match self {
            Self::TooNoisy => "too noisy to judge",
            Self::NotCompared => "not compared",
        }
    }
}

impl Case {
    fn new(group: &'static str, name: String, faults: Vec<String>) -> Self {
        Self {
            group,
            name,
            details: Vec::new(),
            faults,
            doubt: None,
            context: Vec::new(),
        }
    }

    /// A fault outweighs it.
    fn open_doubt(&self) -> Option<Doubt> {
        self.doubt.filter(|_| self.faults.is_empty())
    }
}

/// For a job that should not start if its limits cannot be read at its end.
pub fn try_limits(file: &Path) -> Result<()> {
    Limits::read(file)?;
    Ok(())
}

pub fn run(args: &Args) -> Result<ExitCode> {
    check_outputs(args)?;
    let limits = args.limits.as_deref().map(Limits::read).transpose()?;
    let scope = &args.scope;
    if args.baseline.is_some() || args.write_limits.is_some() {
        scope.refuse_neutral_metrics()?;
    }
    let read_baseline = |path| Baseline::read(path, scope);
    let saved = args.baseline.as_deref().map(read_baseline).transpose()?;
    let (mut cases, mut logs) = (Vec::new(), Vec::new());
    let mut pairs = Gatherer::default();
    for path in &args.results {
        // A night without results must show in the files as well.
        match read_logs(path, |log| pairs.add(log)) {
            Ok(read) => logs.extend(read),
            Err(error) => cases.push(Case::new(
                "run",
                format!("{} has results", path.display()),
                vec![format!("{error:#}")],
            )),
        }
    }
    let now = UNIX_EPOCH.elapsed()?.as_secs_f64();
    for log in &logs {
        cases.extend(health::cases(log, now, &args.allow));
        cases.extend(args.max_age.map(|max_age| age::case(log, max_age, now)));
    }
    cases.extend(pairs.finish().iter().map(health::pairs));
    cases.extend(scope.case(&logs));
    cases.extend(limits.iter().flat_map(|limits| limits.cases(&logs, scope)));
    let metrics = args.prometheus.as_ref().map(|path| {
        let mut exposition = Exposition::default();
        logs.iter().for_each(|log| exposition.add(log));
        (path, exposition)
    });
    if let Some(saved) = saved {
        cases.extend(saved.cases(&logs, scope, args.tolerance));
    }

    let failed = cases.iter().filter(|case| !case.faults.is_empty()).count();
    // The status must not be lost when a reader such as `head` closes the pipe.
    let printed = io::stdout().write_all(text::text(&cases).as_bytes());
    let junit = args.junit.as_ref().map(|path| (path, junit::xml(&cases)));
    let metrics = metrics.map(|(path, mut exposition)| {
        exposition.add_checks(cases.len(), failed);
        (path, exposition.text())
    });
    for (path, content) in junit.into_iter().chain(metrics) {
        replace(path, &content).with_context(|| format!("cannot write {}", path.display()))?;
    }
    if let Some(path) = &args.write_limits {
        let name = path.display();
        if failed > 0 {
            bail!("{name} was not written, because limits must come from healthy runs");
        }
        let content = limits_writer::toml(&logs, scope)?;
        replace(path, &content).with_context(|| format!("cannot write {name}"))?;
    }
    if failed == 0 {
        printed?;
    }
    Ok(ExitCode::from(u8::from(failed > 0)))
}

/// Never empty. `see` is also shown the files that hold nothing.
fn read_logs(path: &Path, mut see: impl FnMut(&Log)) -> Result<Vec<Log>> {
    let mut logs = Vec::new();
    read_path(path, |log| {
        see(&log);
        (log.remarks.iter().chain(&log.remark_on_unnamed()))
            .for_each(|remark| words::warn(&format!("{}: {remark}", log.source)));
        logs.extend((!log.is_empty()).then_some(log));
        Ok(())
    })?;
    if logs.is_empty() {
        bail!("{}: {NO_RESULTS}", path.display());
    }
    Ok(logs)
}

fn check_outputs(args: &Args) -> Result<()> {
    let outputs = [
        ("--junit", &args.junit),
        ("--prometheus", &args.prometheus),
        ("--write-limits", &args.write_limits),
    ];
    let outputs = outputs.map(|(flag, path)| Some((flag, path.as_ref()?)));
    let outputs = Vec::from_iter(outputs.into_iter().flatten());
    for (place, (flag, one)) in outputs.iter().enumerate() {
        for (other_flag, other) in &outputs[place + 1..] {
            if files::would_overwrite(one, other)
                || (!one.exists() && path::absolute(one)? == path::absolute(other)?)
            {
                bail!(Usage(format!("{flag} and {other_flag} name the same file")));
            }
        }
    }
    let inputs = args
        .results
        .iter()
        .chain(&args.limits)
        .chain(&args.baseline);
    for (_, output) in outputs {
        refuse_overwriting(output, inputs.clone().map(PathBuf::as_path))?;
    }
    Ok(())
}

/// In one step, since a collector may read the file at any time.
fn replace(path: &Path, content: &str) -> Result<()> {
    if path
        .symlink_metadata()
        .is_ok_and(|metadata| !metadata.is_file())
    {
        return Ok(fs::write(path, content)?);
    }
    let folder = path.parent().unwrap_or(".".as_ref());
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    file.write_all(content.as_bytes())?;
    file.persist(path)?;
    Ok(())
}
