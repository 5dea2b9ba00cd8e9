//! Results of unlike tools. They have different names, and so never meet, unless they are equated:
//! then those that measure the same thing take OMB's name and sizes, and a setting keeps them apart.

use std::collections::{BTreeMap, BTreeSet};

use osu_model::peer::{self, Counterpart, Size, Tool};

use super::side::{Kind, Series, Side};
use crate::words;

const TOOL: &str = "tool";
/// As the records of osu-rs name them.
const IN_PLACE: &str = "in_place";
const ACCELERATOR: &str = "accelerator";
const BUFFERS: &str = "buffers";

/// One of OMB's benchmarks and its figure.
type Subject = (String, String);
/// The benchmarks of several tools that measure each subject, and whether each ran in place.
type Meetings = BTreeMap<Subject, BTreeSet<(String, bool)>>;

fn tool(kind: &Kind) -> Tool {
    Tool::of(&kind.shape.benchmark)
}

fn is_in_place(kind: &Kind) -> bool {
    kind.shape.pass.as_deref() == Some(peer::IN_PLACE) || kind.shape.settings.contains_key(IN_PLACE)
}

fn counterparts(kind: &Kind) -> impl Iterator<Item = Counterpart> {
    peer::counterparts(&kind.shape.benchmark).filter(|counterpart| {
        counterpart.metric == kind.metric
            && (counterpart.only_ranks).is_none_or(|ranks| kind.shape.ranks == Some(ranks))
    })
}

/// What `kind` measures in OMB's terms. OMB's own have no counterpart.
fn subjects(kind: &Kind) -> Vec<(Subject, Option<Counterpart>)> {
    let subject = |name: &str| (name.to_owned(), kind.metric.clone());
    match tool(kind) {
        Tool::Omb => vec![(subject(&kind.shape.benchmark), None)],
        _ => Vec::from_iter(counterparts(kind).map(|found| (subject(found.omb), Some(found)))),
    }
}

/// The subjects of which the baseline and a candidate have the results of different tools.
fn meetings<'a>(baseline: &'a Side, candidates: impl IntoIterator<Item = &'a Side>) -> Meetings {
    let measured = |side: &Side| {
        let mut found = Meetings::new();
        for kind in side.series.keys() {
            for (subject, _) in subjects(kind) {
                let entry = (kind.shape.benchmark.clone(), is_in_place(kind));
                found.entry(subject).or_default().insert(entry);
            }
        }
        found
    };
    let names = |entries: &BTreeSet<(String, bool)>| {
        BTreeSet::from_iter(entries.iter().map(|(name, _)| name.clone()))
    };
    let (of_baseline, mut meetings) = (measured(baseline), Meetings::new());
    for (subject, entries) in candidates.into_iter().flat_map(measured) {
        if let Some(own) = of_baseline
            .get(&subject)
            .filter(|own| names(own) != names(&entries))
        {
            let all = meetings.entry(subject).or_default();
            all.extend(own.iter().cloned().chain(entries));
        }
    }
    meetings
}

/// Tells each candidate whose tools are not the baseline's what that means for it.
pub fn point_out(sides: &mut [Side], are_equated: bool) {
    let Some((baseline, candidates)) = sides.split_first_mut() else {
        return;
    };
    let tools = |side: &Side| BTreeSet::from_iter(side.series.keys().map(tool));
    let names = |tools: &BTreeSet<Tool>| Vec::from_iter(tools.iter().map(|tool| tool.name()));
    let of_baseline = tools(baseline);
    for side in candidates {
        let own = tools(side);
        if own == of_baseline || own.is_empty() || of_baseline.is_empty() {
            continue;
        }
        let meetings = meetings(baseline, [&*side]);
        let is_unnamed = |kind: &Kind| peer::is_unnamed(&kind.shape.benchmark);
        let is_in_hand = if meetings.is_empty() {
            !own.is_disjoint(&of_baseline)
        } else {
            are_equated
        };
        let remedy = if is_in_hand {
            continue;
        } else if !meetings.is_empty() {
            let pairs = meetings.values().map(|entries| {
                let names = BTreeSet::from_iter(entries.iter().map(|(name, _)| name.as_str()));
                Vec::from_iter(names).join(" with ")
            });
            let pairs = words::some_of(pairs, 3);
            format!("add --across-tools to compare {pairs}")
        } else if side
            .series
            .keys()
            .chain(baseline.series.keys())
            .any(is_unnamed)
        {
            "--across-tools cannot compare them either, because a log does not name its benchmark"
                .to_owned()
        } else {
            "--across-tools cannot compare them either, because none of their figures measure the same thing".to_owned()
        };
        let note = format!(
            "its results are from {}, and those of {} from {}. Unlike tools are not compared: {remedy}",
            names(&own).join(" and "),
            baseline.label,
            names(&of_baseline).join(" and "),
        );
        side.notes.push(note.clone());
        side.unlike_tools = Some(note);
    }
}

/// Gives OMB's name and sizes to the series of other tools that have something to be compared with.
pub fn equate(sides: &mut [Side]) {
    let Some((baseline, candidates)) = sides.split_first() else {
        return;
    };
    let meetings = meetings(baseline, candidates);
    let mut rivals = BTreeMap::<Subject, Vec<(Kind, bool)>>::new();
    for (kind, series) in sides.iter().flat_map(|side| &side.series) {
        for (subject, _) in subjects(kind) {
            if meetings.contains_key(&subject) {
                let has_empty_row = series.cells.contains_key(&Some(0));
                (rivals.entry(subject).or_default()).push((kind.clone(), has_empty_row));
            }
        }
    }
    for side in sides {
        for (kind, series) in std::mem::take(&mut side.series) {
            let mut subjects = subjects(&kind);
            subjects.retain(|(subject, _)| rivals.contains_key(subject));
            if subjects.is_empty() {
                side.series.insert(kind, series);
                continue;
            }
            for (subject, counterpart) in subjects {
                let others = rivals[&subject].iter();
                let others = Vec::from_iter(others.filter(|other| tool(&other.0) != tool(&kind)));
                let equation = Equation {
                    kind: &kind,
                    counterpart,
                    others: others.iter().map(|other| &other.0).collect(),
                    has_empty_row: others.iter().any(|other| other.1),
                };
                equation.apply(series.clone(), side);
            }
        }
    }
}

