//! A panel's numbers, size by size. They come as narrow tables, which stand side by side on a wide
//! screen and below each other on a phone.

use std::collections::BTreeSet;

use maud::{Markup, html};
use osu_model::metric;

use super::axis::short_size;
use super::panel::{Panel, Trace};
use crate::compare::{Curve, Point};
use crate::grid::Grid;
use crate::load::Cell;
use crate::load::companions::{FIGURES, notable_gap};
use crate::{stats, words};

/// As many as a phone has room for, beside the sizes.
const COLUMNS: usize = 4;

/// The columns under one title: a single one, or one for each side.
struct Group {
    title: String,
    /// Each column's side, and its cells.
    columns: Vec<(Option<String>, Vec<String>)>,
    is_verdict: bool,
}

impl Group {
    fn of_points(title: &str, curve: &Curve<'_>, cell: impl Fn(&Point) -> Option<String>) -> Self {
        let cells = curve
            .points
            .iter()
            .map(|point| cell(point).unwrap_or_default());
        Self {
            title: title.to_owned(),
            columns: vec![(None, cells.collect())],
            is_verdict: false,
        }
    }
}

/// One side, or the two of a comparison.
struct Sheet<'a> {
    panel: &'a Panel<'a>,
    traces: Vec<&'a Trace<'a>>,
    sizes: Vec<Option<u64>>,
}

impl<'a> Sheet<'a> {
    fn group(&self, title: String, text: impl Fn(&Cell) -> Option<String>) -> Group {
        let column = |trace: &&Trace<'_>| {
            let cell = |size| {
                trace
                    .series
                    .cells
                    .get(size)
                    .and_then(&text)
                    .unwrap_or_default()
            };
            let side = (self.traces.len() > 1).then(|| trace.label.clone());
            (side, self.sizes.iter().map(cell).collect())
        };
        Group {
            title,
            columns: self.traces.iter().map(column).collect(),
            is_verdict: false,
        }
    }

    fn values(&self) -> Group {
        let (kind, median) = (self.panel.kind, |cell: &Cell| stats::median(&cell.values));
        self.group(kind.measure_with_unit(), |cell| {
            Some(text(median(cell), &kind.metric))
        })
    }

    fn companion(&self, name: &str) -> Group {
        self.group(words::measure_with_unit(name), |cell| {
            Some(text(cell.companions.median(name)?, name))
        })
    }

    /// The figures that its rows have, and then the counters that counted something.
    fn companions(&self) -> Vec<&'a str> {
        let cells = || {
            self.traces
                .iter()
                .flat_map(|trace| trace.series.cells.values())
        };
        let present: BTreeSet<_> = cells().flat_map(|cell| cell.companions.names()).collect();
        let has_counted = |name: &&str| {
            notable_gap(name).is_some()
                && cells().any(|cell| cell.companions.median(name) > Some(0.0))
        };
        let mut figures = Vec::from_iter(FIGURES.into_iter().filter(|name| present.contains(name)));
        // The count of iterations says what a percentile is worth, and otherwise little.
        figures.sort_by_key(|name| *name == metric::ITERATIONS && !present.contains(metric::P99));
        figures.extend(present.iter().copied().filter(has_counted));
        figures
    }

    /// Rounded, if that still tells them apart.
    fn size_labels(&self) -> Vec<String> {
        let short = Vec::from_iter(
            self.sizes
                .iter()
                .map(|size| size.map_or_else(|| words::row_size(None), short_size)),
        );
        match short.windows(2).all(|pair| pair[0] != pair[1]) {
            true => short,
            false => self.sizes.iter().copied().map(words::row_size).collect(),
        }
    }

    fn tables(&self, names: &[&str]) -> Markup {
        html! { @for names in names.chunks(COLUMNS / self.traces.len()) {
            (self.table(&Vec::from_iter(names.iter().map(|name| self.companion(name)))))
        } }
    }

    fn table(&self, groups: &[Group]) -> Markup {
        let columns = || {
            groups
                .iter()
                .flat_map(|group| group.columns.iter().map(move |column| (group, column)))
        };
        let has_sides = columns().any(|(_, (side, _))| side.is_some());
        let (has_sizes, rows) = (self.sizes != [None], has_sides.then_some(2));
        html! { table {
            thead {
                tr {
                    @if has_sizes { th scope="col" rowspan=[rows] { "size" } }
                    @for group in groups { @match group.columns.len() {
                        1 => th scope="col" rowspan=[rows] { (group.title) },
                        span => th scope="colgroup" colspan=(span) { (group.title) },
                    } }
                }
                @if has_sides { tr { @for side in columns().filter_map(|(_, (side, _))| side.as_ref()) { th.side scope="col" { (side) } } } }
            }
            tbody { @for (row, size) in self.size_labels().iter().enumerate() { tr {
                @if has_sizes { th { (size) } }
                @for (group, (_, cells)) in columns() { td class=[group.is_verdict.then_some(&cells[row])] { (cells[row]) } }
            } } }
        } }
    }

    /// What the numbers are, and the `folded` ones.
    fn footer(&self, folded: &[&str]) -> Markup {
        let iteration = match metric::unit_of(&self.panel.kind.metric).is_rate() {
            true => "one window of messages",
            false => "one iteration",
        };
        html! {
            p.muted {
                @let pooling = self.panel.pooling();
                (if pooling.starts_with("median") { "Each number is the " } else { "The numbers come from " }) (pooling) "."
                @if self.companions().contains(&metric::P50) {
                    " p50 is the median time of " (iteration) ", and p99 its 99th percentile, which needs 100 iterations to mean much."
                }
            }
            @if !folded.is_empty() { details.listing {
                summary { "More numbers: " (words::some_of(folded.iter().map(|name| words::measure(name)), 4)) }
                div.sheets { (self.tables(folded)) }
            } }
        }
    }
}

