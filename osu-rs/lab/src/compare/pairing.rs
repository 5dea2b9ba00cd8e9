//! Decides which series of the baseline goes with which of a candidate.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};

use crate::data::COLUMNS;
use crate::load::Kind;
use crate::load::facts::Difference;

/// A way in which two kinds of one benchmark and metric can differ.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trait<'a> {
    Datatype,
    Ranks,
    Table,
    Options,
    Pass,
    Traced,
    Setting(&'a str),
}

/// The traits that a kind states.
type Traits<'a> = BTreeMap<Trait<'a>, String>;

impl<'a> Trait<'a> {
    fn name(self) -> &'a str {
        match self {
            Self::Datatype => "datatype",
            Self::Ranks => "ranks",
            Self::Table => "table",
            Self::Options => "options",
            Self::Pass => "pass",
            Self::Traced => "traced",
            Self::Setting(name) => name,
        }
    }
}

fn traits(
    Kind {
        shape, position, ..
    }: &Kind,
) -> Traits<'_> {
    let traced = if shape.traced { "yes" } else { "no" };
    let fixed = [
        (Trait::Datatype, shape.datatype.clone()),
        (Trait::Ranks, shape.ranks.map(|ranks| ranks.to_string())),
        (Trait::Table, position.map(|position| position.to_string())),
        (Trait::Options, shape.options.clone()),
        (Trait::Pass, shape.pass.clone()),
        (Trait::Traced, Some(traced.to_owned())),
    ];
    let fixed = fixed
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)));
    let settings = shape.settings.iter();
    let settings = settings.map(|(name, value)| (Trait::Setting(name), value.clone()));
    fixed.chain(settings).collect()
}

/// What differs between two paired kinds. `complete` says that both sides are records, in which
/// a setting that is not stated is absent and not just unknown.
pub fn differences(baseline: &Kind, candidate: &Kind, complete: bool) -> Vec<Difference> {
    let sides = [baseline, candidate].map(traits);
    let names: BTreeSet<_> = sides.iter().flat_map(Traits::keys).collect();
    let difference = |name: &Trait<'_>| {
        let values = sides.each_ref().map(|side| side.get(name));
        let is_known = !values.contains(&None) || (complete && *name != Trait::Table);
        let [baseline, candidate] = values.map(|value| value.map_or("none", String::as_str));
        (values[0] != values[1] && is_known).then(|| Difference {
            what: name.name().to_owned(),
            baseline: baseline.to_owned(),
            candidate: candidate.to_owned(),
        })
    };
    names.into_iter().filter_map(difference).collect()
}

/// How unlike two kinds are. A stated conflict weighs more than anything that one leaves unsaid.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    conflicts: usize,
    unstated: usize,
}

impl Distance {
    /// With one more trait that differs, or `None` if such kinds must not be compared.
    fn plus(mut self, name: Trait<'_>, is_unstated: bool, allow_unlike: bool) -> Option<Self> {
        match name {
            _ if is_unstated => self.unstated += 1,
            Trait::Table => return None,
            Trait::Datatype | Trait::Ranks | Trait::Setting(COLUMNS) if !allow_unlike => {
                return None;
            }
            _ => self.conflicts += 1,
        }
        Some(self)
    }
}

/// Some kinds of each side, every pair of which is `distance` apart in the traits up to `settled`.
#[derive(Default)]
struct Block<'a> {
    members: [Vec<usize>; 2],
    settled: Option<Trait<'a>>,
    distance: Distance,
}

impl Block<'_> {
    /// Each member's side and index.
    fn all(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..2).flat_map(|side| self.members[side].iter().map(move |&index| (side, index)))
    }
}

/// Finds each kind's closest matches. Measuring every pair would take minutes for some thousands
/// of tables, so it splits blocks by one trait after another, and drops those that are too far.
struct Search<'a> {
    traits: [Vec<Traits<'a>>; 2],
    allow_unlike: bool,
    /// For each kind of each side: its least distance, and how many kinds are that close.
    closest: [Vec<Option<(Distance, usize)>>; 2],
    /// Blocks with all traits settled.
    finished: Vec<Block<'a>>,
}

