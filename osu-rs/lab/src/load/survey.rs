//! What `explain` needs of a side: more of each row than its main figure, and the evidence.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use osu_model::metric;
use osu_model::peer::Tool;
use osu_model::record::Run;

use super::input::side_folder;
use super::selection::Selection;
use crate::data::{Log, Row, Shape, Table, observed};
use crate::health;
use crate::network::{Network, Settings};

/// Launches word one cause with other figures each, so only the first wordings are kept.
const MOST_MESSAGES: usize = 8;

#[derive(Debug, Default)]
pub struct Survey {
    pub setups: BTreeMap<Likeness, Setup>,
    pub failures: Vec<String>,
    pub link_faults: Vec<String>,
    /// What the readers passed over.
    pub remarks: Vec<String>,
    /// By cause.
    pub warnings: BTreeMap<String, Warned>,
    /// The file, and its launch, that the last table came from.
    last_launch: Option<(Rc<str>, Option<u32>)>,
    pub launches: usize,
}

/// Launches are explained together only if all of this is equal.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Likeness {
    pub folder: PathBuf,
    tool: Tool,
    carriers: Option<Vec<String>>,
    stated_network: Option<String>,
    settings: Option<u64>,
    /// The library, its transports, and whether there were several nodes and hosts.
    run: Option<(String, Option<String>, [bool; 2])>,
}

/// Launches that took the same path.
#[derive(Debug)]
pub struct Setup {
    /// The file and the opening line of the first.
    pub source: Rc<str>,
    pub run: Option<Rc<Run>>,
    pub tool: Tool,
    /// What the first log of another tool tells, under the names in [`observed`].
    pub stated: BTreeMap<String, String>,
    pub network: Option<Network>,
    /// Whether some launch has no `network` line for some of its hosts.
    pub lacks_hosts: bool,
    pub settings: Option<Rc<Settings>>,
    /// By shape, and by position among a file's tables of that shape.
    pub sweeps: BTreeMap<(Shape, Option<u32>), Vec<Sweep>>,
}

/// One launch's rows of a table.
#[derive(Debug)]
pub struct Sweep {
    pub source: Rc<str>,
    pub rows: Vec<Row>,
}

#[derive(Debug, Default)]
pub struct Warned {
    /// The launches that gave it, by their number.
    pub launches: BTreeSet<usize>,
    pub messages: Vec<String>,
}

/// The metrics that a [`Sweep`] keeps.
const KEPT: [&str; 11] = [
    metric::SLOWEST_P50,
    metric::LATENCY,
    metric::BANDWIDTH,
    metric::BUS_BANDWIDTH,
    metric::PURE_COMMUNICATION,
    metric::LINE_RATE,
    metric::MEAN,
    metric::P50,
    metric::P99,
    metric::ITERATIONS,
    metric::INVOLUNTARY_SWITCHES,
];

impl Survey {
    pub fn add_faults(&mut self, log: &Log) {
        if !log.is_empty() {
            self.failures.extend(health::run_faults(log));
        }
        let remarks = log.remarks.iter();
        (self.remarks).extend(remarks.map(|remark| format!("{}: {remark}", log.source)));
        (self.link_faults).extend(health::link_faults(log).into_iter().flatten());
    }

    pub fn add(&mut self, table: &Table, position: u32, source: &Rc<str>, selection: &Selection) {
        let launch = Some((Rc::clone(source), table.launch.or(Some(position))));
        let is_new_launch = self.last_launch != launch;
        self.last_launch = launch;
        self.launches += usize::from(is_new_launch);
        for warning in &table.warnings {
            let warned = self.warnings.entry(warning.cause.clone()).or_default();
            warned.launches.insert(self.launches);
            if warned.messages.len() < MOST_MESSAGES && !warned.messages.contains(&warning.message)
            {
                warned.messages.push(warning.message.clone());
            }
        }

        let setup = self.setups.entry(Likeness::of(table, source));
        let setup = setup.or_insert_with(|| Setup {
            source: Rc::clone(source),
            run: table.run.clone(),
            tool: Tool::of(&table.shape.benchmark),
            stated: BTreeMap::new(),
            network: None,
            lacks_hosts: false,
            settings: table.library_settings.clone(),
            sweeps: BTreeMap::new(),
        });
        if setup.run.is_none() && setup.stated.is_empty() {
            setup.stated.clone_from(&table.observed);
        }
        if let Some((network, run)) = table.network.as_ref().zip(table.run.as_ref()) {
            setup.network.get_or_insert_default().merge(network);
            setup.lacks_hosts |= network.ranks < run.ranks.len();
        }
        let is_sound = |row: &&Row| {
            selection.wants_size(row.size)
                && row.value(metric::VALIDATION_PASSED) != Some(0.0)
                && row.value(metric::EMPTY_CALL).is_none()
        };
        let trimmed = |row: &Row| Row {
            size: row.size,
            values: (KEPT.into_iter())
                .filter_map(|name| Some((name.into(), row.value(name)?)))
                .collect(),
        };
        let sweeps = setup.sweeps.entry((table.shape.clone(), Some(position)));
        sweeps.or_default().push(Sweep {
            source: Rc::clone(source),
            rows: table.rows.iter().filter(is_sound).map(trimmed).collect(),
        });
    }

    /// Pools a file's tables of one shape, unless they are to stay apart.
    pub fn pool(&mut self, stays_apart: impl Fn(&Shape) -> bool) {
        for setup in self.setups.values_mut() {
            for ((shape, position), sweeps) in std::mem::take(&mut setup.sweeps) {
                let position = position.filter(|_| stays_apart(&shape));
                let pooled = setup.sweeps.entry((shape, position)).or_default();
                pooled.extend(sweeps);
            }
        }
    }
}

impl Likeness {
    fn of(table: &Table, source: &str) -> Self {
        let of_run = |run: &Run| {
            let has_hosts = run.ranks.iter().any(|rank| rank.host != run.ranks[0].host);
            let spans = [run.nodes.len() > 1, has_hosts];
            (run.library.name.clone(), run.transport.clone(), spans)
        };
        Self {
            folder: side_folder(source).to_owned(),
            tool: Tool::of(&table.shape.benchmark),
            stated_network: table.observed.get(observed::NETWORK).cloned(),
            carriers: (table.network.as_ref())
                .map(|network| network.carriers.keys().cloned().collect()),
            settings: (table.library_settings.as_ref()).map(|settings| settings.digest),
            run: table.run.as_deref().map(of_run),
        }
    }
}
