//! The JSON Lines records of osu-rs, which may lie among other lines.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;
use osu_model::completeness;
use osu_model::peer::{self, Tool};
use osu_model::record::{self, End, FORMAT_VERSION, Line, Links, Run, Skipped, Warning};
use serde::{Deserialize, Serialize};

use super::lines::LINKS_START;
use super::omb::is_fan;
use super::prefix::Prefix;
use crate::data::{self, Log, Row, Shape, Table};
use crate::link_map::{self, LinkMap};
use crate::network::{Network, Settings};
use crate::version::check_version;
use crate::words;

/// The line with which a study opens each log. It states what C OMB's output does not.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, tag = "type", rename = "launch")]
pub struct LaunchLine {
    pub format_version: u32,
    pub benchmark: String,
    pub ranks: u32,
    pub options: Option<String>,
    pub traced: bool,
    pub command: String,
}

impl LaunchLine {
    pub const FORMAT_VERSION: u32 = 1;

    /// Fills in what the table does not state itself.
    pub(super) fn describe(&self, table: &mut Table) {
        let shape = &mut table.shape;
        let is_unnamed = peer::is_unnamed(&shape.benchmark)
            && Tool::of(&shape.benchmark) == Tool::of(&self.benchmark);
        if is_fan(&self.benchmark) || (is_unnamed && Tool::of(&self.benchmark) != Tool::Omb) {
            shape.benchmark.clone_from(&self.benchmark);
        }
        shape.ranks.get_or_insert(self.ranks);
        shape.options.clone_from(&self.options);
        shape.traced |= self.traced;
        table.launch.get_or_insert(1);
        table.command = Some(self.command.clone());
    }
}

/// The kind of a line, and the part of a `row` line that is used here. Reading the whole
/// [`record::Row`] would hold every rank's samples in memory.
#[derive(Deserialize)]
struct Outline {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    table: Option<u32>,
    #[serde(default)]
    size: Option<u64>,
    #[serde(default)]
    metrics: BTreeMap<String, Option<f64>>,
}

/// A record whose `end` line has not come yet.
struct Open {
    launch: u32,
    run: Rc<Run>,
    hosts: Vec<String>,
    /// From the record's table numbers to places in [`Reader::tables`].
    tables: BTreeMap<u32, usize>,
    warnings: Vec<Warning>,
    observed: Vec<record::Observed>,
    network: Option<Network>,
    settings: Option<Settings>,
    rows: u64,
    map: Option<link_map::Draft>,
}

#[derive(Default)]
pub struct Reader {
    open: HashMap<Prefix, Open>,
    launches: u32,
    starts: Vec<f64>,
    tables: Vec<Table>,
    maps: Vec<LinkMap>,
    skipped: Vec<Skipped>,
    failures: Vec<String>,
    /// Rows whose `run` or `table` line is missing or damaged.
    orphans: usize,
    first_damage: Option<String>,
    pub launch_line: Option<LaunchLine>,
}