/// One series, and those of other tools that measure the same.
struct Equation<'a> {
    kind: &'a Kind,
    counterpart: Option<Counterpart>,
    others: Vec<&'a Kind>,
    /// Whether any of those has a row of 0 bytes.
    has_empty_row: bool,
}

impl Equation<'_> {
    fn apply(&self, mut series: Series, side: &mut Side) {
        let mut kind = self.kind.clone();
        let (name, ranks) = (&self.kind.shape.benchmark, self.kind.shape.ranks);
        let shape = &mut kind.shape;
        (shape.settings).insert(TOOL.to_owned(), tool(self.kind).name().to_owned());
        let Some(counterpart) = self.counterpart else {
            side.series.insert(kind, series);
            return;
        };
        if counterpart.size != Size::Same && ranks.is_none() {
            let note = format!(
                "{name} is not compared with {}: converting its sizes takes the rank count, which its log does not state",
                counterpart.omb
            );
            side.notes.push(note.clone());
            side.unlike_tools = Some(note);
            side.series.insert(self.kind.clone(), series);
            return;
        }
        // Of nccl-tests' two passes, only those count that another tool has too.
        if let Some(pass) = shape
            .pass
            .take_if(|pass| [peer::IN_PLACE, peer::OUT_OF_PLACE].contains(&&**pass))
        {
            let is_alike = |other: &&Kind| is_in_place(other) == (pass == peer::IN_PLACE);
            if !self.others.iter().any(is_alike) {
                side.notes.push(format!(
                    "the {pass} pass of {name} is left out, because no other tool ran that way"
                ));
                return;
            }
            let in_place =
                (pass == peer::IN_PLACE).then(|| (IN_PLACE.to_owned(), true.to_string()));
            shape.settings.extend(in_place);
        }
        counterpart.omb.clone_into(&mut shape.benchmark);
        // Each tool has its own names for datatypes, and its own default.
        let datatype = shape.datatype.take();
        (shape.settings).extend(datatype.map(|datatype| ("type".to_owned(), datatype)));

        let mut odd = Vec::new();
        for (size, cell) in std::mem::take(&mut series.cells) {
            match size.map(|size| counterpart.omb_size(size, ranks).ok_or(size)) {
                Some(Ok(0)) if !self.has_empty_row => {}
                Some(Err(size)) => odd.push(size.to_string()),
                size => _ = series.cells.insert(size.and_then(Result::ok), cell),
            }
        }
        if !odd.is_empty() {
            side.notes.push(format!(
                "sizes of {name} that its rank count does not divide are left out: {}",
                words::some_of(odd, 4)
            ));
        }
        side.notes.push(self.note(counterpart));
        side.series.insert(kind, series);
    }

    /// What was equated, and what still differs.
    fn note(&self, counterpart: Counterpart) -> String {
        let (shape, own) = (&self.kind.shape, tool(self.kind));
        let ranks = words::count(shape.ranks.unwrap_or_default(), "rank");
        let sizes = match counterpart.size {
            Size::Total => format!(", with its sizes divided by its {ranks} to give one block"),
            Size::Block => format!(", with its sizes multiplied by its {ranks} to give the total"),
            _ => String::new(),
        };
        let mut differences = vec![format!(
            "{} has its own timing loop, and may use another library",
            own.name()
        )];
        let mut add = |what: &str, value: fn(&Kind) -> String| {
            let mut theirs = BTreeSet::from_iter(self.others.iter().map(|other| value(other)));
            theirs.remove(&value(self.kind));
            differences.extend((!theirs.is_empty()).then(|| {
                let theirs = Vec::from_iter(theirs).join(" or ");
                format!("its {what} is {}, against {theirs}", value(self.kind))
            }));
        };
        add("memory", |kind| memory(kind).to_owned());
        add("datatype", |kind| {
            let stated = kind.shape.datatype.clone();
            stated.unwrap_or_else(|| "unknown".to_owned())
        });
        if self.others.iter().any(|other| other.shape.ranks.is_none()) {
            differences.push("the other side does not state its rank count".to_owned());
        }
        let pass = (shape.pass.as_ref()).map_or_else(String::new, |pass| format!(" ({pass})"));
        format!(
            "{}{pass} is compared as {} in {}{sizes}. What still differs: {}",
            shape.benchmark,
            counterpart.omb,
            counterpart.metric,
            differences.join("; ")
        )
    }
}

fn memory(kind: &Kind) -> &'static str {
    let settings = &kind.shape.settings;
    match (tool(kind), settings.get(BUFFERS).map(String::as_str)) {
        (Tool::NcclTests | Tool::RcclTests, _) | (_, Some("D D")) => "the GPU's",
        (Tool::OmbPy, _) => "unknown",
        (_, Some("H H")) => "the host's",
        (_, Some(_)) => "mixed or managed",
        (_, None) if settings.contains_key(ACCELERATOR) => "the GPU's",
        (_, None) => "the host's",
    }
}
