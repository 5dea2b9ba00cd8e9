//! `osu-lab check`: is the cluster healthy? Whatever cannot be shown to hold, fails.

mod baseline;
mod health;
mod junit;
mod limits;

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use limits::Limits;

use crate::data::Log;
use crate::error::Usage;
use crate::prometheus::Exposition;
use crate::read::read_path;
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
    #[arg(long, value_name = "PCT", default_value = "25", requires = "baseline", value_parser = baseline::tolerance)]
    tolerance: f64,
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
    pub faults: Vec<String>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    refuse_overwriting(args)?;
    let limits = args.limits.as_deref().map(Limits::read).transpose()?;
    let saved = args.baseline.as_deref().map(baseline::read).transpose()?;
    let (mut cases, mut logs) = (Vec::new(), Vec::new());
    for path in &args.results {
        // A night without results must show in the files as well.
        match read_logs(path) {
            Ok(read) => logs.extend(read),
            Err(error) => cases.push(Case {
                group: "run",
                name: format!("{} has results", path.display()),
                faults: vec![format!("{error:#}")],
            }),
        }
    }
    cases.extend(logs.iter().flat_map(health::cases));
    cases.extend(limits.iter().flat_map(|limits| limits.cases(&logs)));
    let mut exposition = Exposition::default();
    logs.iter().for_each(|log| exposition.add(log));
    if let Some(saved) = saved {
        cases.extend(baseline::cases(&saved, logs, args.tolerance));
    }

    let failed = cases.iter().filter(|case| !case.faults.is_empty()).count();
    exposition.add_checks(cases.len(), failed);
    // The status must not be lost when a reader such as `head` closes the pipe.
    let printed = io::stdout().write_all(text(&cases, failed).as_bytes());
    let files = [
        (&args.junit, junit::xml(&cases)),
        (&args.prometheus, exposition.text()),
    ];
    for (path, content) in &files {
        if let Some(path) = path {
            replace(path, content).with_context(|| format!("cannot write {}", path.display()))?;
        }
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

fn refuse_overwriting(args: &Args) -> Result<(), Usage> {
    let real = |path: &PathBuf| path.canonicalize().ok().filter(|path| path.is_file());
    let inputs: Vec<_> = args
        .results
        .iter()
        .chain(&args.limits)
        .chain(&args.baseline)
        .filter_map(real)
        .collect();
    let mut outputs = args.junit.iter().chain(&args.prometheus);
    match outputs.find(|path| real(path).is_some_and(|path| inputs.contains(&path))) {
        Some(path) => Err(Usage(format!(
            "{} is an input, so it is left alone",
            path.display()
        ))),
        None => Ok(()),
    }
}

fn text(cases: &[Case], failed: usize) -> String {
    const MOST_FAULTS: usize = 20;
    let mut lines = Vec::new();
    for Case {
        group,
        name,
        faults,
    } in cases
    {
        lines.push(format!(
            "{} {group}: {name}",
            if faults.is_empty() { "ok  " } else { "FAIL" }
        ));
        lines.extend(
            faults
                .iter()
                .take(MOST_FAULTS)
                .map(|fault| format!("       {fault}")),
        );
        if faults.len() > MOST_FAULTS {
            lines.push(format!("       and {} more", faults.len() - MOST_FAULTS));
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