fn text(value: f64, name: &str) -> String {
    match metric::unit_of(name).symbol() {
        "" => words::number(value),
        _ => words::figure(value),
    }
}

impl Panel<'_> {
    /// Of a panel with one series.
    pub fn numbers(&self) -> Markup {
        let sheet = Sheet {
            panel: self,
            traces: vec![&self.traces[0]],
            sizes: self.sizes(),
        };
        let mut shown = sheet.companions();
        let folded = shown.split_off(shown.len().min(COLUMNS - 1));
        let groups = [sheet.values()]
            .into_iter()
            .chain(shown.iter().map(|name| sheet.companion(name)));
        html! {
            div.sheets { (sheet.table(&Vec::from_iter(groups))) }
            (sheet.footer(&folded))
        }
    }

    /// Of one candidate beside the baseline. More ranks are not `judged`.
    pub fn numbers_of(&self, candidate: &Trace<'_>, curve: &Curve<'_>, is_judged: bool) -> Markup {
        let sizes = curve.points.iter().map(|point| point.size).collect();
        let sheet = Sheet {
            panel: self,
            traces: vec![&self.traces[0], candidate],
            sizes,
        };
        let change = |point: &Point| Some(curve.change(curve.slowdown(point.test.as_ref()?.ratio)));
        let verdicts = Group::of_points("verdict", curve, |point| {
            Some(point.verdict.name().to_owned())
        });
        let mut values = vec![sheet.values(), Group::of_points("change", curve, change)];
        values.extend(is_judged.then_some(Group {
            is_verdict: true,
            ..verdicts
        }));

        let counters = Vec::from_iter(curve.counter_gaps().iter().map(|gap| gap.metric));
        let mut shown = sheet.companions();
        shown.retain(|name| !counters.contains(name));
        let folded = shown.split_off(shown.len().min(COLUMNS / 2));
        let mut differences = Grid::new(["also differs", &self.traces[0].label, &candidate.label]);
        (curve.differences().into_iter())
            .for_each(|own| differences.push([own.what, own.baseline, own.candidate]));
        html! {
            div.sheets {
                (sheet.table(&values))
                (sheet.tables(&shown))
                (sheet.tables(&counters))
                @if is_judged && curve.tests().any(|(_, test)| test.interval.is_some()) { (sheet.table(&tests(curve))) }
            }
            (sheet.footer(&folded))
            @if is_judged && !differences.is_empty() { details.listing { summary { "What else differs" } (differences.html()) } }
        }
    }
}

fn tests(curve: &Curve<'_>) -> [Group; 3] {
    let interval = |point: &Point| {
        let interval = curve.slowdowns(point.test.as_ref()?.interval?);
        Some(format!(
            "{}–{}",
            words::figure(interval.low),
            words::figure(interval.high)
        ))
    };
    [
        Group::of_points("launches", curve, |point| {
            Some(format!("{}/{}", point.launches[0], point.launches[1]))
        }),
        Group::of_points(
            &format!("times {}, 95% interval", curve.directions()[0]),
            curve,
            interval,
        ),
        Group::of_points("adjusted p", curve, |point| {
            Some(words::p_value(point.test.as_ref()?.p_adjusted))
        }),
    ]
}
