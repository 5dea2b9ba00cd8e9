//! Completes the engine's results on rank 0, looks for causes, and passes them to the output.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard};

use osu_host::diagnosis::{self, Diagnosis};
use osu_model::metric;
use osu_model::record::{End, Row, Run, Status, Table, Warning};

use super::{endings, gpu, unix_time};
use crate::benchmarks::Sizes;
use crate::cli::options::Options;
use crate::engine::Policy;
use crate::failure::Failure;
use crate::output::{Details, Extras, Output, TableLayout};
use crate::plan::{Plan, Sweep};
use crate::sys::Pages;

/// Empty until it is opened, which happens on rank 0 only.
#[derive(Default)]
pub struct Recorder {
    output: Option<Arc<Mutex<Output>>>,
    pub(super) run: Run,
    table: Table,
    diagnosis: Diagnosis,
    extras: Extras,
    /// The warnings given, which the benchmarks of a suite would repeat.
    said: HashSet<String>,
    /// The precision of each row of the first round.
    pub(super) precisions: Vec<Option<f64>>,
}

impl Recorder {
    pub fn open(&mut self, options: &Options, run: Run) -> Result<(), Failure> {
        self.extras = Extras::open(options)?;
        let output = self
            .output
            .insert(Arc::new(Mutex::new(Output::open(options)?)));
        endings::protect(output);
        self.run = run;
        self.output().run(&self.run)?;
        self.warn(&diagnosis::placement(&self.run))?;
        self.warn(gpu::sharing(&self.run).as_slice())
    }

    pub fn warn(&mut self, warnings: &[Warning]) -> Result<(), Failure> {
        for warning in warnings {
            if self.said.insert(warning.message.clone()) {
                self.output().warning(warning)?;
            }
        }
        Ok(())
    }

    pub fn table(
        &mut self,
        plan: &Plan,
        sweep: &Sweep,
        policy: &Policy,
        round: Option<u64>,
    ) -> Result<(), Failure> {
        let mut settings = plan.settings(sweep);
        match policy.pages {
            Pages::Default | Pages::Gpu(_) => None,
            Pages::Reserved(_) => settings.insert("huge_pages".into(), "reserved".into()),
            Pages::Transparent(_) => settings.insert("huge_pages".into(), "transparent".into()),
        };
        let table = self.output().next_table_number();
        self.table = Table {
            table,
            benchmark: plan.spec.name.to_owned(),
            pass: sweep.pass.clone(),
            datatype: (plan.spec.sizes != Sizes::Absent).then(|| sweep.datatype.name().to_owned()),
            round,
            settings,
        };
        self.output()
            .table(&self.table, TableLayout::new(plan, sweep))
    }

    pub fn row(&mut self, row: Row, details: Details) -> Result<(), Failure> {
        let mut row = Row {
            table: self.table.table,
            time: unix_time(),
            ..row
        };
        if let Some((name, _)) = row.metrics.iter().find(|(_, value)| !value.is_finite()) {
            return Err(Failure::Run(format!(
                "{name} has no value, because MPI_Wtime is too coarse to time an iteration"
            )));
        }
        if self.table.round.is_some() {
            row.metrics.insert(metric::TIME.into(), row.time);
        }
        if self.table.round.unwrap_or(1) == 1 {
            self.precisions.push(row.metric(metric::PRECISION));
        }
        diagnosis::summarize(&self.run, &mut row);
        self.diagnosis.observe(&self.run, &self.table, &row);
        let size = row.size;
        self.output().row(row)?;
        self.extras.add(&self.table, size, details)
    }

    /// Closes the record, if it was opened, and gives the job's result.
    pub fn close(
        &mut self,
        result: Result<(), Failure>,
        signal: Option<&str>,
    ) -> Result<(), Failure> {
        if self.output.is_none() {
            return result;
        }
        let result = result
            .and(self.extras.close())
            .and(self.warn(&self.diagnosis.warnings()));
        let status = match &result {
            Ok(()) => Status::Complete,
            Err(Failure::Validation(_)) => Status::Failed,
            Err(_) => Status::Incomplete,
        };
        let closed = self.output().close(End {
            status,
            error: result.as_ref().err().map(Failure::to_string),
            stopped_by: signal.map(str::to_owned),
            ..End::default()
        });
        result.and(closed)
    }

    pub(super) fn output(&self) -> MutexGuard<'_, Output> {
        self.output
            .as_ref()
            .expect("the recorder is open")
            .lock()
            .expect("a panic ends the job")
    }
}
