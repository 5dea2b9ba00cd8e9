//! `osu-lab report`: one HTML file that works offline.

mod axis;
mod caption;
mod export;
mod figure;
mod finding;
mod gallery;
mod link_matrix;
mod matrix;
mod names;
mod numbers;
mod panel;
mod plots;
#[cfg(feature = "png")]
mod raster;
mod sections;
mod spread;

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::compare::{self, Comparison, Options, Rules, output};
use crate::error::Usage;
use crate::load::{self, Axis, Input, Results, Side};
use crate::read::refuse_overwriting;
use crate::words;

const DEFAULT_TITLE: &str = "OSU benchmark report";
/// The page loads nothing, whatever a label says.
const CONTENT_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data: blob:";

#[derive(clap::Args, Default)]
#[group(id = "report")]
pub struct Args {
    /// The baseline, then the candidates, as for `compare`; profiles may be among them
    #[arg(required = true, value_name = "[LABEL=]PATH")]
    paths: Vec<String>,
    /// The HTML file to write
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    /// The page's heading
    #[arg(long)]
    title: Option<String>,
    /// Show the spread of launches at this size, or the nearest [default: the smallest]
    #[arg(long, value_parser = osu_model::units::size)]
    size: Option<u64>,
    /// Also save each figure in this folder, as SVG and PNG
    #[arg(long, value_name = "DIR")]
    figures: Option<PathBuf>,
    /// A profile from strace-profile, for the syscalls by phase
    #[arg(long = "profile", value_name = "[LABEL=]PATH")]
    profiles: Vec<String>,
    #[command(flatten)]
    options: Options,
}

/// What the sections of the page are made from.
struct Report<'a> {
    results: &'a Results,
    rules: &'a Rules,
    /// The sides as given come first.
    views: Vec<View<'a>>,
    profiles: Vec<Input>,
    spread_size: Option<u64>,
    figure_folder: Option<PathBuf>,
}

/// The results as one set of sides: as they were given, or split along an axis.
struct View<'a> {
    axis: Option<Axis>,
    sides: &'a [Side],
    comparisons: Vec<Comparison<'a>>,
}

impl View<'_> {
    /// More ranks are expected to cost more, so they get a factor and no verdict.
    fn is_scaling(&self) -> bool {
        self.axis == Some(Axis::Ranks)
    }

    fn heading(&self) -> &'static str {
        match self.axis {
            None => "Across environments",
            Some(Axis::Options) => "Across options",
            Some(Axis::Pass | Axis::Position) => "Across passes",
            Some(Axis::Ranks) => "Across rank counts",
        }
    }
}

impl Report<'_> {
    fn notes(&self) -> Vec<String> {
        let mut notes = compare::cautions(
            &self.results.sides,
            &self.views[0].comparisons,
            self.rules.tolerance(),
        );
        let of_splits = self.views[1..]
            .iter()
            .filter(|view| !view.is_scaling())
            .flat_map(|view| &view.comparisons);
        notes.extend(of_splits.flat_map(|comparison| comparison.cautions(self.rules.tolerance())));
        notes.extend(
            self.results
                .study
                .iter()
                .flat_map(|study| study.failures.iter().cloned()),
        );
        notes
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    write(args).map(|()| ExitCode::SUCCESS)
}

/// Writes `report.html` in a study's folder.
pub fn of_study(folder: &Path, options: Options) -> Result<()> {
    write(Args {
        paths: vec![format!("={}", folder.display())],
        output: folder.join("report.html"),
        options,
        ..Args::default()
    })
}

