//! The launches of a study, and their order.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use osu_model::peer;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::command::{self, Values};
use super::file::{Benchmark, Environment, OptionSet, StudyFile};
use super::peers::Job;
use crate::study_folder::case_name;

const MAX_LAUNCHES: usize = 1_000_000;

/// One combination, launched once in every repetition.
pub struct Case<'a> {
    pub environment: &'a Environment,
    /// As the study names it.
    pub benchmark: &'a str,
    pub job: Job,
    pub ranks: u32,
    pub options: Option<&'a str>,
    arguments: Vec<String>,
    template: Vec<String>,
    program: Vec<String>,
    needed: Vec<String>,
}

pub struct Launch {
    /// An index into [`Plan::cases`].
    pub case: usize,
    /// Counts from 1.
    pub repetition: u32,
}

pub struct Plan<'a> {
    pub cases: Vec<Case<'a>>,
    pub launches: Vec<Launch>,
    /// Where commands start: the study file's folder.
    pub folder: PathBuf,
}

impl<'a> Case<'a> {
    fn new(
        file: &StudyFile,
        environment: &'a Environment,
        benchmark: &'a Benchmark,
        ranks: u32,
        set: Option<&'a OptionSet>,
        folder: &Path,
    ) -> Result<Self> {
        let layers = [
            Some(&file.arguments),
            Some(&benchmark.arguments),
            set.map(|set| &set.arguments),
        ];
        let arguments: Vec<_> = layers
            .into_iter()
            .flatten()
            .flat_map(|words| words.0.clone())
            .collect();
        let tool = command::tool(environment, &benchmark.name);
        let job = Job::new(tool, &benchmark.name, ranks)?;
        let arguments = [job.translate(arguments)?, environment.arguments.0.clone()].concat();
        let rank_counts = benchmark.ranks.as_ref().unwrap_or(&file.ranks).len();
        let template = command::template(environment, !arguments.is_empty(), rank_counts > 1)?;
        let (program, mut needed) = command::program(environment, &job, folder);
        // What any other command starts may well be on another machine.
        if environment.launcher.0.iter().any(|word| word.contains('{'))
            || template.len() == environment.launcher.0.len() + 1
        {
            needed.clear();
        }
        needed.extend(Some(template[0].clone()).filter(|launcher| !launcher.contains('{')));
        let options = set.map(|set| set.name.as_str());
        let case = Self {
            environment,
            benchmark: &benchmark.name,
            job,
            ranks,
            options,
            arguments,
            template,
            program,
            needed,
        };
        case.command("", "", &[])?;
        Ok(case)
    }

    /// Its folder under the study's, such as `tcp/latency-n2-zeroed`.
    pub fn name(&self) -> String {
        case_name(
            &self.environment.name,
            self.benchmark,
            self.ranks,
            self.options,
        )
    }

    /// `wrapper` goes before what each rank runs, inside its container if it has one.
    pub fn command(&self, out: &str, repetition: &str, wrapper: &[String]) -> Result<Vec<String>> {
        let values = Values {
            benchmark: peer::own_name(&self.job.benchmark),
            ranks: self.ranks,
            options: &[],
            program: &[],
            out,
            repetition,
        };
        let options = values.fill(&self.arguments)?;
        let container = values.fill(&command::container(self.environment))?;
        let program = values.fill(&self.program)?;
        // `env` would take a path with this sign in it for one more variable.
        let shield = (!wrapper.is_empty() && program[0].contains('='))
            .then(|| ["sh", "-c", r#"exec "$@""#, "sh"].map(str::to_owned));
        let shield = shield.as_ref().map_or(&[][..], |words| words);
        let program = [&container, wrapper, shield, &program, &options].concat();
        Values {
            options: &options,
            program: &program,
            ..values
        }
        .fill(&self.template)
    }

    /// The command with its variables, as a shell takes it.
    pub fn command_line(&self, out: &str, repetition: &str) -> Result<String> {
        let variables = self
            .environment
            .variables
            .iter()
            .map(|(name, value)| format!("{name}={} ", shell_words::quote(value)));
        Ok(variables
            .chain([shell_words::join(self.command(out, repetition, &[])?)])
            .collect())
    }
}

impl<'a> Plan<'a> {
    /// Each repetition runs every case once. The sides of one benchmark and rank count run next
    /// to each other in random order, so that a slow spell of the machine hits them all.
    pub fn new(file: &'a StudyFile, folder: PathBuf) -> Result<Self> {
        let sets: Vec<_> = if file.options.is_empty() {
            vec![None]
        } else {
            file.options.iter().map(Some).collect()
        };
        let mut cases = Vec::new();
        let mut blocks = Vec::new();
        for benchmark in file.benchmarks.iter().map(|entry| &entry.0) {
            for &ranks in benchmark.ranks.as_ref().unwrap_or(&file.ranks) {
                let first = cases.len();
                for environment in &file.environments {
                    for &set in &sets {
                        let case = Case::new(file, environment, benchmark, ranks, set, &folder);
                        cases.push(
                            case.with_context(|| format!("environment `{}`", environment.name))?,
                        );
                        ensure!(
                            cases.len() <= MAX_LAUNCHES / file.repetitions as usize,
                            "that is more than the limit of {MAX_LAUNCHES} launches"
                        );
                    }
                }
                blocks.push(Vec::from_iter(first..cases.len()));
            }
        }
        let mut random = ChaCha8Rng::seed_from_u64(file.seed);
        let mut launches = Vec::new();
        for repetition in 1..=file.repetitions {
            blocks.shuffle(&mut random);
            for block in &mut blocks {
                block.shuffle(&mut random);
                launches.extend(block.iter().map(|&case| Launch { case, repetition }));
            }
        }
        Ok(Self {
            cases,
            launches,
            folder,
        })
    }

    /// One sentence for each program that a launch would not find.
    pub fn missing_programs(&self) -> BTreeSet<String> {
        let mut missing = BTreeSet::new();
        for case in &self.cases {
            let absent = case
                .needed
                .iter()
                .filter(|program| !command::exists(program, case.environment, &self.folder));
            missing.extend(absent.map(|program| {
                format!(
                    "environment `{}` needs `{program}`, which was not found",
                    case.environment.name
                )
            }));
        }
        missing
    }
}
