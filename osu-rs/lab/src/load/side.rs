//! One side of a comparison: its launches, sorted by what they measured.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use osu_model::metric;
use osu_model::peer::Tool;
use osu_model::record::Skipped;

use super::companions::Companions;
use super::facts::Facts;
use super::survey::Survey;
use crate::data::Shape;
use crate::link_map::LinkMap;
use crate::pair_map::PairMap;
use crate::soak::Soak;
use crate::words;

#[derive(Debug, Default)]
pub struct Side {
    pub label: String,
    pub series: BTreeMap<Kind, Series>,
    /// Runs that died or failed validation.
    pub failures: Vec<String>,
    pub notes: Vec<String>,
    /// The one of those that says why it is not compared with a baseline of another tool.
    pub unlike_tools: Option<String>,
    pub maps: Vec<LinkMap>,
    pub pair_maps: Vec<PairMap>,
    pub soaks: Vec<Soak>,
    pub skipped: Vec<Skipped>,
    pub survey: Survey,
}

impl Side {
    /// Each kind's title, with the settings that tell it from this side's other tables.
    pub fn titles(&self) -> BTreeMap<&Kind, String> {
        let mut namesakes: BTreeMap<_, Vec<&Kind>> = BTreeMap::new();
        for kind in self.series.keys() {
            let name = (&kind.shape.benchmark, kind.title());
            namesakes.entry(name).or_default().push(kind);
        }
        let mut titles = BTreeMap::new();
        for ((_, title), kinds) in namesakes {
            let mut shared = kinds[0].shape.settings.clone();
            for kind in &kinds {
                shared.retain(|name, value| kind.shape.settings.get(name) == Some(value));
            }
            for kind in kinds {
                let settings = kind.shape.settings.iter();
                let telling = settings.filter(|(name, _)| !shared.contains_key(*name));
                let telling = telling.map(|(name, value)| format!(" · {name}={value}"));
                titles.insert(kind, title.clone() + &String::from_iter(telling));
            }
        }
        titles
    }

    /// The facts of all its tables.
    pub fn facts(&self) -> Facts {
        let mut facts = Facts::default();
        // Each metric of a table has the same facts.
        let mut tables = BTreeSet::new();
        for (_, series) in self
            .series
            .iter()
            .filter(|(kind, _)| tables.insert((&kind.shape, kind.position, &kind.environment)))
        {
            facts.merge(series.facts.clone());
        }
        facts
    }
}

/// Launches are pooled only if all of this is equal.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    pub shape: Shape,
    pub metric: String,
    /// Which of a file's tables of this shape, where there are several and they are kept apart.
    pub position: Option<u32>,
    /// The side that it came from, after [`split`].
    pub environment: Option<String>,
}

impl Kind {
    /// Such as `allreduce · MPI_INT · 2 ranks`.
    pub fn title(&self) -> String {
        let mut parts = vec![self.shape.title()];
        parts.extend(self.position.map(|position| format!("table {position}")));
        parts.extend(self.environment.clone());
        parts.join(" · ")
    }

    /// What one launch's value is, such as `mean latency`.
    pub fn measure(&self) -> String {
        match self.metric.as_str() {
            name @ (metric::LATENCY | metric::BANDWIDTH) if self.shape.is_link_map() => {
                format!("median link's {}", words::quantity(name).0)
            }
            name => words::measure(name),
        }
    }

    pub fn measure_with_unit(&self) -> String {
        words::with_unit(self.measure(), &self.metric)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Series {
    pub cells: BTreeMap<Option<u64>, Cell>,
    pub facts: Facts,
    /// Its kind's position, which [`split`] takes from the kind.
    pub position: Option<u32>,
}

/// The launches at one size: one value each.
#[derive(Debug, Clone, Default)]
pub struct Cell {
    /// Ascending once the side is loaded.
    pub values: Vec<f64>,
    /// The file of each value.
    pub sources: Vec<Rc<str>>,
    /// The fewest and the most iterations, where the logs state them.
    pub iterations: Option<[u64; 2]>,
    pub companions: Companions,
}

impl Cell {
    pub fn note_iterations(&mut self, range: Option<[u64; 2]>) {
        self.iterations = self
            .iterations
            .into_iter()
            .chain(range)
            .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
    }

    pub fn sort(&mut self) {
        let mut pairs: Vec<_> = self.values.drain(..).zip(self.sources.drain(..)).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        (self.values, self.sources) = pairs.into_iter().unzip();
    }
}

impl Series {
    pub fn merge(&mut self, other: Self) {
        self.facts.merge(other.facts);
        for (size, cell) in other.cells {
            let own = self.cells.entry(size).or_default();
            own.note_iterations(cell.iterations);
            own.companions.merge(cell.companions);
            own.values.extend(cell.values);
            own.sources.extend(cell.sources);
        }
    }
}

/// A way in which the launches within a side can differ.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Axis {
    Options,
    Pass,
    /// The order of a file's tables, which is all that tells the sweeps of a C log apart.
    Position,
    Ranks,
}

impl Axis {
    pub fn applies_to(self, kind: &Kind) -> bool {
        self.take(&mut kind.clone()).is_some()
    }

    /// Removes the axis from `kind`, and gives its value.
    fn take(self, kind: &mut Kind) -> Option<String> {
        match self {
            Self::Options => kind.shape.options.take(),
            // A link map's passes are its classes of link, which are meant to differ.
            Self::Pass if kind.shape.is_link_map() => None,
            // And those of a congestion test are its three operations.
            Self::Pass if kind.shape.benchmark == osu_model::catalog::CONGESTION.name => None,
            // Those of `osu tune` are its collectives.
            Self::Pass if kind.shape.is_tuning() => None,
            // Other tools' passes are parts of one run, such as `in-place`, which nobody varied.
            Self::Pass if Tool::of(&kind.shape.benchmark) != Tool::Omb => None,
            Self::Pass => kind.shape.pass.take(),
            Self::Position => kind
                .position
                .take()
                .map(|position| format!("table {position}")),
            Self::Ranks => kind
                .shape
                .ranks
                .take()
                .map(|ranks| words::count(ranks, "rank")),
        }
    }
}

/// One side for each value of `axis`. Values come as in `order`, and then by number and name.
pub fn split(sides: &[Side], axis: Axis, order: &[String]) -> Vec<Side> {
    let mut parts: BTreeMap<String, Side> = BTreeMap::new();
    for side in sides {
        for (kind, series) in &side.series {
            let mut kind = kind.clone();
            let Some(label) = axis.take(&mut kind) else {
                continue;
            };
            kind.environment = (sides.len() > 1).then(|| side.label.clone());
            let part = parts.entry(label.clone()).or_insert_with(|| Side {
                label,
                ..Side::default()
            });
            part.series.insert(kind, series.clone());
        }
    }
    let ordered = order.iter().filter_map(|label| parts.remove(label));
    let mut sides: Vec<_> = ordered.collect();
    let mut rest: Vec<_> = parts.into_values().collect();
    rest.sort_by_key(|part| {
        part.label
            .split(' ')
            .find_map(|word| word.parse::<u64>().ok())
    });
    sides.append(&mut rest);
    sides
}
