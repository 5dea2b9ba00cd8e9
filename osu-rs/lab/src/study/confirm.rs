//! `osu-lab confirm`: a study of a rules file against the library's own choices.

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;
use osu_model::metric;
use osu_model::rules::{FORMAT_VERSION, Summary};
use serde_json::json;

use super::file::StudyFile;
use super::plan::Plan;
use crate::compare::{self, Comparison, Family, Options, Verdict};
use crate::error::Usage;
use crate::load::Results;
use crate::version::check_version;
use crate::words;

const MAX_FILE_BYTES: u64 = 16 << 20;
/// So that a study is not resumed with other rules under the same name.
const DIGEST: &str = "OSU_RULES_DIGEST";

#[derive(clap::Args)]
#[group(id = "confirm")]
pub struct Args {
    /// A file that `osu tune --rules` wrote
    rules: PathBuf,
    /// The command that started `osu tune`, without the program and the number of ranks
    #[arg(long, value_name = "COMMAND", default_value = "mpirun")]
    launcher: String,
    /// The `osu` program [default: as in a study]
    #[arg(long, value_name = "PATH")]
    osu: Option<String>,
    /// The folder for logs and the report, in which it resumes [default: the file's name + `-results`]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Launch each collective this often with the rules, and as often without
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    repetitions: u32,
    /// How long each launch measures a size
    #[arg(long, value_name = "SECS", default_value = "0.1", value_parser = osu_model::units::duration)]
    max_time: std::time::Duration,
}

/// Its opening comment, and a digest of all of it.
fn read(path: &Path) -> Result<(Summary, u64)> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_FILE_BYTES + 1)
        .read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= MAX_FILE_BYTES,
        "larger than the limit of 16 MiB for a rules file"
    );
    let mut text = String::new();
    DecodeReaderBytes::new(&bytes[..]).read_to_string(&mut text)?;
    let summary = Summary::find(&text)
        .context("it lacks the comment with which `osu tune` opens a rules file")?;
    let summary = summary.context("its opening comment is damaged")?;
    check_version("rules file", summary.format_version, FORMAT_VERSION)?;
    ensure!(
        text.as_bytes() == bytes,
        "it was saved with a byte order mark or as UTF-16, which the MPI library cannot read; save it as plain UTF-8"
    );
    ensure!(
        summary.ranks > 1
            && summary.nodes > 0
            && !summary.sizes.is_empty()
            && !summary.files.is_empty(),
        "its opening comment does not say what the rules are for"
    );
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    Ok((summary, hasher.finish()))
}

fn study(args: &Args) -> Result<StudyFile> {
    let (summary, digest) = read(&args.rules)?;
    let path = path::absolute(&args.rules)?;
    let mut tuned = summary.switch(path.to_str().context("its path is not UTF-8")?);
    for name in summary.files.keys() {
        // Open MPI would run without a word, and without the rules.
        ensure!(
            Path::new(&tuned[name]).is_file(),
            "{} belongs to it, and is missing",
            tuned[name]
        );
    }
    tuned.insert(DIGEST.to_owned(), format!("{digest:x}"));
    // The user's shell may have the rules switched on already.
    let default = BTreeMap::from_iter(summary.files.keys().map(|name| (name, "")));
    let benchmark = |(name, sizes): (&String, &Vec<u64>)| {
        let sizes = match &sizes[..] {
            [] => String::new(),
            [only] => format!("-c -m {only}:{only}"),
            // With the sign, no list reads like a number with commas.
            all => format!(
                "-c -m {}",
                Vec::from_iter(all.iter().map(|size| format!("+{size}"))).join(",")
            ),
        };
        json!({"name": name, "arguments": sizes})
    };
    let environment = |name, variables| json!({"name": name, "launcher": args.launcher, "osu": args.osu, "variables": variables});
    let file: StudyFile = serde_json::from_value(json!({
        "title": format!("Tuned rules against the defaults of {}", summary.library),
        "repetitions": args.repetitions,
        "ranks": [summary.ranks],
        "arguments": format!(
            "--format jsonl -x 3 --max-time {} --expect-nodes {}",
            args.max_time.as_secs_f64(),
            summary.nodes
        ),
        "benchmarks": Vec::from_iter(summary.sizes.iter().map(benchmark)),
        "environments": [environment("default", json!(default)), environment("tuned", json!(tuned))],
    }))
    .context("--launcher")?;
    file.check().map(|()| file)
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let unusable = |error: anyhow::Error| Usage(format!("{}: {error:#}", args.rules.display()));
    let file = study(args).map_err(unusable)?;
    let plan = Plan::new(&file, std::env::current_dir()?).map_err(unusable)?;
    let name = args.rules.file_name().unwrap_or_default().display();
    let folder = (args.out.clone()).unwrap_or_else(|| format!("{name}-results").into());
    let mut options = Options::default();
    options.selection.metric = vec![metric::SLOWEST_MEAN.to_owned()];
    options.rules.correct_across = Family::All;
    let status = super::conduct(&file, &plan, &folder, options.clone())?;
    if status != ExitCode::SUCCESS {
        return Ok(status);
    }
    let results = Results::load(&[format!("={}", folder.display())], &options.selection)?;
    let comparisons = compare::compare(&results.sides, &options.rules.for_results(&results));
    let verdict = judge(comparisons.first().context("the study has only one side")?)?;
    writeln!(io::stdout(), "{verdict}")?;
    Ok(ExitCode::SUCCESS)
}

/// An error says why the rules are not confirmed.
fn judge(comparison: &Comparison<'_>) -> Result<String> {
    let with = |verdict| {
        let places = comparison.curves.iter().flat_map(|curve| {
            let points = curve
                .points
                .iter()
                .filter(move |point| point.verdict == verdict);
            points.map(|point| {
                format!(
                    "{}{}",
                    curve.kind().shape.benchmark,
                    words::at_size(point.size)
                )
            })
        });
        Vec::from_iter(places)
    };
    let [worse, missing, better, unclear] = [
        Verdict::Worse,
        Verdict::Missing,
        Verdict::Better,
        Verdict::Inconclusive,
    ]
    .map(with);
    let why = if !worse.is_empty() {
        format!("they slow down {}", words::some_of(worse, 5))
    } else if !missing.is_empty() {
        format!("one side lacks {}", words::some_of(missing, 5))
    } else if comparison.curves.iter().any(|curve| curve.undecidable()) {
        "the launches are too few to show a difference; raise --repetitions".to_owned()
    } else if better.is_empty() {
        "no size is measurably faster with them; are the library and the hosts those that were tuned?".to_owned()
    } else {
        return Ok(format!(
            "Confirmed: the rules are faster at {}, and measurably slower at none ({} inconclusive).",
            words::count(better.len(), "size"),
            unclear.len()
        ));
    };
    bail!("the rules are not confirmed: {why}")
}