impl<'a> Search<'a> {
    fn run(&mut self, mut blocks: Vec<Block<'a>>) {
        while let Some(block) = blocks.pop() {
            let has_closer = |(side, index): (usize, usize)| {
                self.closest[side][index].is_some_and(|(least, _)| least < block.distance)
            };
            if block.members.iter().any(Vec::is_empty) || block.all().all(has_closer) {
                continue;
            }
            let after = block.settled.map_or(Unbounded, Excluded);
            let unsettled = |(side, index): (usize, usize)| {
                Some(*self.traits[side][index].range((after, Unbounded)).next()?.0)
            };
            match block.all().filter_map(unsettled).min() {
                Some(name) => self.split(block, name, &mut blocks),
                None => self.finish(block),
            }
        }
    }

    /// Halves the block by the values of the trait `name`. The closest parts are pushed last.
    fn split(&self, block: Block<'a>, name: Trait<'a>, blocks: &mut Vec<Block<'a>>) {
        let value = |(side, index): (usize, usize)| self.traits[side][index].get(&name);
        let values = Vec::from_iter(block.all().map(value).collect::<BTreeSet<_>>());
        let settled = Some(name);
        if values.len() == 1 {
            return blocks.push(Block { settled, ..block });
        }
        // The kinds that do not state it make a half of their own.
        let is_unstated = values[0].is_none();
        let middle = values[if is_unstated { 1 } else { values.len() / 2 }];
        let halves = [0, 1].map(|side| -> [Vec<usize>; 2] {
            let members = block.members[side].iter();
            members
                .partition(|index| value((side, **index)) < middle)
                .into()
        });
        let part = |one: usize, other: usize| [halves[0][one].clone(), halves[1][other].clone()];
        if let Some(distance) = block.distance.plus(name, is_unstated, self.allow_unlike) {
            let across = [part(0, 1), part(1, 0)];
            blocks.extend(across.map(|members| Block {
                members,
                settled,
                distance,
            }));
        }
        blocks.extend([part(0, 0), part(1, 1)].map(|members| Block { members, ..block }));
    }

    fn finish(&mut self, block: Block<'a>) {
        for (side, index) in block.all() {
            let matches = block.members[1 - side].len();
            match &mut self.closest[side][index] {
                Some((least, count)) if *least == block.distance => *count += matches,
                Some((least, _)) if *least < block.distance => {}
                slot => *slot = Some((block.distance, matches)),
            }
        }
        self.finished.push(block);
    }

    /// Kinds that are each other's closest. Where they conflict, one must have no other as close.
    fn links(&self) -> Vec<[usize; 2]> {
        let mut links = Vec::new();
        for block in &self.finished {
            // For each side: the members that this block is closest to, and whether each has a choice.
            let [ones, others] = [0, 1].map(|side| {
                let end = |&index: &usize| {
                    let (least, count) = self.closest[side][index]?;
                    (least == block.distance).then_some((index, count > 1))
                };
                Vec::from_iter(block.members[side].iter().filter_map(end))
            });
            let sure = Vec::from_iter(others.iter().copied().filter(|(_, has_choice)| !has_choice));
            for (one, has_choice) in ones {
                let is_doubtful = has_choice && block.distance.conflicts > 0;
                let partners = if is_doubtful { &sure } else { &others };
                links.extend(partners.iter().map(|&(other, _)| [one, other]));
            }
        }
        links
    }
}

