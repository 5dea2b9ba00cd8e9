//! The series that are drawn and listed together, and their places on the page.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::names::Names;
use super::{Report, View};
use crate::compare::{Curve, Standing, largest_first};
use crate::load::{Kind, Series};
use crate::words;

pub struct Trace<'a> {
    pub label: String,
    pub style: usize,
    pub series: &'a Series,
}

/// One candidate's table against the baseline's.
pub struct Contrast<'a> {
    /// The anchor of its numbers.
    pub id: String,
    pub candidate: &'a str,
    pub curve: &'a Curve<'a>,
    /// The candidate's place among the panel's traces, unless a side lacks the table.
    pub trace: Option<usize>,
    pub prominence: Prominence,
}

/// A series of the baseline, and those that were compared with it.
pub struct Panel<'a> {
    pub id: String,
    pub title: String,
    /// Only as much of the title as tells it from the others.
    pub name: String,
    pub kind: &'a Kind,
    pub traces: Vec<Trace<'a>>,
    pub contrasts: Vec<Contrast<'a>>,
}

/// The panels of one view, by name.
pub struct Shelf<'a> {
    pub view: &'a View<'a>,
    pub panels: Vec<Panel<'a>>,
}

/// Why a reader should look at a table, the best reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Worse,
    Better,
    /// No test confirms these two.
    LooksWorse,
    LooksBetter,
    Missing,
    Counters,
    None,
}

/// Sorts what changed before the rest, and larger changes before smaller ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Prominence {
    pub reason: Reason,
    order: (bool, i64),
}

impl Prominence {
    const NONE: Self = Self {
        reason: Reason::None,
        order: (false, 0),
    };

    fn of(curve: &Curve<'_>) -> Self {
        let largest = curve.changes().next();
        let order = (
            false,
            largest.map_or(0, |(_, slowdown)| largest_first(slowdown)),
        );
        let (reason, order) = match (curve.standing(), curve.gap()) {
            (Standing::Worse, _) => (Reason::Worse, order),
            (Standing::Better, _) => (Reason::Better, order),
            (_, Some(gap)) if gap.slowdown > 1.0 => (Reason::LooksWorse, gap.order()),
            (_, Some(gap)) => (Reason::LooksBetter, gap.order()),
            (Standing::Missing, _) => (Reason::Missing, order),
            _ if !curve.counter_gaps().is_empty() => (Reason::Counters, order),
            _ => return Self::NONE,
        };
        Self { reason, order }
    }
}

impl Panel<'_> {
    pub fn sizes(&self) -> Vec<Option<u64>> {
        let sizes = self
            .traces
            .iter()
            .flat_map(|trace| trace.series.cells.keys());
        Vec::from_iter(sizes.copied().collect::<BTreeSet<_>>())
    }

    pub fn prominence(&self) -> Prominence {
        let all = self.contrasts.iter().map(|contrast| contrast.prominence);
        all.min().unwrap_or(Prominence::NONE)
    }

    /// `one launch`, or what is shown of several: `median of 5 to 6 launches`.
    pub fn pooling(&self) -> String {
        let cells = self
            .traces
            .iter()
            .flat_map(|trace| trace.series.cells.values());
        let counts: BTreeSet<_> = cells.map(|cell| cell.values.len()).collect();
        match (counts.first(), counts.last()) {
            (Some(least), Some(most)) if least < most => {
                format!("median of {least} to {most} launches")
            }
            (_, Some(count @ 2..)) => format!("median of {count} launches"),
            _ if self.traces.len() > 1 => "one launch each".to_owned(),
            _ => "one launch".to_owned(),
        }
    }
}

