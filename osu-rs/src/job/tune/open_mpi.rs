//! Open MPI's component `tuned`, and the classic rules file that all of its versions read.

use osu_model::rules::{self, Summary};

use super::library::{Algorithm, Field, Layout, Library, Rule, Rules, refuse_rules_in_force};
use crate::sys::Variables;

pub const SWITCH: (&str, &str) = ("OMPI_MCA_coll_tuned_use_dynamic_rules", "1");
const PREFIX: &str = "OMPI_MCA_";
const FILE: &str = "coll_tuned_dynamic_rules_filename";

/// Unless it is told otherwise, a forced algorithm passes a message on only once it has all of it.
/// This is below the eager limit of TCP, so that segments do not wait for a handshake each.
const SEGMENT_BYTES: usize = 32 << 10;
/// The algorithms that are also raced in segments.
const SEGMENTED: [&str; 6] = [
    "chain",
    "pipeline",
    "split_binary_tree",
    "binary_tree",
    "binary",
    "segmented_ring",
];
/// The components that take none of these collectives from `tuned`, whatever their priority.
#[rustfmt::skip]
const BYSTANDERS: [&str; 9] = [
    "accelerator", "cuda", "ftagree", "inter", "libnbc", "monitoring", "self", "sync", "tuned",
];

/// Its number in the file, and whether the file counts the blocks of all ranks as its size.
fn in_file(collective: &str) -> (u32, bool) {
    match collective {
        "allgather" => (0, true),
        "allreduce" => (2, false),
        "alltoall" => (3, true),
        "barrier" => (6, false),
        "bcast" => (7, false),
        "reduce" => (11, false),
        "reduce_scatter" => (12, false),
        _ => unreachable!("{collective} cannot be tuned"),
    }
}

pub struct OpenMpi<'a> {
    variables: &'a Variables,
    layout: Layout,
}

impl<'a> OpenMpi<'a> {
    pub fn new(variables: &'a Variables, layout: Layout) -> Result<Self, String> {
        let library = Self { variables, layout };
        if library.priority("tuned").is_none() {
            return Err(
                "the rules are for Open MPI's component tuned, which this job does not use; allow it in the setting coll".into(),
            );
        }
        if variables.value(&SWITCH.0[PREFIX.len()..]).as_deref() != Some("true") {
            return Err(format!(
                "Open MPI lets no algorithm be chosen; launch tune with {}={}",
                SWITCH.0, SWITCH.1
            ));
        }
        refuse_rules_in_force(variables, FILE, PREFIX).map(|()| library)
    }

    fn number(&self, setting: &str) -> Option<i32> {
        self.variables.value(setting)?.parse().ok()
    }

    /// `None` for a component that is absent or switched off.
    fn priority(&self, component: &str) -> Option<i32> {
        let list = self.variables.value("coll").unwrap_or_default();
        let is_named = |list: &str| list.split(',').any(|name| name.trim() == component);
        let is_allowed = match list.strip_prefix('^') {
            Some(excluded) => !is_named(excluded),
            None => list.is_empty() || is_named(&list),
        };
        let is_on = self.number(&format!("coll_{component}_enable")) != Some(0);
        (self.number(&format!("coll_{component}_priority")))
            .filter(|priority| is_allowed && is_on && *priority >= 0)
    }

    /// The component that takes this collective in this job, if `tuned` does not.
    fn rival(&self, collective: &str) -> Option<&str> {
        let takes = |component: &&str| {
            let own: &[&str] = match *component {
                "han" if self.layout.has_two_levels() => {
                    &["allreduce", "bcast", "reduce", "allgather", "barrier"]
                }
                "sm" if self.layout.hosts == 1 => &["allreduce", "bcast", "reduce", "barrier"],
                "adapt" => &["bcast", "reduce"],
                "han" | "sm" => &[],
                name if BYSTANDERS.contains(&name) => &[],
                _ => &rules::COLLECTIVES,
            };
            own.contains(&collective) && self.priority(component) >= self.priority("tuned")
        };
        let component = |name: &'a str| name.strip_prefix("coll_")?.strip_suffix("_priority");
        let components = self.variables.names().filter_map(component);
        components.filter(|name| !name.contains('_')).find(takes)
    }

    /// Open MPI refuses `two_proc` itself, but replaces these two with others in silence.
    fn misfit(&self, collective: &str, algorithm: &str) -> Option<&str> {
        let ranks = self.layout.ranks;
        match (collective, algorithm) {
            ("allgather", "recursive_doubling") if !ranks.is_power_of_two() => {
                Some("needs a power of two of ranks")
            }
            ("allgather", "neighbor") if ranks % 2 == 1 => Some("needs an even number of ranks"),
            _ => None,
        }
    }

