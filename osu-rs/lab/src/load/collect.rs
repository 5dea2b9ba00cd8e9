//! Folds logs into a side, one at a time, so that memory holds only the compared values.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::rc::Rc;

use osu_model::{metric, peer};

use super::selection::{Selection, Tables};
use super::side::{Kind, Side};
use crate::data::{Log, Shape, Table};
use crate::pair_map::Gatherer;
use crate::soak::Soak;
use crate::study_folder::LAUNCH_LOG;
use crate::{stats, words};

/// How often one shape occurs in a file.
#[derive(Default)]
struct Repeats {
    files: usize,
    most: u32,
    /// Whether the data says that the repeats come from one launch.
    within_launch: bool,
}

pub struct Collector<'a> {
    selection: &'a Selection,
    side: Side,
    repeats: BTreeMap<Shape, Repeats>,
    fingerprints: HashSet<u64>,
    copies: usize,
    pairs: Gatherer,
    folders: BTreeSet<String>,
    /// In the order in which they ran.
    pub passes: Vec<String>,
    known_passes: HashSet<String>,
    pub available_metrics: BTreeSet<String>,
    /// The metrics that are kept beside each table's main figure.
    pub beside: Vec<String>,
}

impl<'a> Collector<'a> {
    pub fn new(label: String, selection: &'a Selection) -> Self {
        Self {
            selection,
            side: Side {
                label,
                ..Side::default()
            },
            repeats: BTreeMap::new(),
            fingerprints: HashSet::new(),
            copies: 0,
            pairs: Gatherer::default(),
            folders: BTreeSet::new(),
            passes: Vec::new(),
            known_passes: HashSet::new(),
            available_metrics: BTreeSet::new(),
            beside: Vec::new(),
        }
    }

    pub fn note(&mut self, note: Option<String>) {
        self.side.notes.extend(note);
    }

    pub fn add(&mut self, mut log: Log) {
        self.pairs.add(&log);
        log.tables
            .retain(|table| self.selection.wants_benchmark(&table.shape.benchmark));
        if self.selection.surveys {
            self.side.survey.add_faults(&log);
        }
        self.side.failures.extend(log.failure_reports());
        let findings = log.printed_findings.iter().map(ToString::to_string);
        let remarks = log.remarks.iter().cloned().chain(findings);
        (self.side.notes).extend(remarks.map(|remark| format!("{}: {remark}", log.source)));
        if log.has_rows() && !log.source.ends_with(LAUNCH_LOG) {
            self.folders.extend(
                Path::new(&log.source)
                    .parent()
                    .map(|folder| folder.display().to_string()),
            );
        }
        self.side
            .soaks
            .extend(Soak::all_in(&log, |size| self.selection.wants_size(size)));
        self.side.maps.append(&mut log.maps);
        log.skipped
            .retain(|skipped| !self.side.skipped.contains(skipped));
        self.side.skipped.append(&mut log.skipped);
        self.add_tables(&log);
    }

    /// Takes only the figures and their facts, and leaves the log to its owner.
    pub fn add_tables(&mut self, log: &Log) {
        let source: Rc<str> = log.source.as_str().into();
        let mut positions = HashMap::new();
        let selection = self.selection;
        let is_wanted = |table: &&Table| selection.wants_benchmark(&table.shape.benchmark);
        for table in log.tables.iter().filter(is_wanted) {
            let position = positions.entry((table.launch, &table.shape)).or_insert(0);
            *position += 1;
            if self
                .selection
                .table
                .is_some_and(|wanted| wanted != *position)
            {
                continue;
            }
            if fingerprint(table, *position).is_some_and(|print| !self.fingerprints.insert(print)) {
                self.copies += 1;
                continue;
            }
            let position = if self.selection.table.is_some() {
                1
            } else {
                *position
            };
            let repeats = self.repeats.entry(table.shape.clone()).or_default();
            repeats.files += usize::from(position == 1);
            repeats.most = repeats.most.max(position);
            repeats.within_launch |= position > 1 && table.launch.is_some();
            self.add_table(table, position, &source);
            if self.selection.surveys {
                (self.side.survey).add(table, position, &source, self.selection);
            }
        }
    }

