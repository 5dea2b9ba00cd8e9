//! Picks the runs on two hosts out of the logs that pass by, and keeps a few figures of each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::names::{self, Hosts};
use super::reading::{Aspect, Sizes};
use super::{PairMap, Reading, judge};
use crate::data::{Log, Shape, Table};
use crate::study_folder::LAUNCH_LOG;

/// Each folder is a map of its own, since other folders may hold other environments.
#[derive(Default)]
pub struct Gatherer {
    folders: BTreeMap<PathBuf, Runs>,
}

#[derive(Default)]
pub(super) struct Runs {
    /// The best of a pair's runs in each direction, since a disturbance can only slow one.
    pub figures: BTreeMap<(Aspect, Shape, Sizes), BTreeMap<Hosts, Reading>>,
    /// The first reason of each pair.
    pub failures: BTreeMap<Hosts, String>,
    /// Files that are named after a pair, and hold no results.
    pub blanks: BTreeMap<Hosts, String>,
    /// The pairs after which files with results are named.
    pub named: BTreeSet<Hosts>,
    /// Files with results, but no word of their hosts.
    pub unplaced: usize,
}

impl Gatherer {
    pub fn add(&mut self, log: &Log) {
        // A study's environments differ on purpose.
        if log.source.ends_with(LAUNCH_LOG) {
            return;
        }
        let path = Path::new(&log.source);
        let named_by = |path: &Path| names::in_file_name(&path.file_name()?.to_string_lossy());
        let naming = (path.ancestors().take(2)).find_map(|path| Some((path, named_by(path)?)));
        let (path, named) = naming.map_or((path, None), |(path, hosts)| (path, Some(hosts)));
        let folder = path.parent().unwrap_or(path).to_owned();
        let runs = self.folders.entry(folder).or_default();

        let source: Rc<str> = log.source.as_str().into();
        let mut is_unplaced = false;
        for table in log.tables.iter().filter(|table| may_be_a_link(table)) {
            let stated = match table.hosts.is_empty() {
                true => table.command.as_deref().and_then(names::in_command),
                false => Some(table.hosts.clone()),
            };
            is_unplaced |= stated.is_none() && named.is_none();
            let hosts = stated.map_or(named.clone(), |hosts| {
                names::two(hosts.iter().map(String::as_str))
            });
            if let Some(hosts) = hosts {
                runs.add(hosts, table, &source);
            }
        }
        runs.unplaced += usize::from(is_unplaced);
        let Some(hosts) = named else { return };
        if let Some(why) = log.failures.first() {
            runs.fail(hosts.clone(), why, &source);
        }
        if log.is_empty() {
            runs.blanks.insert(hosts, log.source.clone());
        } else {
            runs.named.insert(hosts);
        }
    }

    pub fn finish(self) -> Vec<PairMap> {
        let map = |(folder, runs): (PathBuf, Runs)| {
            let name = Some(folder.display().to_string()).filter(|name| !name.is_empty());
            judge::map(name.unwrap_or_else(|| ".".to_owned()), &runs)
        };
        self.folders.into_iter().filter_map(map).collect()
    }
}

fn may_be_a_link(table: &Table) -> bool {
    let is_on_one_node = (table.run.as_ref()).is_some_and(|run| run.nodes.len() == 1);
    !table.shape.is_link_map() && !is_on_one_node
}

impl Runs {
    fn add(&mut self, hosts: Hosts, table: &Table, source: &Rc<str>) {
        if let Some(why) = &table.failure {
            return self.fail(hosts, why, source);
        }
        for aspect in Aspect::ALL {
            let Some((sizes, value)) = aspect.of_table(table) else {
                continue;
            };
            let key = (aspect, table.shape.clone(), sizes);
            let readings = self.figures.entry(key).or_default();
            let is_better = |known: &Reading| aspect.slowdown(value, known.value) < 1.0;
            if readings.get(&hosts).is_none_or(is_better) {
                let source = Rc::clone(source);
                readings.insert(hosts.clone(), Reading { value, source });
            }
        }
    }

    fn fail(&mut self, hosts: Hosts, why: &str, source: &str) {
        (self.failures.entry(hosts)).or_insert_with(|| format!("{source}: {why}"));
    }
}
