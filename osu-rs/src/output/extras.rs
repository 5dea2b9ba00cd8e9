//! What OMB's flags write beside the table: plots, event counts and the validation log.

use std::fs;

use osu_model::record::Table;

use super::plot::{self, Plot};
use super::sink::Sink;
use crate::engine::Trace;
use crate::failure::Failure;
use crate::options::{PlotFormat, Writing};

/// A size's results that are no part of its row.
#[derive(Default)]
pub struct Details {
    pub trace: Option<Trace>,
    /// By rank: each event and its count.
    pub events: Vec<Vec<(String, u64)>>,
    /// With `-c`: each rank's first wrong byte, earliest first.
    pub wrong: Option<Vec<String>>,
}

#[derive(Default)]
pub struct Extras {
    formats: Vec<PlotFormat>,
    plots: Vec<Plot>,
    program: String,
    events: Option<Sink>,
    validation: Option<Sink>,
}

impl Extras {
    /// `events` is the file of `-P`, which is emptied last.
    pub(super) fn open(options: &Writing, events: Option<Sink>) -> Result<Self, Failure> {
        let mut extras = Self {
            formats: options.plots.clone(),
            events,
            ..Self::default()
        };
        if options
            .plots
            .iter()
            .any(|format| *format != PlotFormat::Tty)
        {
            nix::unistd::access(".", nix::unistd::AccessFlags::W_OK).map_err(|error| {
                Failure::Run(format!("-G cannot write to the working directory: {error}"))
            })?;
        }
        if let Some(folder) = &options.validation_log {
            // As in OMB, an earlier run's log is never replaced.
            fs::create_dir(folder).map_err(|error| {
                Failure::Run(format!(
                    "cannot create {} for the validation log: {error}; name a new folder",
                    folder.display()
                ))
            })?;
            extras.validation = Some(Sink::create(&folder.join("validation.log"))?);
        }
        if let Some(file) = &mut extras.events {
            file.clear()?;
            file.write("table,benchmark,datatype,size,rank,event,count\n")?;
        }
        Ok(extras)
    }

    pub fn add(
        &mut self,
        table: &Table,
        size: Option<u64>,
        details: Details,
    ) -> Result<(), Failure> {
        let Table {
            table: number,
            benchmark,
            ..
        } = table;
        self.program = format!("osu_{benchmark}");
        let window = table
            .settings
            .get("window")
            .map(|window| format!("W{window}"));
        let words = [
            Some(self.program.clone()),
            table.pass.clone(),
            table.datatype.clone(),
            window,
            size.map(|size| format!("{size}B")),
        ];
        let title = words.into_iter().flatten().collect::<Vec<_>>().join(" ");

        if let Some(file) = &mut self.events {
            let (datatype, size) = (
                table.datatype.as_deref().unwrap_or_default(),
                size.map(|size| size.to_string()).unwrap_or_default(),
            );
            let mut lines = String::new();
            for (rank, counts) in details.events.iter().enumerate() {
                lines.extend(counts.iter().map(|(event, count)| {
                    format!("{number},{benchmark},{datatype},{size},{rank},{event},{count}\n")
                }));
            }
            file.write(lines)?;
        }
        if let (Some(file), Some(wrong)) = (&mut self.validation, &details.wrong) {
            let verdict = if wrong.is_empty() { "Pass" } else { "Fail" };
            let findings: String = wrong
                .iter()
                .flat_map(|finding| ["  ", finding, "\n"])
                .collect();
            file.write(format!("{title}: {verdict}\n{findings}"))?;
        }
        self.plots
            .extend(details.trace.map(|trace| Plot { title, trace }));
        Ok(())
    }

    pub fn close(&self) -> Result<(), Failure> {
        self.events
            .iter()
            .chain(&self.validation)
            .try_for_each(Sink::sync)?;
        plot::draw(&self.program, &self.plots, &self.formats)
    }
}