/// Pairs kinds that are each other's closest match. One kind may go with several, as a file's
/// only table goes with each of another's two. A kind without a match is paired with `None`.
pub fn pair<'a>(
    baseline: &[&'a Kind],
    candidate: &[&'a Kind],
    allow_unlike: bool,
) -> Vec<[Option<&'a Kind>; 2]> {
    let sides = [baseline, candidate];
    let mut subjects: BTreeMap<_, Block<'_>> = BTreeMap::new();
    for (side, kinds) in sides.into_iter().enumerate() {
        for (index, kind) in kinds.iter().enumerate() {
            let subject = (&kind.shape.benchmark, &kind.metric, &kind.environment);
            subjects.entry(subject).or_default().members[side].push(index);
        }
    }
    let mut search = Search {
        traits: sides.map(|kinds| kinds.iter().map(|kind| traits(kind)).collect()),
        allow_unlike,
        closest: sides.map(|kinds| vec![None; kinds.len()]),
        finished: Vec::new(),
    };
    search.run(subjects.into_values().collect());

    let mut lone = sides.map(|kinds| Vec::from_iter(kinds.iter().copied().map(Some)));
    let mut pairs = Vec::new();
    for [one, other] in search.links() {
        (lone[0][one], lone[1][other]) = (None, None);
        pairs.push([Some(baseline[one]), Some(candidate[other])]);
    }
    pairs.extend(lone[0].iter().flatten().map(|&kind| [Some(kind), None]));
    pairs.extend(lone[1].iter().flatten().map(|&kind| [None, Some(kind)]));
    pairs.sort_by_key(|[baseline, candidate]| (baseline.or(*candidate), *candidate));
    pairs
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::data::Shape;

    fn kinds() -> impl Strategy<Value = BTreeSet<Kind>> {
        let stated = || prop::option::of(0..3_u32);
        let text = || prop::option::of("[a-c]");
        let settings = prop::collection::btree_map("[w-y]", "[a-c]", 0..3);
        let traits = ("[ab]", text(), stated(), text(), settings, stated());
        let kind = traits.prop_map(
            |(benchmark, datatype, ranks, pass, settings, position)| Kind {
                shape: Shape {
                    benchmark,
                    datatype,
                    ranks,
                    pass,
                    settings,
                    ..Shape::default()
                },
                metric: String::new(),
                position,
                environment: None,
            },
        );
        prop::collection::btree_set(kind, 0..24)
    }

    fn distance(one: &Kind, other: &Kind, allow_unlike: bool) -> Option<Distance> {
        let [own, theirs] = [one, other].map(traits);
        let names: BTreeSet<_> = own.keys().chain(theirs.keys()).collect();
        let start = (one.shape.benchmark == other.shape.benchmark).then(Distance::default)?;
        let mut differing = names
            .into_iter()
            .filter(|name| own.get(name) != theirs.get(name));
        differing.try_fold(start, |sum, name| {
            let is_unstated = own.contains_key(name) != theirs.contains_key(name);
            sum.plus(*name, is_unstated, allow_unlike)
        })
    }

    proptest! {
        #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_search_finds_what_measuring_every_pair_does(ones in kinds(), others in kinds(), allow_unlike: bool) {
            // How many of `rivals` are as close to `kind`, unless one is closer.
            let ties = |kind, rivals: &BTreeSet<Kind>, own| {
                let all = Vec::from_iter(rivals.iter().filter_map(|rival| distance(kind, rival, allow_unlike)));
                (all.iter().min() == Some(&own)).then(|| all.iter().filter(|far| **far == own).count())
            };
            let mut expected = Vec::new();
            for (one, other) in ones.iter().flat_map(|one| others.iter().map(move |other| (one, other))) {
                if let Some(own) = distance(one, other, allow_unlike)
                    && let (Some(a), Some(b)) = (ties(one, &others, own), ties(other, &ones, own))
                    && (own.conflicts == 0 || a.min(b) == 1)
                {
                    expected.push([Some(one), Some(other)]);
                }
            }
            let mut found = pair(&Vec::from_iter(&ones), &Vec::from_iter(&others), allow_unlike);
            found.retain(|pair| !pair.contains(&None));
            prop_assert_eq!(found, expected);
        }
    }
}