pub fn shelves<'a>(report: &'a Report<'a>) -> Vec<Shelf<'a>> {
    let shelf = |view| Shelf {
        view,
        panels: panels(view),
    };
    let mut shelves = Vec::from_iter(report.views.iter().map(shelf));
    if report.results.sides.len() == 1 {
        // A lone side's passes, options or rank counts are drawn against each other instead.
        for view in &report.views {
            let kinds = view.sides.iter().flat_map(|side| side.series.keys());
            let benchmarks: HashSet<_> = kinds.map(|kind| &kind.shape.benchmark).collect();
            shelves[0].panels.retain(|Panel { kind, .. }| {
                !(view.axis.is_some_and(|axis| axis.applies_to(kind))
                    && benchmarks.contains(&kind.shape.benchmark))
            });
        }
    }
    let mut anchors = Names::default();
    for Shelf { panels, .. } in &mut shelves {
        // The links' own section says more about a map that is compared with nothing.
        panels.retain(|panel| !panel.kind.shape.is_link_map() || !panel.contrasts.is_empty());
        panels.sort_by_key(|panel| &panel.kind.shape.benchmark);
        let titles = panels
            .iter()
            .map(|panel| format!("{} · {}", panel.title, panel.kind.measure()));
        let names = words::short_titles(Vec::from_iter(titles).iter().map(String::as_str));
        for (panel, name) in panels.iter_mut().zip(names) {
            let mut anchor =
                |text: String| anchors.unique(words::slug(&format!("table {text}"), "-"));
            panel.id = anchor(name.clone());
            for contrast in &mut panel.contrasts {
                contrast.id = anchor(format!("{name} in {}", contrast.candidate));
            }
            panel.name = name;
        }
    }
    shelves.retain(|shelf| !shelf.panels.is_empty());
    shelves
}

fn panels<'a>(view: &'a View<'a>) -> Vec<Panel<'a>> {
    let baseline = &view.sides[0];
    // A label keeps its colour in every figure.
    let mut styles = HashMap::from([(baseline.label.clone(), 0)]);
    let mut trace = |label: String, series| {
        let next = styles.len();
        let style = *styles.entry(label.clone()).or_insert(next);
        Trace {
            label,
            style,
            series,
        }
    };
    let panel = |kind, title, first| Panel {
        id: String::new(),
        title,
        name: String::new(),
        kind,
        traces: vec![first],
        contrasts: Vec::new(),
    };
    let of_baseline = |(kind, title)| {
        panel(
            kind,
            title,
            trace(baseline.label.clone(), &baseline.series[kind]),
        )
    };
    let mut panels: Vec<_> = baseline.titles().into_iter().map(of_baseline).collect();
    let places: BTreeMap<_, usize> = baseline.series.keys().zip(0..).collect();
    for comparison in &view.comparisons {
        let side = comparison.candidate;
        let titles = side.titles();
        for curve in &comparison.curves {
            let (place, own_trace) = match curve.sides {
                [Some((against, _)), Some((kind, series))] => {
                    let panel = &mut panels[places[against]];
                    let own = titles[kind].split(" · ").filter(|&part| {
                        part != side.label && !panel.title.split(" · ").any(|shared| shared == part)
                    });
                    let label = Vec::from_iter([side.label.as_str()].into_iter().chain(own));
                    panel.traces.push(trace(label.join(", "), series));
                    (places[against], Some(panel.traces.len() - 1))
                }
                [None, Some((kind, series))] => {
                    panels.push(panel(
                        kind,
                        titles[kind].clone(),
                        trace(side.label.clone(), series),
                    ));
                    (panels.len() - 1, None)
                }
                // A benchmark need not run on every rank count.
                [_, None] if view.is_scaling() => continue,
                [_, None] => (places[curve.kind()], None),
            };
            panels[place].contrasts.push(Contrast {
                id: String::new(),
                candidate: &side.label,
                curve,
                trace: own_trace,
                prominence: match view.is_scaling() {
                    true => Prominence::NONE,
                    false => Prominence::of(curve),
                },
            });
        }
    }
    // Nothing else in its heading would say whose numbers these are.
    for panel in panels.iter_mut().filter(|_| view.sides.len() > 1) {
        if let [only] = &panel.traces[..] {
            panel.title += &format!(" · only in {}", only.label);
        }
    }
    panels
}
