//! MPICH's two selection trees, each of which a JSON file replaces whole.
//!
//! The device's tree first decides whether a collective is split into parts within and between
//! hosts. The general tree then chooses each part's algorithm. So a rule stands in both: the one
//! keeps the collective whole, and the other names the algorithm.

mod algorithms;
mod trees;

use osu_model::rules::{self, Summary};
use trees::{Tree, built_in, grafted};

use super::library::{Algorithm, Field, Layout, Library, Rules, refuse_rules_in_force};
use crate::sys::{Variables, page_size};

const GENERAL_FILE: &str = "MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE";
const DEVICE_FILE: &str = "MPIR_CVAR_CH4_COLL_SELECTION_TUNING_JSON_FILE";
const DEVICE_ENDING: &str = ".ch4";

/// The device's way to keep a collective whole, where it has others.
fn whole(collective: &str) -> Option<String> {
    let composition = match collective {
        "allreduce" => "Allreduce_intra_composition_beta",
        "bcast" => "Bcast_intra_composition_gamma",
        "reduce" => "Reduce_intra_composition_gamma",
        "barrier" => "Barrier_intra_composition_beta",
        _ => return None,
    };
    Some(format!(r#"{{"composition=MPIDI_{composition}":{{}}}}"#))
}

pub struct Mpich<'a> {
    variables: &'a Variables,
    layout: Layout,
    general: Tree,
    /// The older device, ch3, has none.
    device: Option<Tree>,
}

impl<'a> Mpich<'a> {
    /// `path` is that of the loaded library.
    pub fn new(
        variables: &'a Variables,
        layout: Layout,
        path: Option<&str>,
    ) -> Result<Self, String> {
        for file in [GENERAL_FILE, DEVICE_FILE] {
            refuse_rules_in_force(variables, file, "")?;
        }
        if variables.value("MPIR_CVAR_DEVICE_COLLECTIVES").as_deref() == Some("0") {
            return Err("with MPIR_CVAR_DEVICE_COLLECTIVES=all, MPICH's device would pass the algorithms by; launch tune without it".into());
        }
        // A program that is linked statically holds the library itself.
        let path = path.unwrap_or("/proc/self/exe");
        let library =
            std::fs::read(path).map_err(|error| format!("cannot read {path}: {error}"))?;
        let general = built_in(&library, "algorithm=MPIR_Bcast");
        let device = built_in(&library, "composition=MPIDI_Bcast");
        match general.filter(|_| device.is_some() || variables.knob(DEVICE_FILE).is_none()) {
            Some(general) => Ok(Self {
                variables,
                layout,
                general,
                device,
            }),
            None => Err(format!(
                "a rules file must repeat MPICH's own rules, and those were not found in {path}"
            )),
        }
    }
}

impl Library for Mpich<'_> {
    fn field(&self, collective: &str) -> Result<Field, String> {
        let composition = format!("MPIR_CVAR_{}_COMPOSITION", collective.to_ascii_uppercase());
        let is_forced =
            |name: &str| (self.variables.value(name)).is_some_and(|value| rules::is_forced(&value));
        if is_forced(&composition) {
            return Err(format!(
                "{composition} would pass the rules by; launch tune without it"
            ));
        }
        let setting = rules::mpich_setting(collective);
        let help = (self.variables.help(&setting)).ok_or(format!("MPI_T shows no {setting}"))?;
        let mut field = Field {
            algorithms: vec![Algorithm {
                name: Algorithm::DEFAULT_NAME.into(),
                choice: vec![(setting.clone(), 0)],
                ..Algorithm::default()
            }],
            forced: is_forced(&setting).then_some((setting, "auto")),
            ..Field::default()
        };
        for (number, known) in (1..).zip(algorithms::listed(collective, &help)) {
            let Some(known) = known else {
                let why = "is newer than this tuner, which cannot write a rule for it";
                field
                    .left_out
                    .push((format!("algorithm {number}"), why.into()));
                continue;
            };
            match algorithms::describe((collective, number), known, self.variables, self.layout) {
                Ok(algorithm) => field.algorithms.push(algorithm),
                Err(why) => field.left_out.push((known.0.to_owned(), why)),
            }
        }
        Ok(field)
    }

    fn files(&self, rules: &Rules, summary: &mut Summary) -> Vec<(&'static str, String)> {
        let ranks = self.layout.ranks;
        let general = grafted(&self.general, ranks, rules, |_, algorithm| {
            Some(algorithm.rule.clone())
        });
        let mut files = vec![(GENERAL_FILE, "", general)];
        if let Some(tree) = &self.device
            && rules.keys().any(|collective| whole(collective).is_some())
        {
            let device = grafted(tree, ranks, rules, |collective, _| whole(collective));
            files.push((DEVICE_FILE, DEVICE_ENDING, device));
        }
        for (variable, ending, _) in &files {
            summary.files.insert((*variable).into(), (*ending).into());
        }
        let finish = |(_, ending, tree): (_, _, String)| {
            let mut text = summary.comment("//") + &tree;
            // MPICH maps the file, and relies on the rest of its last page to end the text.
            if text.len().is_multiple_of(page_size()) {
                text.push('\n');
            }
            (ending, text)
        };
        files.into_iter().map(finish).collect()
    }
}
