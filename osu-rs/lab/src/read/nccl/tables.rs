//! Turns a run of nccl-tests into a table for each sweep and pass, and says what is wrong with each.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use osu_model::metric;
use osu_model::peer::Tool;

use super::options::Options;
use super::run::{Device, Run, Sweep};
use crate::data::{self, Row, Shape, Table, observed};
use crate::read::{flaws, gaps};
use crate::words;

impl Run {
    fn tool(&self) -> Tool {
        let is_amds = |device: &Device| {
            ["AMD", "Instinct", "Radeon"]
                .iter()
                .any(|word| device.model.contains(word))
        };
        match self.is_rccl || self.devices.iter().any(is_amds) {
            true => Tool::RcclTests,
            false => Tool::NcclTests,
        }
    }

    /// What all its tables have in common.
    fn template(&self) -> Table {
        let tool = self.tool();
        let library = if tool == Tool::RcclTests {
            "RCCL"
        } else {
            "NCCL"
        };
        let hosts = data::distinct(self.devices.iter().map(|device| &*device.host));
        let spans_hosts = (self.devices.first())
            .map(|first| self.own_group().any(|device| device.host != first.host));
        let models = data::distinct(self.devices.iter().map(|device| &*device.model));
        let facts = [
            (
                observed::LIBRARY,
                self.library_version
                    .as_ref()
                    .map(|version| format!("{library} {version}")),
            ),
            (
                observed::GPU,
                Some(models.join(", ")).filter(|models| !models.is_empty()),
            ),
            (
                observed::NODES,
                (!hosts.is_empty()).then(|| hosts.len().to_string()),
            ),
        ];
        let mut observed = self.transport.observed(spans_hosts);
        observed.extend(stated(facts).chain(self.observed.clone()));
        let groups = BTreeSet::from_iter(self.devices.iter().map(|device| device.group)).len();
        let settings = [
            ("mode", self.options.as_ref().map(Options::mode)),
            ("groups", (groups > 1).then(|| groups.to_string())),
        ];
        Table {
            // Unnamed runs are told apart by their order in the file, as OMB's tables are.
            launch: self.collective.as_ref().map(|_| 1),
            shape: Shape {
                benchmark: (self.collective.as_ref())
                    .map_or_else(|| tool.unnamed(), |name| tool.benchmark(name)),
                ranks: self.rank_count(),
                settings: stated(settings).collect(),
                ..Shape::default()
            },
            program: Some(match &self.version {
                Some(version) => format!("{} {version}", tool.name()),
                None => tool.name().to_owned(),
            }),
            command: self.command.clone(),
            warnings: Vec::from_iter(self.transport.finding(library, &hosts, spans_hosts)),
            hosts,
            observed,
            ..Table::default()
        }
    }

    fn settings(&self, sweep: &Sweep) -> Vec<(&'static str, Option<String>)> {
        let redop = sweep
            .redop
            .clone()
            .filter(|redop| !matches!(&**redop, "" | "none"));
        let root = sweep
            .root
            .filter(|root| *root >= 0)
            .map(|root| root.to_string());
        if self.collective.is_some() {
            return vec![("redop", redop), ("root", root)];
        }
        // This names no collective, but shows of many unnamed tables that they are not alike.
        let cells = [
            sweep
                .redop
                .as_ref()
                .map(|_| format!("redop {}", redop.as_deref().unwrap_or("none"))),
            root.map(|root| format!("root {root}")),
            sweep
                .bytes_per_count
                .map(|bytes| format!("size {bytes} × count")),
        ];
        vec![(
            data::COLUMNS,
            Some(Vec::from_iter(cells.into_iter().flatten()).join(", ")),
        )]
    }

    /// Says so if the heading or the sizes show that `rows` are not all that there were.
    fn loss(&self, rows: &[Row]) -> Option<String> {
        let expected = self.options.as_ref().and_then(Options::sizes);
        // `-N` repeats the sweep.
        if expected.is_some_and(|sizes| (rows.len() as u64).is_multiple_of(sizes)) {
            return None;
        }
        let gaps = gaps::describe(&Vec::from_iter(rows.iter().filter_map(|row| row.size)));
        let rows = words::count(rows.len(), "row");
        gaps.or(expected.map(|sizes| format!("it has {rows} where its heading asks for {sizes}")))
    }