    fn algorithm(&self, setting: &str, name: String, number: i32, segment: usize) -> Algorithm {
        let fanout = (self.number(&format!("{setting}_chain_fanout"))).unwrap_or(0);
        // The file cannot limit the requests, so the race must not either.
        let choice = [
            ("", number),
            ("_segmentsize", segment as i32),
            ("_max_requests", 0),
        ];
        let choice = choice.map(|(ending, value)| (format!("{setting}{ending}"), value));
        let exists = |(name, _): &(String, i32)| self.variables.knob(name).is_some();
        Algorithm {
            name,
            choice: choice.into_iter().filter(exists).collect(),
            least_bytes: if segment > 0 { segment + 1 } else { 0 },
            rule: format!("{number} {fanout} {segment}"),
            ..Algorithm::default()
        }
    }

    /// Algorithm 0 is the library's own choice, which all other numbers of ranks keep.
    fn section(&self, collective: &str, rules: &[Rule]) -> String {
        const OWN_CHOICE: &str = "0 0 0  # default";
        let (ranks, (number, counts_all)) = (self.layout.ranks, in_file(collective));
        let scale = if counts_all { ranks } else { 1 };
        let mut from = std::collections::BTreeMap::from([(0, OWN_CHOICE.to_owned())]);
        for Rule { sizes, algorithm } in rules {
            let rule = format!("{}  # {}", algorithm.rule, algorithm.name);
            from.insert(sizes.start * scale, rule);
            from.insert(sizes.end * scale, OWN_CHOICE.to_owned());
        }
        let lines = from.iter().map(|(size, rule)| format!("{size} {rule}\n"));
        format!(
            "\n{number} 3  # {collective}, for three ranges of ranks\n1 1\n0 {OWN_CHOICE}\n{ranks} {}  # ranks, rules\n{}{} 1\n0 {OWN_CHOICE}\n",
            from.len(),
            String::from_iter(lines),
            ranks + 1,
        )
    }
}

impl Library for OpenMpi<'_> {
    fn field(&self, collective: &str) -> Result<Field, String> {
        if let Some(rival) = self.rival(collective) {
            return Err(format!(
                "Open MPI's component {rival} would pass the rules by; to tune without it, launch with {PREFIX}coll=^{rival}"
            ));
        }
        let setting = rules::open_mpi_setting(collective);
        let is_forced =
            (self.variables.value(&setting)).is_some_and(|value| rules::is_forced(&value));
        let mut field = Field {
            algorithms: vec![self.algorithm(&setting, Algorithm::DEFAULT_NAME.into(), 0, 0)],
            forced: is_forced.then(|| (format!("{PREFIX}{setting}"), "0")),
            ..Field::default()
        };
        let names =
            (1..).map_while(|number| Some((number, self.variables.choice(&setting, number)?)));
        for (number, name) in names {
            if let Some(why) = self.misfit(collective, &name) {
                field.left_out.push((name, why.to_owned()));
                continue;
            }
            let in_segments = SEGMENTED.contains(&&*name).then(|| {
                let name = format!("{name}/{}K", SEGMENT_BYTES >> 10);
                self.algorithm(&setting, name, number, SEGMENT_BYTES)
            });
            field
                .algorithms
                .push(self.algorithm(&setting, name, number, 0));
            field.algorithms.extend(in_segments);
        }
        Ok(field)
    }

    fn files(&self, rules: &Rules, summary: &mut Summary) -> Vec<(&'static str, String)> {
        // The components must be chosen as they were in the race.
        let chooses = |name: &str| {
            let rest = name.strip_prefix("OMPI_MCA_coll");
            rest.is_some_and(|rest| {
                rest.is_empty() || rest.ends_with("_priority") || rest.ends_with("_enable")
            })
        };
        let chosen = osu_host::tuning_variables().into_iter();
        summary
            .variables
            .extend(chosen.filter(|(name, _)| chooses(name)));
        summary.variables.insert(SWITCH.0.into(), SWITCH.1.into());
        summary
            .files
            .insert(format!("{PREFIX}{FILE}"), String::new());
        let sections = rules.iter().map(|(name, rules)| self.section(name, rules));
        let text = format!(
            "{}# A rule is: from this many bytes, algorithm, fan-out, segment size.\n{}  # collectives\n{}",
            summary.comment("#"),
            rules.len(),
            String::from_iter(sections),
        );
        vec![("", text)]
    }

    fn caution(&self, rules: &Rules) -> Option<String> {
        let reduces = rules.keys().any(|collective| collective.contains("reduce"));
        reduces.then(|| "Open MPI applies them also to a program's own reductions that are not commutative, which many algorithms get wrong.".into())
    }
}
