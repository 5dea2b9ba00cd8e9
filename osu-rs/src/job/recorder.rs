//! Completes the engine's results on rank 0, looks for causes, and passes them to the output.

use std::sync::{Arc, Mutex, MutexGuard};

use osu_host::diagnosis::{self, Diagnosis};
use osu_model::record::{Row, Run, Status, Table, Warning};

use super::{endings, unix_time};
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
    run: Run,
    table: Table,
    diagnosis: Diagnosis,
    extras: Extras,
}

impl Recorder {
    pub fn open(&mut self, options: &Options, run: Run) -> Result<(), Failure> {
        self.extras = Extras::open(options)?;
        let output = self
            .output
            .insert(Arc::new(Mutex::new(Output::open(options)?)));
        endings::protect(output)
            .map_err(|error| Failure::Run(format!("cannot watch for signals: {error}")))?;
        self.run = run;
        self.output().run(&self.run)?;
        self.warn(&diagnosis::placement(&self.run))
    }

    pub fn warn(&self, warnings: &[Warning]) -> Result<(), Failure> {
        warnings
            .iter()
            .try_for_each(|warning| self.output().warning(warning))
    }

    pub fn table(&mut self, plan: &Plan, sweep: &Sweep, policy: &Policy) -> Result<(), Failure> {
        let mut settings = plan.settings(sweep);
        match policy.pages {
            Pages::Default => None,
            Pages::Reserved(_) => settings.insert("huge_pages".into(), "reserved".into()),
            Pages::Transparent(_) => settings.insert("huge_pages".into(), "transparent".into()),
        };
        self.table = Table {
            table: self.table.table + 1,
            benchmark: plan.spec.name.to_owned(),
            pass: sweep.pass.clone(),
            datatype: (plan.spec.sizes != Sizes::Absent).then(|| sweep.datatype.name().to_owned()),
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
        diagnosis::summarize(&self.run, &mut row);
        self.diagnosis.observe(&self.run, &self.table, &row);
        let size = row.size;
        self.output().row(row)?;
        self.extras.add(&self.table, size, details)
    }

    /// Closes the record, if it was opened, and gives the job's result.
    pub fn close(&self, result: Result<(), Failure>) -> Result<(), Failure> {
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
        let closed = self
            .output()
            .close(status, result.as_ref().err().map(Failure::to_string));
        result.and(closed)
    }

    fn output(&self) -> MutexGuard<'_, Output> {
        self.output
            .as_ref()
            .expect("the recorder is open")
            .lock()
            .expect("a panic ends the job")
    }
}
