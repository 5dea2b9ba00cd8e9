//! The study file.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use osu_model::catalog;
use osu_model::peer::{self, Tool};
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};

use super::kubernetes;
use crate::compare::Rules;
use crate::read::read_toml;
use crate::study_folder::folder_name;

const FORMAT_VERSION: u32 = 1;
const MAX_SECONDS: f64 = 1e7;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StudyFile {
    format_version: u32,
    pub title: Option<String>,
    pub repetitions: u32,
    pub seed: u64,
    /// Seconds a launch may take.
    pub timeout: f64,
    /// Seconds between SIGTERM and SIGKILL.
    pub grace: f64,
    /// Seconds a launch may go on after its record is complete.
    pub linger: Option<f64>,
    pub retries: u32,
    pub tolerance: f64,
    pub ranks: Vec<u32>,
    pub arguments: Words,
    pub benchmarks: Vec<BenchmarkEntry>,
    pub options: Vec<OptionSet>,
    #[serde(alias = "environment")]
    pub environments: Vec<Environment>,
}

impl Default for StudyFile {
    fn default() -> Self {
        Self {
            format_version: FORMAT_VERSION,
            title: None,
            repetitions: 10,
            seed: 1,
            timeout: 600.0,
            grace: 10.0,
            linger: None,
            retries: 1,
            tolerance: Rules::DEFAULT_TOLERANCE,
            ranks: vec![2],
            arguments: Words::default(),
            benchmarks: Vec::new(),
            options: Vec::new(),
            environments: Vec::new(),
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Benchmark {
    pub name: String,
    #[serde(default)]
    pub arguments: Words,
    pub ranks: Option<Vec<u32>>,
}

/// A benchmark's name, or a table with more about it.
#[derive(Debug)]
pub struct BenchmarkEntry(pub Benchmark);

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OptionSet {
    pub name: String,
    #[serde(default)]
    pub arguments: Words,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Environment {
    pub name: String,
    #[serde(default, alias = "command")]
    pub launcher: Words,
    /// Flags of `osu-lab k8s run`, in place of a launcher.
    pub kubernetes: Option<Words>,
    #[serde(default)]
    pub variables: BTreeMap<String, String>,
    #[serde(default)]
    pub arguments: Words,
    /// Flags of `apptainer exec`, then the image.
    pub apptainer: Option<Words>,
    #[serde(default)]
    pub strace: bool,
    #[serde(default)]
    pub strace_arguments: Words,
    /// The `osu` program.
    pub osu: Option<String>,
    /// A folder with C OMB's programs somewhere below it.
    pub omb: Option<PathBuf>,
    /// The same for these two.
    pub nccl_tests: Option<PathBuf>,
    pub rccl_tests: Option<PathBuf>,
    /// One of IMB's programs.
    pub imb: Option<String>,
}

/// Arguments, as a list or as one text that is split as a shell would, with nothing expanded.
#[derive(Debug, Default, Clone)]
pub struct Words(pub Vec<String>);

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct TextOrList;
        impl<'de> Visitor<'de> for TextOrList {
            type Value = Vec<String>;
            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("a text or a list of texts")
            }
            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                shell_words::split(text).map_err(E::custom)
            }
            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(list))
            }
        }
        deserializer.deserialize_any(TextOrList).map(Self)
    }
}

impl<'de> Deserialize<'de> for BenchmarkEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct NameOrTable;
        impl<'de> Visitor<'de> for NameOrTable {
            type Value = Benchmark;
            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("a benchmark's name, or a table with name, arguments and ranks")
            }
            fn visit_str<E: de::Error>(self, name: &str) -> Result<Self::Value, E> {
                Ok(Benchmark {
                    name: name.to_owned(),
                    ..Benchmark::default()
                })
            }
            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
                Benchmark::deserialize(de::value::MapAccessDeserializer::new(table))
            }
        }
        let mut benchmark = deserializer.deserialize_any(NameOrTable)?;
        benchmark.name = catalog::short_name(&benchmark.name);
        if Tool::of(&benchmark.name) == Tool::Imb {
            benchmark.name.make_ascii_lowercase();
        }
        Ok(Self(benchmark))
    }
}

impl StudyFile {
    /// `launcher` replaces that of every environment, and `kubernetes` adds to its flags.
    pub fn read(path: &Path, launcher: Option<&str>, kubernetes: Option<&str>) -> Result<Self> {
        let mut file: Self = read_toml(path, "study file", FORMAT_VERSION)?;
        if let Some(launcher) = launcher {
            let words = Words(shell_words::split(launcher).context("--launcher")?);
            file.environments
                .iter_mut()
                .for_each(|environment| environment.launcher = words.clone());
        }
        file.resolve_kubernetes(kubernetes)?;
        file.check()?;
        Ok(file)
    }