    /// Equal for the text and the JSON of one launch, which has more digits.
    fn fingerprint(&self, rows: &[Row]) -> Option<u64> {
        // A crash leaves the JSON with fewer rows than the text.
        const ROWS: usize = 8;
        let first = self.devices.first().filter(|_| self.has_twin)?;
        let mut hasher = DefaultHasher::new();
        (first.pid, &first.host).hash(&mut hasher);
        for (_, time) in rows.iter().take(ROWS).filter_map(|row| row.values.first()) {
            let mut printed = (0..=2).rev().map(|decimals| format!("{time:.decimals$}"));
            printed.find(|cell| cell.len() <= 7).hash(&mut hasher);
        }
        Some(hasher.finish())
    }

    pub fn into_tables(mut self) -> Vec<Table> {
        let template = self.template();
        let table = || Table {
            launch: template.launch,
            observed: template.observed.clone(),
            warnings: template.warnings.clone(),
            ..template.sequel()
        };
        // A log that starts at the header is an excerpt, which may also stop where it likes.
        let is_cut = self.options.is_some() && self.out_of_bounds.is_none();
        let death = (self.failure.take())
            .or(is_cut.then(|| "the log ends before the run's closing lines".to_owned()));
        let mut sweeps = std::mem::take(&mut self.sweeps);
        let rows = sweeps
            .iter_mut()
            .flat_map(|sweep| &mut sweep.passes)
            .flat_map(|(_, rows)| rows);
        let verdicts = rows
            .flat_map(|row| &mut row.values)
            .filter(|(name, _)| name == metric::VALIDATION_PASSED);
        let mut has_wrong_row = false;
        for (_, passed) in verdicts {
            if self.has_estimates && self.out_of_bounds == Some(0) {
                *passed = 1.0;
            }
            has_wrong_row |= *passed == 0.0;
        }
        let unplaced = self
            .out_of_bounds
            .filter(|count| *count > 0 && !has_wrong_row);
        let unplaced = unplaced.map(|count| {
            format!(
                "validation found wrong data in {}",
                words::count(count, "check")
            )
        });

        let mut tables = Vec::new();
        let (count, damage) = (sweeps.len(), self.flaws.describe());
        for (mut sweep, number) in sweeps.into_iter().zip(1..) {
            let death = death.clone().filter(|_| number == count);
            for (pass, rows) in std::mem::take(&mut sweep.passes) {
                let mut table = table();
                table.shape.datatype = Some(sweep.datatype.clone());
                table.shape.pass = pass.map(str::to_owned);
                table.shape.settings.extend(stated(self.settings(&sweep)));
                let loss = self.loss(&rows).filter(|_| death.is_none());
                let failure = flaws::joined([death.clone(), wrong_sizes(&rows), unplaced.clone()]);
                flaws::blame(&mut table, failure, damage.clone().or(loss));
                table.fingerprint = self.fingerprint(&rows);
                table.rows = rows;
                tables.push(table);
            }
        }
        if tables.is_empty() {
            let failure = flaws::joined([death, damage]);
            let failure = failure.or_else(|| Some("the log holds only its heading".to_owned()));
            tables.push(Table { failure, ..table() });
        }
        tables
    }
}

fn stated(
    facts: impl IntoIterator<Item = (&'static str, Option<String>)>,
) -> impl Iterator<Item = (String, String)> {
    (facts.into_iter()).filter_map(|(name, value)| Some((name.to_owned(), value?)))
}

fn wrong_sizes(rows: &[Row]) -> Option<String> {
    let wrong = rows
        .iter()
        .filter(|row| row.value(metric::VALIDATION_PASSED) == Some(0.0));
    let sizes = Vec::from_iter(wrong.filter_map(|row| Some(row.size?.to_string())));
    (!sizes.is_empty()).then(|| {
        format!(
            "validation found wrong data at size {}",
            words::some_of(sizes, 3)
        )
    })
}