impl Reader {
    /// Gives whether the line belongs to a record.
    pub fn line(&mut self, line: &str, number: usize) -> Result<bool> {
        let Some((before, json)) =
            memchr::memchr(b'{', line.as_bytes()).map(|start| line.split_at(start))
        else {
            return Ok(false);
        };
        // A large map is nearly all such lines, which are then read only once.
        if json.starts_with(LINKS_START)
            && let Ok(links) = serde_json::from_str::<Links>(json)
        {
            self.draft(&Prefix::learn(before))
                .into_iter()
                .for_each(|draft| draft.add(&links));
            return Ok(true);
        }
        // Another stream's text may follow on the same line.
        let mut values = serde_json::Deserializer::from_str(json).into_iter::<Outline>();
        let outline = match values.next() {
            Some(Ok(outline)) => outline,
            Some(Err(error)) => return Ok(self.damaged(json, number, &error)),
            None => return Ok(false),
        };
        let json = &json[..values.byte_offset()];
        let prefix = Prefix::learn(before);
        match outline.kind.as_str() {
            "row" => self.row(&prefix, outline),
            // Not as a `Line`, which would hold each number twice over on the way.
            "links" => match (serde_json::from_str::<Links>(json), self.draft(&prefix)) {
                (Ok(links), Some(draft)) => draft.add(&links),
                (Ok(_), None) => {}
                (Err(error), _) => return Ok(self.damaged(json, number, &error)),
            },
            "launch" => {
                let Ok(launch) = serde_json::from_str::<LaunchLine>(json) else {
                    return Ok(false);
                };
                check_version(
                    "study log",
                    launch.format_version,
                    LaunchLine::FORMAT_VERSION,
                )?;
                self.launch_line = Some(launch).filter(|launch| launch.format_version > 0);
            }
            _ => match Line::from_json(json) {
                Ok(Line::Run(run)) if run.format_version > 0 => self.start(prefix, *run)?,
                Ok(Line::Table(table)) => self.table(&prefix, table),
                Ok(Line::Warning(warning)) => {
                    if let Some(open) = self.open.get_mut(&prefix) {
                        open.warnings.push(warning);
                    }
                }
                Ok(Line::Observed(observed)) => {
                    if let Some(open) = self.open.get_mut(&prefix) {
                        open.observed.push(observed);
                    }
                }
                Ok(Line::Network(host)) => {
                    if let Some(open) = self.open.get_mut(&prefix) {
                        open.network.get_or_insert_default().add(&host);
                    }
                }
                Ok(Line::LibrarySettings(settings)) => {
                    if let Some(open) = self.open.get_mut(&prefix) {
                        open.settings = Settings::new(settings);
                    }
                }
                Ok(Line::Skipped(skipped)) => self.skipped.push(skipped),
                Ok(Line::LinkMap(plan)) => {
                    if let Some(open) = self.open.get_mut(&prefix) {
                        open.map = Some(link_map::Draft::new(&open.run, plan));
                    }
                }
                Ok(
                    line @ (Line::LinkSizes(_)
                    | Line::LinkGroups(_)
                    | Line::Slow(_)
                    | Line::Bottleneck(_)
                    | Line::LinkOutcome(_)),
                ) => {
                    if let Some(draft) = self.draft(&prefix) {
                        draft.note(line);
                    }
                }
                Ok(Line::End(end)) => self.close(&prefix, Some(end)),
                Err(error) => return Ok(self.damaged(json, number, &error)),
                _ => return Ok(false),
            },
        }
        Ok(true)
    }

    /// Gives whether `json`, which could not be read, has the type of a record's line.
    fn damaged(&mut self, json: &str, number: usize, error: &serde_json::Error) -> bool {
        let kind = json
            .split_once("\"type\":")
            .and_then(|(_, rest)| rest.split('"').nth(1));
        let is_ours = kind.is_some_and(|kind| {
            let bare = serde_json::json!({ "type": kind });
            serde_json::from_value(bare).is_ok_and(|line: Line| line != Line::Unknown)
        });
        if is_ours && self.first_damage.is_none() {
            let error = error.to_string().replace(" at line 1 ", " at ");
            self.first_damage = Some(format!(
                "line {number} is a damaged line of a record: {}",
                words::shorten(&error, 160)
            ));
        }
        is_ours
    }

    fn draft(&mut self, prefix: &Prefix) -> Option<&mut link_map::Draft> {
        self.open.get_mut(prefix)?.map.as_mut()
    }

    pub fn has_records(&self) -> bool {
        self.launches > 0
    }

    fn start(&mut self, prefix: Prefix, run: Run) -> Result<()> {
        check_version("record", run.format_version, FORMAT_VERSION)?;
        let run = run.named_by_node();
        self.close(&prefix, None);
        self.launches += 1;
        self.starts.extend((run.time > 0.0).then_some(run.time));
        let open = Open {
            launch: self.launches,
            hosts: data::distinct(run.ranks.iter().map(|rank| rank.host.as_str())),
            run: Rc::new(run),
            tables: BTreeMap::new(),
            warnings: Vec::new(),
            observed: Vec::new(),
            network: None,
            settings: None,
            rows: 0,
            map: None,
        };
        self.open.insert(prefix, open);
        Ok(())
    }

