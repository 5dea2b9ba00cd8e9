//! What rank 0 tells and writes: progress, each collective's table, and the rules.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use osu_model::record::{Line, Row, Skipped, Table, Warning};
use osu_model::rules::{FORMAT_VERSION, Summary};
use osu_model::{catalog, cause, files, metric, words};

use super::library::{Field, Library, Rule, Rules};
use super::race::DEFAULT;
use super::ranges::ranges;
use super::track::{Finish, Track};
use crate::benchmarks::{Fault, Site, Sizes};
use crate::failure::Failure;
use crate::job::Recorder;
use crate::options::Options;

const BETWEEN_NEWS: Duration = Duration::from_secs(2);

pub struct Findings<'a> {
    options: &'a Options,
    rules: Rules<'static>,
    summary: Summary,
    began: Instant,
    last_news: Option<Instant>,
}

/// Refuses a rules file that could not be written, and leaves an earlier one as it is.
pub fn check_destination(options: &Options) -> Result<(), Failure> {
    let Some(path) = &options.tuning.rules else {
        return Ok(());
    };
    let refuse = |why: String| Failure::Usage(format!("--rules {}: {why}", path.display()));
    if (options.output.record.as_ref()).is_some_and(|record| files::are_one(record, path)) {
        return Err(refuse("that is the file of --output".into()));
    }
    let is_new = !path.exists();
    let opened = fs::File::options().append(true).create(true).open(path);
    opened.map_err(|error| refuse(error.to_string()))?;
    if is_new {
        fs::remove_file(path).map_err(|error| refuse(error.to_string()))?;
    }
    absolute(path).map(drop)
}

fn absolute(path: &Path) -> Result<String, Failure> {
    let absolute = std::path::absolute(path).ok();
    let text = absolute.and_then(|path| path.into_os_string().into_string().ok());
    text.ok_or_else(|| Failure::Usage(format!("--rules {}: its path is not UTF-8", path.display())))
}

/// Says that some of a collective was not tuned, and why.
pub fn leave_out(recorder: &mut Recorder, what: &str, reason: String) -> Result<(), Failure> {
    recorder.warn(&[Warning::of(
        cause::NOT_TUNED,
        format!("{what} is not tuned: {reason}"),
    )])?;
    let benchmark = format!("{} {what}", catalog::TUNE.name);
    recorder
        .output()
        .write(&Line::Skipped(Skipped { benchmark, reason }))
}

/// Such as `6 ranks on 3 hosts, 2 on each`.
fn layout(site: &Site) -> String {
    let mut each = vec![0; site.hosts.count];
    site.hosts
        .numbers
        .iter()
        .for_each(|host| each[*host as usize] += 1);
    let spread = match (each.iter().min(), each.iter().max()) {
        (Some(least), Some(most)) if least < most => format!(", {least} to {most} on each"),
        (Some(all), _) if each.len() > 1 => format!(", {all} on each"),
        _ => String::new(),
    };
    let hosts = words::count(site.hosts.count, "host");
    format!("{} ranks on {hosts}{spread}", site.comm.size())
}

