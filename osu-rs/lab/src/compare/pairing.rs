//! Decides which series of the baseline goes with which of a candidate.

use super::facts::Difference;
use super::side::Kind;

/// How unlike two kinds are. A stated conflict weighs more than anything that one leaves unsaid.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    conflicts: usize,
    unstated: usize,
}

/// Each trait's name and its value on both sides.
fn traits(kinds: [&Kind; 2]) -> Vec<(&str, [Option<String>; 2])> {
    let shapes = kinds.map(|kind| &kind.shape);
    let mut traits = vec![
        ("datatype", shapes.map(|shape| shape.datatype.clone())),
        (
            "ranks",
            shapes.map(|shape| shape.ranks.map(|ranks| ranks.to_string())),
        ),
        (
            "table",
            kinds.map(|kind| kind.position.map(|position| position.to_string())),
        ),
        ("options", shapes.map(|shape| shape.options.clone())),
        ("pass", shapes.map(|shape| shape.pass.clone())),
        (
            "traced",
            shapes.map(|shape| Some(if shape.traced { "yes" } else { "no" }.to_owned())),
        ),
    ];
    let mut names: Vec<_> = shapes
        .iter()
        .flat_map(|shape| shape.settings.keys())
        .collect();
    names.sort();
    names.dedup();
    traits.extend(names.into_iter().map(|name| {
        (
            name.as_str(),
            shapes.map(|shape| shape.settings.get(name).cloned()),
        )
    }));
    traits
}

/// What differs between two paired kinds. `complete` says that both sides are records, in which
/// a setting that is not stated is absent and not just unknown.
pub fn differences(baseline: &Kind, candidate: &Kind, complete: bool) -> Vec<Difference> {
    let differs = |(name, values): &(&str, [Option<String>; 2])| {
        values[0] != values[1]
            && (values.iter().all(Option::is_some) || (complete && *name != "table"))
    };
    let difference = |(name, values): (&str, [Option<String>; 2])| {
        let [baseline, candidate] = values.map(|value| value.unwrap_or_else(|| "none".to_owned()));
        Difference {
            what: name.to_owned(),
            baseline,
            candidate,
        }
    };
    traits([baseline, candidate])
        .into_iter()
        .filter(differs)
        .map(difference)
        .collect()
}

fn distance(baseline: &Kind, candidate: &Kind, allow_unlike: bool) -> Option<Distance> {
    let subjects =
        [baseline, candidate].map(|kind| (&kind.shape.benchmark, &kind.metric, &kind.environment));
    if subjects[0] != subjects[1] {
        return None;
    }
    let mut distance = Distance {
        conflicts: 0,
        unstated: 0,
    };
    for (name, values) in traits([baseline, candidate]) {
        match (name, values) {
            (_, [one, other]) if one == other => {}
            (_, [None, _] | [_, None]) => distance.unstated += 1,
            ("table", _) => return None,
            ("datatype" | "ranks", _) if !allow_unlike => return None,
            _ => distance.conflicts += 1,
        }
    }
    Some(distance)
}

/// Pairs kinds that are each other's closest match. One kind may go with several, as a file's
/// only table goes with each of another's two. A kind without a match is paired with `None`.
pub fn pair<'a>(
    baseline: &[&'a Kind],
    candidate: &[&'a Kind],
    allow_unlike: bool,
) -> Vec<[Option<&'a Kind>; 2]> {
    let mut links = Vec::new();
    // For each kind of each side: its least distance, and how many kinds are that close.
    let mut closest =
        [baseline, candidate].map(|kinds| vec![None::<(Distance, usize)>; kinds.len()]);
    for (one, baseline_kind) in baseline.iter().enumerate() {
        for (other, candidate_kind) in candidate.iter().enumerate() {
            let Some(distance) = distance(baseline_kind, candidate_kind, allow_unlike) else {
                continue;
            };
            links.push((one, other, distance));
            for (side, index) in [one, other].into_iter().enumerate() {
                match &mut closest[side][index] {
                    Some((least, count)) if *least == distance => *count += 1,
                    Some((least, _)) if *least < distance => {}
                    slot => *slot = Some((distance, 1)),
                }
            }
        }
    }
    links.retain(|&(one, other, distance)| {
        let ends = [closest[0][one], closest[1][other]];
        let mutual = ends
            .iter()
            .all(|end| end.is_some_and(|(least, _)| least == distance));
        mutual && (distance.conflicts == 0 || ends.contains(&Some((distance, 1))))
    });

    let mut pairs: Vec<_> = links
        .iter()
        .map(|&(one, other, _)| [Some(baseline[one]), Some(candidate[other])])
        .collect();
    let lone_baseline =
        (0..baseline.len()).filter(|&index| links.iter().all(|link| link.0 != index));
    let lone_candidate =
        (0..candidate.len()).filter(|&index| links.iter().all(|link| link.1 != index));
    pairs.extend(lone_baseline.map(|index| [Some(baseline[index]), None]));
    pairs.extend(lone_candidate.map(|index| [None, Some(candidate[index])]));
    pairs.sort_by_key(|[baseline, candidate]| (baseline.or(*candidate), *candidate));
    pairs
}