    fn table(&mut self, prefix: &Prefix, table: record::Table) {
        let Some(open) = self.open.get_mut(prefix) else {
            return;
        };
        open.tables.insert(table.table, self.tables.len());
        let run = &open.run;
        self.tables.push(Table {
            launch: Some(open.launch),
            shape: Shape {
                benchmark: table.benchmark,
                datatype: table.datatype,
                ranks: u32::try_from(run.ranks.len())
                    .ok()
                    .filter(|&ranks| ranks > 0),
                options: None,
                pass: table.pass,
                traced: run.traced,
                settings: table.settings,
            },
            program: Some(format!("osu-rs {}", run.osu_rs_version)),
            command: Some(shell_words::join(&run.arguments)),
            hosts: open.hosts.clone(),
            run: Some(Rc::clone(run)),
            ..Table::default()
        });
    }

    fn row(&mut self, prefix: &Prefix, row: Outline) {
        let place = self.open.get_mut(prefix).and_then(|open| {
            let index = *open.tables.get(&row.table?)?;
            open.rows += 1;
            Some(index)
        });
        let Some(index) = place else {
            self.orphans += usize::from(!row.metrics.is_empty());
            return;
        };
        let values = row
            .metrics
            .into_iter()
            .filter_map(|(name, value)| Some((name.into(), value?)));
        self.tables[index].rows.push(Row {
            size: row.size,
            values: values.collect(),
        });
    }

    fn close(&mut self, prefix: &Prefix, end: Option<End>) {
        let Some(open) = self.open.remove(prefix) else {
            return;
        };
        let concerned = |table: Option<u32>| {
            let numbers = table.map_or(0..=u32::MAX, |table| table..=table);
            open.tables.range(numbers).map(|(_, &index)| index)
        };
        for warning in &open.warnings {
            concerned(warning.table)
                .for_each(|index| self.tables[index].warnings.push(warning.clone()));
        }
        for observed in &open.observed {
            concerned(observed.table)
                .for_each(|index| self.tables[index].observed.extend(observed.facts.clone()));
        }
        let (network, settings) = (open.network.map(Rc::new), open.settings.map(Rc::new));
        for index in concerned(None) {
            self.tables[index].network.clone_from(&network);
            self.tables[index].library_settings.clone_from(&settings);
        }
        let map = open.map.map(link_map::Draft::finish);
        let lost_links = map.as_ref().and_then(LinkMap::loss);
        self.maps.extend(map);
        let shortfall = completeness::check(end.as_ref(), open.rows).err();
        let Some(failure) = shortfall.map(|why| why.to_string()).or(lost_links) else {
            return;
        };
        match open.tables.values().max() {
            Some(&last) => self.tables[last].failure = Some(failure),
            None => self.failures.push(failure),
        }
    }

    pub fn finish(mut self, log: &mut Log) {
        for prefix in self.open.keys().cloned().collect::<Vec<_>>() {
            self.close(&prefix, None);
        }
        if self.orphans > 0 {
            let rows = words::count(self.orphans, "row");
            self.failures.push(format!(
                "a record's `run` or `table` line is missing for {rows}"
            ));
        }
        log.record_starts = self.starts;
        log.remarks.extend(self.first_damage);
        log.tables.append(&mut self.tables);
        self.maps
            .iter_mut()
            .for_each(|map| map.source.clone_from(&log.source));
        // Beside a record on standard output, standard error repeats the findings.
        let recorded = self.maps.iter().flat_map(|map| &map.slow);
        let recorded: HashSet<_> = recorded.map(ToString::to_string).collect();
        log.printed_findings
            .retain(|slow| !recorded.contains(&slow.to_string()));
        log.maps.append(&mut self.maps);
        log.skipped.append(&mut self.skipped);
        log.failures.append(&mut self.failures);
    }
}
