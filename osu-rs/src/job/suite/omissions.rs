//! What a suite leaves out, for the record and for standard error. Only rank 0 keeps it.

use osu_model::record::{Line, Skipped};

use super::outline::Row;
use crate::failure::Failure;
use crate::job::Recorder;
use crate::output::Output;
use crate::plan::Plan;

#[derive(Default)]
pub struct Omissions {
    /// Each reason, and the benchmarks that it concerns.
    reasons: Vec<(Failure, Vec<&'static str>)>,
    /// Whether the budget left out a whole benchmark.
    pub lacked_time: bool,
}

impl Omissions {
    pub fn add(
        &mut self,
        name: &'static str,
        reason: Failure,
        recorder: &Recorder,
    ) -> Result<(), Failure> {
        let line = Line::Skipped(Skipped {
            benchmark: name.into(),
            reason: reason.to_string(),
        });
        match self.reasons.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, names)) => names.push(name),
            None => self.reasons.push((reason, vec![name])),
        }
        recorder.output().write(&line)
    }

    pub fn for_time(&mut self, name: &'static str, recorder: &Recorder) -> Result<(), Failure> {
        self.lacked_time = true;
        let reason = Failure::Run("--budget left no time for it".into());
        self.add(name, reason, recorder)
    }

    /// Some `rows` of a benchmark that ran. The sizes are in bytes, as in its table.
    pub fn sizes(&mut self, plan: &Plan, rows: &[Row], recorder: &Recorder) -> Result<(), Failure> {
        for rows in rows.chunk_by(|one, other| one.table == other.table) {
            let datatype = match plan.sweeps.len() {
                1 => String::new(),
                _ => format!(" of {}", plan.sweeps[rows[0].table].datatype.name()),
            };
            let sizes = Vec::from_iter(rows.iter().map(|row| row.size.to_string())).join(", ");
            let reason =
                format!("only these sizes{datatype}, for which --budget left no time: {sizes}");
            self.add(plan.spec.entry.name, Failure::Run(reason), recorder)?;
        }
        Ok(())
    }

    /// That reason, and the first benchmark that it kept out.
    pub fn commonest(&self) -> Option<(&Failure, &'static str)> {
        let (reason, names) = self.reasons.iter().max_by_key(|(_, names)| names.len())?;
        Some((reason, names[0]))
    }

    pub fn tell(&self, output: &Output) {
        for (reason, names) in &self.reasons {
            output.remark(&format!("skipped {}: {reason}", names.join(", ")));
        }
    }
}
