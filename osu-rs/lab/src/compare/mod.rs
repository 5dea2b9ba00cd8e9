//! `osu-lab compare`: is a candidate worse than the baseline?
//!
//! The series of each side are paired with the baseline's, judged and then explained.

mod cautions;
mod change;
mod counters;
mod explain;
mod judge;
mod options;
pub mod output;
mod pacing;
mod pairing;
#[cfg(test)]
mod simulation;
mod summary;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::ValueEnum;

pub use self::cautions::cautions;
pub use self::change::largest_first;
pub use self::judge::{Comparison, Curve, FEWEST_FOR_INTERVAL, Point, Verdict, compare};
pub use self::options::{Family, Options, Rules};
pub use self::pairing::{differences, pair};
pub use self::summary::{Standing, Summary};
use crate::error::Usage;
use crate::load::Results;
use crate::words;

#[derive(clap::Args)]
#[group(id = "compare")]
pub struct Args {
    /// The baseline, then the candidates: each a file, a folder, `-` or LABEL=PATH.
    /// One study or folder of folders stands for the sides in it
    #[arg(required = true, value_name = "[LABEL=]PATH")]
    sides: Vec<String>,
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    /// Exit with status 1 on this verdict, and also when the results cannot rule it out:
    /// sizes are missing, a candidate's run died, or launches are too few
    #[arg(long, value_enum, value_name = "VERDICT")]
    fail_on: Option<Gate>,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Markdown,
    Csv,
    Json,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Gate {
    Worse,
    /// Worse or inconclusive: only `same` and `better` pass
    Inconclusive,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let results = Results::load(&args.sides, &args.options.selection)?;
    let rules = &args.options.rules.for_results(&results);
    if results.sides.len() < 2 {
        bail!(Usage(
            "that is only one side: name a baseline and a candidate, or use --passes".to_owned()
        ));
    }
    let comparisons = compare(&results.sides, rules);
    let notes = cautions(&results.sides, &comparisons, rules.tolerance());
    let mut text = Vec::new();
    match args.format {
        Format::Table => output::text(&mut text, &comparisons, &notes, &output::PLAIN)?,
        Format::Markdown => output::text(&mut text, &comparisons, &notes, &output::MARKDOWN)?,
        Format::Json => output::json(&mut text, &comparisons, &notes, rules.tolerance())?,
        Format::Csv => {
            notes.iter().for_each(|note| words::warn(note));
            output::csv(&mut text, &comparisons)?;
        }
    }
    // The gate's status must not be lost when a reader such as `head` closes the pipe.
    let written = io::stdout()
        .write_all(&text)
        .and_then(|()| io::stdout().flush());
    let objections = args
        .fail_on
        .map(|gate| objections(gate, &comparisons))
        .unwrap_or_default();
    if !objections.is_empty() {
        bail!("the gate failed: {}", words::some_of(objections, 5));
    }
    written?;
    Ok(ExitCode::SUCCESS)
}

fn objections(gate: Gate, comparisons: &[Comparison<'_>]) -> Vec<String> {
    let mut objections = Vec::new();
    for comparison in comparisons {
        let label = &comparison.candidate.label;
        for curve in &comparison.curves {
            let has = |verdict| curve.points.iter().any(|point| point.verdict == verdict);
            let objection = match curve.verdict() {
                Verdict::Worse => "is worse",
                Verdict::Missing => "has missing sizes",
                _ if curve.undecidable() => "has too few launches",
                _ if gate == Gate::Inconclusive && has(Verdict::Inconclusive) => "is inconclusive",
                _ => continue,
            };
            objections.push(format!("{} in {label} {objection}", curve.title));
        }
        if !comparison.candidate.failures.is_empty() {
            objections.push(format!(
                "{} of {label} failed",
                words::count(comparison.candidate.failures.len(), "run")
            ));
        }
    }
    objections
}