impl<'a> Findings<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            options,
            rules: Rules::new(),
            summary: Summary::default(),
            began: Instant::now(),
            last_news: None,
        }
    }

    /// Now and then, tells which race begins, and how many of all are `done`.
    pub fn progress(&mut self, recorder: &Recorder, track: &Track, size: usize, done: usize) {
        if self
            .last_news
            .is_some_and(|last| last.elapsed() < BETWEEN_NEWS)
        {
            return;
        }
        self.last_news = Some(Instant::now());
        let size = (track.plan.spec.sizes != Sizes::Absent).then_some(size as u64);
        recorder.output().remark(&format!(
            "tune: race {} of {}, after {} s: {}{}",
            done + 1,
            track.races,
            self.began.elapsed().as_secs(),
            track.plan.spec.entry.name,
            words::at_size(size),
        ));
    }

    /// Takes a collective's results.
    pub fn add(
        &mut self,
        recorder: &mut Recorder,
        track: &Track,
        field: Field,
        finishes: &[Finish],
    ) -> Result<(), Failure> {
        let (spec, algorithms) = (track.plan.spec, track.algorithms);
        let (collective, has_sizes) = (spec.entry.name, spec.sizes != Sizes::Absent);
        let mut left_out = field.left_out;
        for (algorithm, fault) in algorithms.iter().zip(&track.faults) {
            let Some((size, rank, fault)) = fault else {
                continue;
            };
            let (name, at) = (
                algorithm.name.clone(),
                words::at_size(has_sizes.then_some(*size as u64)),
            );
            left_out.push((name.clone(), match fault {
                Fault::Refused => format!("was refused by the library{at} on these ranks"),
                Fault::WrongData(wrong) => {
                    let message = format!("{collective}'s algorithm {name} gave wrong data on rank {rank}{at}: {wrong}; do not force it");
                    recorder.warn(&[Warning::of(cause::WRONG_ALGORITHM, message)])?;
                    format!("gave wrong data{at}")
                }
            }));
        }
        let barred = track.barred.iter();
        left_out.extend(barred.map(|(own, why)| (algorithms[*own].name.clone(), why.clone())));
        if let Some((variable, value)) = field.forced {
            let message = format!(
                "{variable} forces an algorithm on {collective}, but the gains are over the library's own choice; remove that setting"
            );
            recorder.warn(&[Warning::of(cause::NOT_TUNED, message)])?;
            self.summary.variables.insert(variable, value.to_owned());
        }
        if finishes.is_empty() {
            return Ok(());
        }

        let winners = Vec::from_iter(finishes.iter().map(|own| (own.size, own.winner)));
        for (sizes, winner) in ranges(&winners).into_iter().filter(|own| own.1 != DEFAULT) {
            let algorithm = algorithms[winner].clone();
            self.rules
                .entry(collective)
                .or_default()
                .push(Rule { sizes, algorithm });
        }
        let sizes = finishes
            .iter()
            .filter(|_| has_sizes)
            .map(|own| own.size as u64);
        self.summary
            .sizes
            .insert(collective.to_owned(), sizes.collect());

        let row = |finish: &Finish| {
            let [default, tuned] = finish.times.map(|seconds| seconds * 1e6);
            let figures = [
                (metric::DEFAULT_TIME, default),
                (metric::TUNED_TIME, tuned),
                (metric::GAIN, default / tuned),
            ];
            let row = Row {
                size: has_sizes.then_some(finish.size as u64),
                metrics: figures.map(|(name, value)| (name.to_owned(), value)).into(),
                ..Row::default()
            };
            (row, &*algorithms[finish.winner].name)
        };
        let left_out = Vec::from_iter(
            left_out
                .iter()
                .map(|(name, why)| format!("Left out: {name}, which {why}.")),
        );
        let is_list = has_sizes && self.options.sweep.sizes.is_list();
        let comments = left_out
            .iter()
            .map(String::as_str)
            .chain(is_list.then_some(catalog::LISTED_TABLE));
        let table = Table {
            benchmark: catalog::TUNE.name.to_owned(),
            pass: Some(collective.to_owned()),
            ..Table::default()
        };
        let facts = BTreeMap::from_iter(
            (!left_out.is_empty()).then(|| ("left_out".to_owned(), left_out.join(" "))),
        );
        recorder.gains(
            table,
            &Vec::from_iter(comments),
            finishes.iter().map(row).collect(),
            facts,
        )
    }

    pub fn is_empty(&self) -> bool {
        self.summary.sizes.is_empty()
    }

    /// Writes the rules, and tells what to do with them.
    pub fn conclude(
        &mut self,
        recorder: &Recorder,
        site: &Site,
        library: &dyn Library,
    ) -> Result<(), Failure> {
        let setting = format!("{} with {}", site.library, layout(site));
        let mut lines = Vec::new();
        match (&self.options.tuning.rules, self.rules.is_empty()) {
            (path, true) => {
                lines.push(format!(
                    "# No algorithm is significantly faster than the default for {setting}."
                ));
                lines.extend(path.iter().map(|path| match path.exists() {
                    true => {
                        "# No rules were written, and the earlier file is as it was.".to_owned()
                    }
                    false => "# No rules were written.".to_owned(),
                }));
            }
            (None, false) => lines.push(format!(
                "# The gains hold for {setting}. --rules FILE writes the rules that give them."
            )),
            (Some(path), false) => {
                let (path, summary) = (absolute(path)?, &mut self.summary);
                (summary.format_version, summary.library) =
                    (FORMAT_VERSION, site.library.to_string());
                (summary.ranks, summary.nodes) =
                    (site.comm.size(), recorder.run.nodes.len() as u32);
                for (ending, text) in library.files(&self.rules, summary) {
                    fs::write(format!("{path}{ending}"), text).map_err(|error| {
                        Failure::Run(format!("cannot write to {path}{ending}: {error}"))
                    })?;
                }
                recorder.observe(None, summary.switch(&path))?;
                lines.push(format!(
                    "# The rules hold for {setting}. Other numbers of ranks keep the default."
                ));
                lines.extend(
                    library
                        .caution(&self.rules)
                        .map(|caution| format!("# {caution}")),
                );
                lines.push("# Every host needs the same rules at the same path. These lines switch them on:".into());
                let export = |(name, value): (String, String)| {
                    format!("export {name}={}", shell_words::quote(&value))
                };
                lines.extend(summary.switch(&path).into_iter().map(export));
                lines.push("# `osu-lab confirm` tests them in fresh launches.".into());
            }
        }
        recorder.output().advice(&lines.join("\n"))
    }
}
