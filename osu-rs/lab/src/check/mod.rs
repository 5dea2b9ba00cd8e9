//! `osu-lab check`: is the cluster healthy? Whatever cannot be shown to hold, fails.

mod age;
mod baseline;
mod health;
mod junit;
mod limits;

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, bail};
use clap::builder::PossibleValuesParser;
use limits::Limits;
use osu_model::{cause, files, units};

use crate::data::Log;
use crate::error::Usage;
use crate::prometheus::Exposition;
use crate::read::{read_path, refuse_overwriting};
use crate::words;

#[derive(clap::Args)]
#[group(id = "check")]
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
    #[arg(long, value_name = "PCT", default_value = "25", requires = "baseline", value_parser = words::per_cent_below(1e6))]
    tolerance: f64,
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
}

/// One check, which passes if it has no `faults`.
pub struct Case {
    /// `run`, `limit` or `baseline`.
    pub group: &'static str,
    pub name: String,
    /// Shown whether it passes or not.
    pub details: Vec<String>,
    pub faults: Vec<String>,
}

impl Case {
    fn new(group: &'static str, name: String, faults: Vec<String>) -> Self {
        Self {
            group,
            name,
            details: Vec::new(),
            faults,
        }
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    check_outputs(args)?;
    let limits = args.limits.as_deref().map(Limits::read).transpose()?;
    let saved = args.baseline.as_deref().map(baseline::read).transpose()?;
    let (mut cases, mut logs) = (Vec::new(), Vec::new());
    for path in &args.results {
        // A night without results must show in the files as well.
        match read_logs(path) {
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
    cases.extend(limits.iter().flat_map(|limits| limits.cases(&logs)));
    let metrics = args.prometheus.as_ref().map(|path| {
        let mut exposition = Exposition::default();
        logs.iter().for_each(|log| exposition.add(log));
        (path, exposition)
    });
    if let Some(saved) = saved {
        cases.extend(baseline::cases(&saved, logs, args.tolerance));
    }

    let failed = cases.iter().filter(|case| !case.faults.is_empty()).count();
    // The status must not be lost when a reader such as `head` closes the pipe.
    let printed = io::stdout().write_all(text(&cases, failed).as_bytes());
    let junit = args.junit.as_ref().map(|path| (path, junit::xml(&cases)));
    let metrics = metrics.map(|(path, mut exposition)| {
        exposition.add_checks(cases.len(), failed);
        (path, exposition.text())
    });
    for (path, content) in junit.into_iter().chain(metrics) {
        replace(path, &content).with_context(|| format!("cannot write {}", path.display()))?;
    }
    if failed == 0 {
        printed?;
    }
    Ok(ExitCode::from(u8::from(failed > 0)))
}

/// Never empty.
fn read_logs(path: &Path) -> Result<Vec<Log>> {
    let mut logs = Vec::new();
    read_path(path, |log| {
        log.remarks
            .iter()
            .for_each(|remark| words::warn(&format!("{}: {remark}", log.source)));
        logs.extend((!log.is_empty()).then_some(log));
        Ok(())
    })?;
    if logs.is_empty() {
        bail!("{}: no OSU results", path.display());
    }
    Ok(logs)
}

fn check_outputs(args: &Args) -> Result<()> {
    if let (Some(junit), Some(prometheus)) = (&args.junit, &args.prometheus)
        && (files::would_overwrite(junit, prometheus)
            || (!junit.exists() && path::absolute(junit)? == path::absolute(prometheus)?))
    {
        bail!(Usage("--junit and --prometheus name the same file".into()));
    }
    let inputs = args
        .results
        .iter()
        .chain(&args.limits)
        .chain(&args.baseline);
    for output in args.junit.iter().chain(&args.prometheus) {
        refuse_overwriting(output, inputs.clone().map(PathBuf::as_path))?;
    }
    Ok(())
}

fn text(cases: &[Case], failed: usize) -> String {
    const MOST_LINES: usize = 20;
    let mut lines = Vec::new();
    for case in cases {
        let outcome = if case.faults.is_empty() {
            "ok  "
        } else {
            "FAIL"
        };
        lines.push(format!("{outcome} {}: {}", case.group, case.name));
        for list in [&case.details, &case.faults] {
            let shown = list.iter().take(MOST_LINES);
            lines.extend(shown.map(|line| format!("       {line}")));
            if list.len() > MOST_LINES {
                lines.push(format!("       and {} more", list.len() - MOST_LINES));
            }
        }
    }
    let checks = words::count(cases.len(), "check");
    lines.push(if failed == 0 {
        format!("Passed: {checks}.")
    } else {
        format!("Failed: {failed} of {checks}.")
    });
    lines
        .iter()
        .flat_map(|line| [words::printable(line), "\n".into()])
        .collect()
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
