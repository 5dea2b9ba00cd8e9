//! `report`.

mod data;
pub mod merge;
pub mod output;
mod table;
mod timeline;
mod unlike;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail};

pub use table::describe;

use crate::message::{Usage, say};
use crate::profile::Profile;
use crate::tally::{Clock, Stage};
use merge::Dimension;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Table,
    Csv,
    Json,
    /// Trace-event JSON, which ui.perfetto.dev opens
    #[value(alias = "perfetto")]
    Timeline,
}

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    #[command(flatten)]
    destination: output::Destination,
    #[command(flatten)]
    selection: Selection,
    /// Only these runs, counted from 1
    #[arg(long, value_delimiter = ',', value_name = "N")]
    run: Vec<u32>,
    /// Table: list every syscall by these, in place of the overview
    #[arg(long, value_enum, value_delimiter = ',')]
    by: Vec<Dimension>,
    /// Table: the length of the lists of errors, paths and ranks
    #[arg(long, value_name = "N", default_value_t = 15)]
    top: usize,
    /// CSV: add the columns clock, iterations, calls_per_iteration and errnos
    #[arg(long)]
    wide: bool,
    /// Files or folders; - is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Selection {
    /// Only these phases
    #[arg(long, value_enum, value_delimiter = ',')]
    phase: Vec<Stage>,
    /// Only these message sizes; K, M and G are powers of 1024
    #[arg(long, value_delimiter = ',', value_name = "BYTES", value_parser = osu_model::units::size)]
    size: Vec<u64>,
    /// Only these ranks
    #[arg(long, value_delimiter = ',', value_name = "N")]
    rank: Vec<u32>,
}

/// An empty list allows everything.
fn allows<T: PartialEq>(list: &[T], value: Option<T>) -> bool {
    list.is_empty() || value.is_some_and(|value| list.contains(&value))
}

impl Selection {
    /// Runs keep their numbers, even if nothing of one is left.
    pub fn apply(&self, profile: &mut Profile, runs: &[u32]) -> Result<()> {
        let phases: BTreeSet<Stage> = (profile.traces())
            .flat_map(|(_, trace)| trace.tally.sections.iter().map(|section| section.phase))
            .collect();
        for (number, run) in (1..).zip(&mut profile.runs) {
            run.traces.retain_mut(|trace| {
                let tally = &mut trace.tally;
                for sections in [&mut tally.sections, &mut tally.by_pass] {
                    sections.retain(|part| {
                        allows(&self.phase, Some(part.phase)) && allows(&self.size, part.size)
                    });
                }
                // Failed opens are kept by phase only.
                (tally.failed_opens)
                    .retain(|open| allows(&self.phase, Some(open.phase)) && self.size.is_empty());
                allows(runs, Some(number))
                    && allows(&self.rank, trace.rank)
                    && !tally.sections.is_empty()
            });
        }
        if profile.traces().next().is_none() {
            let phases: Vec<_> = phases.into_iter().map(Stage::name).collect();
            let (runs, phases) = (profile.runs.len(), phases.join(", "));
            bail!(
                "nothing matches the chosen phase, size, rank or run (runs: {runs}; phases: {phases})"
            );
        }
        Ok(())
    }
}

pub fn report(options: &Options) -> Result<()> {
    if !options.by.is_empty() && options.format != Format::Table {
        bail!(Usage(
            "--by applies to tables; CSV and JSON always hold every row".to_owned()
        ));
    }
    if options.wide && options.format != Format::Csv {
        bail!(Usage("--wide needs --format csv".to_owned()));
    }
    let mut profile = Profile::load(&options.paths)?;
    options.destination.refuse_overwriting(&profile)?;
    let has_passes = (profile.traces()).any(|(_, trace)| !trace.tally.by_pass.is_empty());
    if options.by.contains(&Dimension::Pass) && !has_passes {
        bail!(
            "--by pass needs the profile of a run with --passes, and these have no passes marked"
        );
    }
    options.selection.apply(&mut profile, &options.run)?;
    output::warn(profile.notes());
    let has_cpu_time = (profile.traces()).any(|(_, trace)| trace.tally.clock == Some(Clock::Cpu));
    if options.format == Format::Csv && has_cpu_time && !options.wide {
        say(
            "note",
            "seconds from strace -c tables are system CPU time, not wall time; --wide labels each row",
        );
    }
    if options.format == Format::Timeline {
        timeline::check(&profile)?;
    }
    options.destination.write(|out| match options.format {
        Format::Table => table::write(out, &profile, &options.by, options.top),
        Format::Csv => data::write_csv(out, &profile, options.wide),
        Format::Json => data::write_json(out, &profile),
        Format::Timeline => timeline::write(out, &profile),
    })
}