    fn add_table(&mut self, table: &Table, position: u32, source: &Rc<str>) {
        let pass = table.shape.pass.clone();
        self.passes
            .extend(pass.filter(|pass| self.known_passes.insert(pass.clone())));
        let Some(first) = table.rows.first() else {
            return;
        };
        let offered = || first.values.iter().map(|(name, _)| &**name);
        let metrics: Vec<&str> = if !self.selection.metric.is_empty() {
            self.available_metrics.extend(offered().map(str::to_owned));
            self.selection.metric.iter().map(String::as_str).collect()
        } else if let Some(main) = table.main_metric(first) {
            vec![main]
        } else {
            offered()
                .filter(|name| name.starts_with("window"))
                .collect()
        };
        // Such sizes are selected once they have been converted.
        let may_convert = self.selection.across_tools
            && peer::counterparts(&table.shape.benchmark).next().is_some();
        let beside = self.beside.iter().map(String::as_str);
        for name in metrics.into_iter().chain(beside).collect::<BTreeSet<_>>() {
            let valid = table.rows.iter().filter(|row| {
                (may_convert || self.selection.wants_size(row.size))
                    && row.value(metric::VALIDATION_PASSED) != Some(0.0)
            });
            let mut found: Vec<_> = valid
                .filter_map(|row| Some((row, row.value(name)?)))
                .collect();
            if found.is_empty() {
                continue;
            }
            let kind = Kind {
                shape: table.shape.clone(),
                metric: name.to_owned(),
                position: Some(position),
                environment: None,
            };
            let series = self.side.series.entry(kind).or_default();
            series.facts.add(table);
            found.sort_by_key(|(row, _)| row.size);
            // A launch that measures a size many times is still one observation.
            for rows in found.chunk_by(|a, b| a.0.size == b.0.size) {
                let (row, value) = rows[0];
                let cell = series.cells.entry(row.size).or_default();
                cell.values.push(if rows.len() == 1 {
                    value
                } else {
                    stats::median_of(rows.iter().map(|row| row.1)).unwrap_or(value)
                });
                cell.sources.push(Rc::clone(source));
                if self.beside.is_empty() {
                    cell.companions.add(rows.iter().map(|row| row.0), name);
                }
                cell.note_iterations(row.value(metric::ITERATIONS).map(|count| [count as u64; 2]));
            }
        }
    }

    pub fn finish(mut self) -> Side {
        let apart = |shape: &Shape| {
            let repeats = &self.repeats[shape];
            repeats.most > 1
                && match self.selection.tables {
                    _ if repeats.within_launch => true,
                    Tables::Apart => true,
                    Tables::Launches => false,
                    // Nothing says that they measure the same.
                    Tables::Auto if peer::is_unnamed(&shape.benchmark) => true,
                    // Many files with a few tables each are launches with several sweeps;
                    // few files with many tables are a shell loop's output.
                    Tables::Auto => repeats.files >= repeats.most as usize,
                }
        };
        self.side.survey.pool(apart);
        for (mut kind, series) in std::mem::take(&mut self.side.series) {
            kind.position = kind.position.filter(|_| apart(&kind.shape));
            let position = kind.position;
            let pooled = self.side.series.entry(kind).or_default();
            pooled.position = position;
            pooled.merge(series);
        }
        self.side
            .series
            .values_mut()
            .flat_map(|series| series.cells.values_mut())
            .for_each(|cell| cell.sort());

        self.side.pair_maps = self.pairs.finish();
        let notes = &mut self.side.notes;
        let mut repeated: BTreeMap<_, BTreeSet<String>> = BTreeMap::new();
        for map in &self.side.pair_maps {
            notes.push(format!(
                "pools runs on different hosts, with {}",
                map.verdict()
            ));
        }
        for (shape, repeats) in self.repeats.iter().filter(|(_, repeats)| repeats.most > 1) {
            let treatment = match (repeats.within_launch, apart(shape)) {
                (true, _) => "they come from one launch and are kept apart",
                (false, true) => {
                    "they are kept apart by their order (--tables launches pools them, --table N picks one)"
                }
                (false, false) => {
                    "each counts as a launch (--tables apart keeps them apart, --table N picks one)"
                }
            };
            repeated
                .entry((repeats.most, treatment))
                .or_default()
                .insert(shape.benchmark.clone());
        }
        for ((most, treatment), names) in repeated {
            let names = words::some_of(names, 3);
            notes.push(format!(
                "files hold several tables of {names}, up to {most}; {treatment}"
            ));
        }
        let names = BTreeSet::from_iter(self.repeats.keys().map(|shape| &shape.benchmark));
        for name in names.into_iter().filter(|name| peer::is_unnamed(name)) {
            notes.push(format!(
                "the logs of {name} do not name their benchmark, so make sure that they all ran the same one"
            ));
        }
        if self.copies > 0 {
            notes.push(format!(
                "left out {} that copy a record already read",
                words::count(self.copies, "table")
            ));
        }
        if self.folders.len() > 1 {
            let count = self.folders.len();
            notes.push(format!(
                "pools the launches of {count} folders: {}",
                words::some_of(self.folders, 3)
            ));
        }
        self.side
    }
}

/// Equal for two copies of one record, such as a pod's log and its `--output` file.
fn fingerprint(table: &Table, position: u32) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    if let Some(print) = table.fingerprint {
        (print, &table.shape.benchmark, &table.shape.pass).hash(&mut hasher);
        return Some(hasher.finish());
    }
    let run = table.run.as_ref().filter(|run| run.time > 0.0)?;
    (run.time.to_bits(), position, &table.shape).hash(&mut hasher);
    table
        .rows
        .iter()
        .flat_map(|row| &row.values)
        .for_each(|(_, value)| value.to_bits().hash(&mut hasher));
    Some(hasher.finish())
}
