//! Completes the engine's results on rank 0, looks for causes, and passes them to the output.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};

use osu_host::diagnosis::{self, Diagnosis, NetworkDiagnosis};
use osu_model::cause::{self, Cause};
use osu_model::metric;
use osu_model::record::{End, Line, Network, Observed, Row, Run, Status, Table, Warning};

use super::distance::Distance;
use super::fabric::Fabric;
use super::wires::Wires;
use super::{gpu, library, unix_time};
use crate::failure::Failure;
use crate::options::Options;
use crate::output::{Details, Extras, Output};
use crate::ranks::endings;
use crate::sheet::Sheet;
use crate::sys;

/// Only rank 0 opens it. The other ranks use nothing but its `wires` and `distance`.
pub struct Recorder {
    pub(super) wires: Wires,
    pub(super) distance: Option<Distance>,
    output: Option<Arc<Mutex<Output>>>,
    pub(super) run: Run,
    table: Table,
    diagnosis: Diagnosis,
    network: NetworkDiagnosis,
    extras: Extras,
    fabric: Option<Fabric>,
    /// The warnings given, which the benchmarks of a suite would repeat.
    said: HashSet<String>,
    /// The precision of each row of the first round.
    pub(super) precisions: Vec<Option<f64>>,
}

impl Recorder {
    pub fn new(wires: Wires) -> Self {
        Self {
            wires,
            distance: None,
            output: None,
            run: Run::default(),
            table: Table::default(),
            diagnosis: Diagnosis::default(),
            network: NetworkDiagnosis::default(),
            extras: Extras::default(),
            fabric: None,
            said: HashSet::new(),
            precisions: Vec::new(),
        }
    }

    pub fn open(&mut self, options: &Options, run: &Run) -> Result<(), Failure> {
        self.fabric = Fabric::expected(run)?;
        let (output, extras) = Output::open(&options.output, &options.inputs())?;
        let output = Arc::clone(self.output.insert(Arc::new(Mutex::new(output))));
        endings::protect_record(move |error| {
            let end = End {
                status: Status::Incomplete,
                error: Some(error),
                ..End::default()
            };
            // The job is ending, so there is nowhere left to report a failure.
            let _ = output.lock().map(|mut output| output.close(end));
        });
        (self.extras, self.run) = (extras, run.clone().named_by_node());
        self.output().write(&Line::Run(Box::new(run.clone())))?;
        let level = sys::thread_level().map(|level| ("thread_level".into(), level.name().into()));
        self.observe(None, level.into_iter().collect())?;
        self.warn(&diagnosis::placement(&self.run))?;
        self.warn(&diagnosis::rdma_access(&self.wires.ledger))?;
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

    pub fn observe(
        &self,
        table: Option<u32>,
        facts: BTreeMap<String, String>,
    ) -> Result<(), Failure> {
        match facts.is_empty() {
            true => Ok(()),
            false => self
                .output()
                .write(&Line::Observed(Observed::new(table, facts))),
        }
    }

    fn begin(&mut self, table: Table) {
        let number = self.output().next_table_number();
        self.table = Table {
            table: number,
            ..table
        };
    }

    /// The table gets its number here.
    pub fn table(
        &mut self,
        table: Table,
        sheet: Sheet,
        observed: BTreeMap<String, String>,
    ) -> Result<(), Failure> {
        self.begin(table);
        self.output().table(&self.table, sheet)?;
        self.observe(Some(self.table.table), observed)
    }

    pub fn row(&mut self, row: Row, details: Details) -> Result<(), Failure> {
        let row = self.complete(row)?;
        let size = row.size;
        if row.metric(metric::LATE_ITERATIONS) > Some(0.0) {
            let message = format!(
                "in some iterations of {}, ranks missed the agreed start again and again, and their delay is part of the times (the record counts them as late_iterations); give each rank a core of its own",
                self.table.benchmark
            );
            self.warn(&[Warning::of(cause::LATE_STARTS, message)])?;
        }
        self.output().row(row)?;
        self.extras.add(&self.table, size, details)
    }

    /// A link map's table of one row.
    pub fn link_class(
        &mut self,
        table: Table,
        row: Row,
        details: Details,
        is_first: bool,
    ) -> Result<(), Failure> {
        self.begin(table);
        let row = self.complete(row)?;
        self.output().link_class(&self.table, row, is_first)?;
        self.extras.add(&self.table, None, details)
    }

    /// A congestion test's table of one row, with the verdicts on its median and its tail.
    pub fn impact(
        &mut self,
        table: Table,
        row: Row,
        verdicts: [&str; 2],
        observed: BTreeMap<String, String>,
    ) -> Result<(), Failure> {
        self.begin(table);
        let row = self.complete(row)?;
        self.output().impact(&self.table, row, verdicts)?;
        self.observe(Some(self.table.table), observed)
    }

    /// One collective's table of `osu tune`, with the algorithm of each row.
    pub fn gains(
        &mut self,
        table: Table,
        comments: &[&str],
        rows: Vec<(Row, &str)>,
        mut facts: BTreeMap<String, String>,
    ) -> Result<(), Failure> {
        self.begin(table);
        self.output()
            .gains(&self.table, comments, rows[0].0.size.is_some())?;
        for (row, algorithm) in rows {
            let size = row.size.map(|size| format!("_{size}")).unwrap_or_default();
            facts.insert(format!("algorithm{size}"), algorithm.to_owned());
            let row = self.complete(row)?;
            self.output().gain(row, algorithm)?;
        }
        self.observe(Some(self.table.table), facts)
    }

    /// Adds the row's place and time and the whole job's counters, and looks for causes in it.
    fn complete(&mut self, row: Row) -> Result<Row, Failure> {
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
        if !row.ranks.is_empty() {
            diagnosis::summarize(&self.run, &mut row);
            self.diagnosis.observe(&self.run, &self.table, &row);
            self.network.observe(&self.table, &row);
        }
        Ok(row)
    }

    /// Closes the record, if it was opened, and gives the job's result.
    pub fn close(
        &mut self,
        result: Result<(), Failure>,
        hosts: Vec<Network>,
        signal: Option<&str>,
    ) -> Result<(), Failure> {
        if self.output.is_none() {
            return result;
        }
        let result = result
            .and(self.fabric.map_or(Ok(()), |fabric| fabric.carried(&hosts)))
            .and(self.extras.close())
            .and(self.warn(&self.causes()))
            .and(self.describe_network(hosts, signal));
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

    fn causes(&self) -> Vec<Warning> {
        let mut warnings = self.wires.warnings(|ledger| self.network.warnings(ledger));
        let is = |warning: &Warning, cause: Cause| warning.cause == cause.name;
        // Waiting for a lost packet shows in none of the CPU's counters.
        let lost_packets = warnings.iter().any(|found| is(found, cause::PACKET_LOSS));
        let others = self.diagnosis.warnings().into_iter();
        warnings.extend(others.filter(|found| !(lost_packets && is(found, cause::UNKNOWN))));
        warnings
    }

    fn describe_network(&self, hosts: Vec<Network>, signal: Option<&str>) -> Result<(), Failure> {
        if !self.output().writes_record() {
            return Ok(());
        }
        (hosts.into_iter()).try_for_each(|host| self.output().write(&Line::Network(host)))?;
        let settings = library::settings(signal);
        self.output().write(&Line::LibrarySettings(settings))
    }

    pub(super) fn output(&self) -> MutexGuard<'_, Output> {
        self.output
            .as_ref()
            .expect("the recorder is open")
            .lock()
            .expect("a panic ends the job")
    }
}
