//! `osu-lab explain`: is this good? It needs no baseline, and claims nothing without evidence.

mod algorithms;
mod causes;
mod congestion;
mod curve;
mod eager;
mod figures;
mod output;
mod path;
mod sections;
mod steps;
mod tail;
mod verdict;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use serde::Serialize;

use self::algorithms::Hint;
use self::causes::Cause;
use self::congestion::Impact;
use self::curve::Curve;
use self::path::Path;
use self::verdict::Verdict;
use crate::data::NO_RESULTS;
use crate::link_map::LinkMap;
use crate::load::{Collector, Selection, Side};
use crate::pair_map::PairMap;
use crate::read::read_path;
use crate::soak::Soak;

#[derive(clap::Args)]
#[group(id = "explain")]
pub struct Args {
    /// Records, logs or folders, which are explained together; `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    results: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    #[value(alias = "table")]
    Text,
    Markdown,
    Json,
}

/// The JSON document, from which the other formats are worded.
#[derive(Serialize)]
pub struct Explanation {
    format_version: u32,
    #[serde(flatten)]
    verdict: Verdict,
    #[serde(flatten)]
    findings: Findings,
}

/// All that the verdict rests on.
#[derive(Serialize)]
struct Findings {
    launches: usize,
    failures: Vec<String>,
    paths: Vec<Path>,
    curves: Vec<Curve>,
    link_maps: Vec<String>,
    slow_links: Vec<String>,
    impacts: Vec<Impact>,
    algorithms: Vec<Hint>,
    soaks: Vec<String>,
    /// The largest clear slowdown from the start of a soak run to its end.
    drift: Option<f64>,
    causes: Vec<Cause>,
    notes: Vec<String>,
}

impl Explanation {
    /// `side` must have been loaded with [`Selection::with_survey`].
    pub fn of(side: &Side) -> Self {
        let survey = &side.survey;
        let (mut paths, mut curves) = (Vec::new(), Vec::new());
        for (setup, label) in survey.setups.values().zip(path::labels(survey)) {
            let own = Curve::all_of(setup, label.as_deref());
            paths.push(Path::new(setup, label, &own));
            curves.extend(own);
        }
        // The slowest come first, so that a short list keeps them.
        paths.sort_by(|a, b| a.lowest_pct().total_cmp(&b.lowest_pct()));
        curves.sort_by_key(|curve| curve.prominence);
        let drifts = side.soaks.iter().flat_map(Soak::drifts);
        let drifts = drifts.filter(|(_, drift)| drift.is_clear && drift.slowdown > 1.0);
        let of_pairs = |map: &PairMap| [&[map.headline()], &map.notes[..]].concat();
        let pair_faults = side.pair_maps.iter().flat_map(PairMap::faults);
        let findings = Findings {
            launches: survey.launches,
            failures: survey.failures.clone(),
            paths,
            curves,
            link_maps: (side.maps.iter().map(LinkMap::headline))
                .chain(side.pair_maps.iter().flat_map(of_pairs))
                .collect(),
            slow_links: (survey.link_faults.iter().cloned())
                .chain(pair_faults)
                .collect(),
            impacts: Impact::all_of(side),
            algorithms: survey.setups.values().flat_map(Hint::all_of).collect(),
            soaks: side.soaks.iter().map(Soak::headline).collect(),
            drift: drifts.map(|(_, drift)| drift.slowdown).reduce(f64::max),
            causes: Cause::all_of(survey),
            notes: survey.remarks.clone(),
        };
        Self {
            format_version: 1,
            verdict: Verdict::on(&findings),
            findings,
        }
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let selection = Selection::default().with_survey();
    let mut collector = Collector::new(String::new(), &selection);
    for path in &args.results {
        let mut is_empty = true;
        read_path(path, |log| {
            is_empty &= log.is_empty();
            collector.add(log);
            Ok(())
        })?;
        ensure!(!is_empty, "{}: {NO_RESULTS}", path.display());
    }
    let explanation = Explanation::of(&collector.finish());
    let text = match args.format {
        Format::Text => explanation.text(),
        Format::Markdown => explanation.markdown(),
        Format::Json => serde_json::to_string_pretty(&explanation)?,
    };
    writeln!(io::stdout(), "{text}")?;
    Ok(ExitCode::SUCCESS)
}