fn write(mut args: Args) -> Result<()> {
    if !args
        .output
        .extension()
        .is_some_and(|extension| extension == "html" || extension == "htm")
        && args.output.is_file()
    {
        bail!(Usage(format!(
            "{} exists and is not named .html, so it is left alone",
            args.output.display()
        )));
    }
    let mut profiles = load::inputs(&args.profiles)?;
    let sides = load::inputs(&args.paths)?;
    let inputs = sides.iter().chain(&profiles).map(|input| &*input.path);
    refuse_overwriting(&args.output, inputs)?;
    take_profiles(&mut args.paths, &mut profiles)?;
    let selection = match args.paths.len() {
        1 => args.options.selection.with_survey(),
        _ => args.options.selection,
    };
    let results = Results::load(&args.paths, &selection)?;
    let rules = args.options.rules.for_results(&results);
    let axes = [Axis::Options, Axis::Pass, Axis::Ranks];
    let splits = axes.map(|axis| {
        (
            axis,
            shared(load::split(&results.sides, axis, &results.order)),
        )
    });
    let splits = splits
        .iter()
        .filter(|(_, sides)| sides.len() > 1)
        .map(|(axis, sides)| (Some(*axis), sides));
    let view = |(axis, sides)| View {
        axis,
        sides,
        comparisons: compare::compare(sides, &rules),
    };
    let views = [(None, &results.sides)]
        .into_iter()
        .chain(splits)
        .map(|(axis, sides)| view((axis, sides.as_slice())))
        .collect();
    let report = Report {
        results: &results,
        rules: &rules,
        views,
        profiles,
        spread_size: args.size,
        figure_folder: args.figures,
    };

    let title = args.title.or_else(|| results.study.as_ref()?.title.clone());
    let page = page(title.as_deref().unwrap_or(DEFAULT_TITLE), &report)?;
    fs::write(&args.output, page.0).with_context(|| args.output.display().to_string())?;

    let mut out = io::stdout().lock();
    for view in &report.views {
        output::verdicts(
            &mut out,
            &view.comparisons,
            &output::PLAIN,
            view.is_scaling(),
        )?;
    }
    for headline in sections::headlines(&report) {
        writeln!(out, "{}", words::printable(&headline))?;
    }
    let notes = words::count(report.notes().len(), "note");
    Ok(writeln!(
        out,
        "Report: {} ({notes} on the data)",
        args.output.display()
    )?)
}

/// Keeps the benchmarks that the first side and another both have. Those that ran on one rank
/// count only, or without passes, have no place in a view across those.
fn shared(mut sides: Vec<Side>) -> Vec<Side> {
    let mut holders = HashMap::new();
    for side in &sides {
        let names = side.series.keys().map(|kind| kind.shape.benchmark.clone());
        for name in names.collect::<HashSet<_>>() {
            *holders.entry(name).or_insert(0) += 1;
        }
    }
    holders.retain(|_, count| *count > 1);
    let shared_by = |side: &Side| -> HashSet<_> {
        let names = side.series.keys().map(|kind| kind.shape.benchmark.clone());
        names.filter(|name| holders.contains_key(name)).collect()
    };
    let first = sides
        .iter()
        .map(shared_by)
        .find(|names| !names.is_empty())
        .unwrap_or_default();
    for side in &mut sides {
        side.series
            .retain(|kind, _| first.contains(&kind.shape.benchmark));
    }
    sides.retain(|side| !side.series.is_empty());
    sides
}

/// Moves the arguments that are profiles, and not results, to `profiles`.
#[cfg(target_os = "linux")]
fn take_profiles(paths: &mut Vec<String>, profiles: &mut Vec<Input>) -> Result<()> {
    for (argument, input) in std::mem::take(paths)
        .into_iter()
        .map(|argument| (argument.clone(), load::inputs(&[argument])))
    {
        match input?.pop().filter(sections::syscalls::is_only_profile) {
            Some(profile) => profiles.push(profile),
            None => paths.push(argument),
        }
    }
    if paths.is_empty() {
        bail!(Usage(
            "these are only profiles: name results as well, or use `strace-profile report`"
                .to_owned()
        ));
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn take_profiles(_: &mut Vec<String>, profiles: &mut Vec<Input>) -> Result<()> {
    anyhow::ensure!(profiles.is_empty(), "profiles can be read on Linux only");
    Ok(())
}

fn page(title: &str, report: &Report<'_>) -> Result<Markup> {
    let sections = sections::all(report)?;
    Ok(html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(CONTENT_POLICY);
                meta name="generator" content={ "osu-lab " (env!("CARGO_PKG_VERSION")) };
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header {
                    h1 { (title) }
                    nav { @for section in &sections { a href={ "#" (section.id) } { (section.heading) } } }
                }
                main { @for part in &sections { section id=(part.id) { h2 { (part.heading) } (part.body) } } }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    })
}