    fn resolve_kubernetes(&mut self, more_flags: Option<&str>) -> Result<()> {
        ensure!(
            more_flags.is_none() || self.environments.iter().any(|one| one.kubernetes.is_some()),
            "no environment has `kubernetes`, so --kubernetes would do nothing"
        );
        let more_flags = shell_words::split(more_flags.unwrap_or("")).context("--kubernetes")?;
        for environment in &mut self.environments {
            if let Some(Words(flags)) = &environment.kubernetes {
                let flags = [flags.as_slice(), &more_flags].concat();
                environment.launcher = kubernetes::launcher(environment, &flags)
                    .with_context(|| format!("environment `{}`", environment.name))?;
                // They are for the ranks now, not for kubectl.
                environment.variables.clear();
            }
        }
        Ok(())
    }

    pub fn check(&self) -> Result<()> {
        ensure!(self.format_version > 0, "format_version starts at 1");
        ensure!(
            !self.benchmarks.is_empty(),
            "it names no benchmarks; add benchmarks = [\"latency\"]"
        );
        ensure!(!self.environments.is_empty(), "it has no [[environments]]");
        ensure!(self.repetitions > 0, "repetitions must be at least 1");
        ensure!(
            self.timeout > 0.0 && self.timeout <= MAX_SECONDS,
            "timeout must be above 0 and at most {MAX_SECONDS} seconds"
        );
        ensure!(
            (0.0..=MAX_SECONDS).contains(&self.grace),
            "grace must be from 0 to {MAX_SECONDS} seconds"
        );
        ensure!(
            self.linger.is_none_or(|seconds| seconds >= 0.0),
            "linger must be at least 0 seconds"
        );
        ensure!(
            (0.0..100.0).contains(&self.tolerance),
            "tolerance must be a percentage from 0 to below 100"
        );
        for BenchmarkEntry(Benchmark { name, ranks, .. }) in &self.benchmarks {
            // Only another tool itself knows all of its names.
            let is_anothers = Tool::of(name) != Tool::Omb
                && !peer::own_name(name).is_empty()
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            ensure!(
                is_anothers || catalog::find(name).is_some(),
                "there is no benchmark `{name}`; `osu list` prints the names"
            );
            let ranks = ranks.as_ref().unwrap_or(&self.ranks);
            ensure!(
                !ranks.is_empty() && !ranks.contains(&0),
                "{name} needs rank counts of at least 1"
            );
            ensure!(
                BTreeSet::from_iter(ranks).len() == ranks.len(),
                "{name} has a rank count twice"
            );
        }
        check_names(
            "benchmark",
            self.benchmarks.iter().map(|entry| &entry.0.name),
        )?;
        check_names("option set", self.options.iter().map(|set| &set.name))?;
        check_names(
            "environment",
            self.environments
                .iter()
                .map(|environment| &environment.name),
        )?;
        self.environments.iter().try_for_each(|environment| {
            environment
                .check()
                .with_context(|| format!("environment `{}`", environment.name))
        })
    }
}

impl Environment {
    /// Those that it has of the keys that choose the program, each with its tool.
    pub fn program_keys(&self) -> impl Iterator<Item = (&'static str, Tool)> {
        let keys = [
            ("osu", Tool::Omb, self.osu.is_some()),
            ("omb", Tool::Omb, self.omb.is_some()),
            ("nccl_tests", Tool::NcclTests, self.nccl_tests.is_some()),
            ("rccl_tests", Tool::RcclTests, self.rccl_tests.is_some()),
            ("imb", Tool::Imb, self.imb.is_some()),
        ];
        (keys.into_iter()).filter_map(|(key, tool, is_set)| is_set.then_some((key, tool)))
    }

    fn check(&self) -> Result<()> {
        ensure!(
            !self.launcher.0.is_empty(),
            "its launcher is empty or missing"
        );
        if let [(one, _), (other, _), ..] = Vec::from_iter(self.program_keys())[..] {
            bail!("it has both `{one}` and `{other}`");
        }
        ensure!(
            self.strace || self.strace_arguments.0.is_empty(),
            "strace_arguments needs strace = true"
        );
        ensure!(
            self.apptainer
                .as_ref()
                .is_none_or(|words| !words.0.is_empty()),
            "`apptainer` names no image"
        );
        if let Some(name) = self
            .variables
            .keys()
            .find(|name| name.is_empty() || name.contains(['=', '\0']))
        {
            bail!("`{name}` cannot be the name of a variable");
        }
        Ok(())
    }
}

fn check_names<'a>(noun: &str, names: impl Iterator<Item = &'a String>) -> Result<()> {
    let mut folders = BTreeMap::new();
    for name in names {
        let folder = folder_name(name);
        ensure!(
            (1..=100).contains(&folder.len()),
            "the {noun} name `{name}` needs from 1 to 100 letters or digits"
        );
        if let Some(other) = folders.insert(folder, name) {
            bail!("the {noun} names `{other}` and `{name}` are too alike");
        }
    }
    Ok(())
}
