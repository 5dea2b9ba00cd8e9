//! From arguments to sides: the logs of each are folded into series of like launches.

mod collect;
pub mod companions;
pub mod facts;
mod input;
mod library_settings;
mod selection;
mod side;
pub mod survey;
mod tools;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

pub use self::collect::Collector;
pub use self::input::{Input, inputs, last_name};
use self::input::{has_own_results, side_folder, subfolders};
pub use self::selection::Selection;
use self::selection::Tables;
pub use self::side::{Axis, Cell, Kind, Series, Side, split};
use crate::data::NO_RESULTS;
use crate::error::Usage;
use crate::read::read_path;
use crate::study_folder::{Manifest, finished_launches};

/// Everything that was read. The baseline is the first side.
#[derive(Default)]
pub struct Results {
    pub sides: Vec<Side>,
    pub inputs: Vec<Input>,
    /// The names of passes and option sets, in the order in which they were run or declared.
    pub order: Vec<String>,
    pub study: Option<Manifest>,
}

impl Results {
    /// One argument alone stands for the sides within it: a study's environments, a folder's
    /// subfolders, or the folders of a CSV file's sources.
    pub fn load(arguments: &[String], selection: &Selection) -> Result<Self> {
        let mut selection = selection.clone();
        if !selection.passes.is_empty() {
            selection.tables = Tables::Apart;
        }
        let mut results = Self::default();
        let mut metrics = BTreeSet::new();
        let inputs = inputs(arguments)?;
        // A study that runs one benchmark with several tools asks for that comparison.
        selection.across_tools |=
            matches!(&inputs[..], [only] if finished_launches(&only.path).is_some());
        let collectors = match inputs.as_slice() {
            [only] => results.collect_within(only, &selection)?,
            several => several
                .iter()
                .map(|input| results.collect(input, &selection))
                .collect::<Result<_>>()?,
        };
        for mut collector in collectors {
            metrics.append(&mut collector.available_metrics);
            results.order.append(&mut collector.passes);
            results.sides.push(collector.finish());
        }
        if let Some(unknown) = selection
            .metric
            .iter()
            .find(|name| !metrics.is_empty() && !metrics.contains(*name))
        {
            let known = Vec::from_iter(metrics).join(", ");
            bail!(Usage(format!(
                "no table has the metric `{unknown}`; there are: {known}"
            )));
        }
        results.require_figures()?;
        if !selection.passes.is_empty() {
            results.choose_passes(&selection.passes)?;
        }
        if let Some(label) = &selection.baseline {
            let place = find(&results.sides, label, "side")?;
            results.sides[..=place].rotate_right(1);
        }
        if selection.across_tools {
            tools::equate(&mut results.sides);
            for side in &mut results.sides {
                side.series.retain(|_, series| {
                    series.cells.retain(|size, _| selection.wants_size(*size));
                    !series.cells.is_empty()
                });
            }
            results.require_figures()?;
        }
        tools::point_out(&mut results.sides, selection.across_tools);
        Ok(results)
    }

    fn require_figures(&self) -> Result<()> {
        if self.sides.iter().all(|side| side.series.is_empty()) {
            let failure = self.sides.iter().flat_map(|side| &side.failures).next();
            bail!(
                "no figures to compare: {}",
                failure.map_or(
                    "no table has figures that the options select",
                    String::as_str
                )
            );
        }
        Ok(())
    }

    fn collect<'a>(&mut self, input: &Input, selection: &'a Selection) -> Result<Collector<'a>> {
        self.try_collect(input, selection)?
            .with_context(|| format!("{}: {NO_RESULTS}", input.path.display()))
    }

    fn try_collect<'a>(
        &mut self,
        input: &Input,
        selection: &'a Selection,
    ) -> Result<Option<Collector<'a>>> {
        let mut collector = Collector::new(input.label.clone(), selection);
        let mut empty = true;
        let found = read_path(&input.path, |log| {
            empty &= log.is_empty();
            collector.add(log);
            Ok(())
        })?;
        collector.note(found.remark());
        self.inputs.extend((!empty).then(|| input.clone()));
        Ok((!empty).then_some(collector))
    }

    fn collect_within<'a>(
        &mut self,
        only: &Input,
        selection: &'a Selection,
    ) -> Result<Vec<Collector<'a>>> {
        if !only.path.is_dir() {
            return collect_by_source_folder(only, selection);
        }
        self.study = Manifest::read(&only.path)?;
        let mut collectors = Vec::new();
        if let Some(manifest) = self.study.clone() {
            self.order.clone_from(&manifest.options);
            for (label, path) in manifest.environment_folders(&only.path) {
                let input = Input {
                    label: label.clone(),
                    path,
                };
                let collector = if input.path.is_dir() {
                    self.try_collect(&input, selection)?
                } else {
                    None
                };
                collectors.push(collector.unwrap_or_else(|| Collector::new(label, selection)));
            }
            return Ok(collectors);
        }
        if !has_own_results(&only.path)? {
            for input in subfolders(&only.path)? {
                collectors.extend(self.try_collect(&input, selection)?);
            }
        }
        if collectors.len() < 2 {
            self.inputs.clear();
            collectors = vec![self.collect(only, selection)?];
        }
        Ok(collectors)
    }

    fn choose_passes(&mut self, passes: &[String]) -> Result<()> {
        if passes.len() < 2 {
            bail!(Usage(
                "--passes needs two passes, such as untouched,zero".to_owned()
            ));
        }
        let numbered = passes.iter().all(|pass| pass.parse::<u32>().is_ok());
        let mut parts = split(&self.sides, Axis::Pass, &self.order);
        let by_position = numbered && parts.is_empty();
        if by_position {
            parts = split(&self.sides, Axis::Position, &[]);
        }
        let label = |pass: &String| match pass.parse::<usize>() {
            Ok(number) if !by_position => parts
                .get(number.wrapping_sub(1))
                .map_or(pass.clone(), |part| part.label.clone()),
            Ok(number) => format!("table {number}"),
            Err(_) => pass.clone(),
        };
        let labels: Vec<_> = passes.iter().map(label).collect();
        let take = |label: &String| Ok(parts.remove(find(&parts, label, "pass")?));
        let mut chosen: Vec<_> = labels.iter().map(take).collect::<Result<_>>()?;
        for side in &mut self.sides {
            chosen[1].failures.append(&mut side.failures);
        }
        self.sides = chosen;
        Ok(())
    }
}

fn find(sides: &[Side], label: &str, noun: &str) -> Result<usize> {
    sides
        .iter()
        .position(|side| side.label == label)
        .ok_or_else(|| {
            let known: Vec<_> = sides.iter().map(|side| side.label.as_str()).collect();
            let known = if known.is_empty() {
                "none".to_owned()
            } else {
                known.join(", ")
            };
            Usage(format!(
                "there is no {noun} `{label}`; the results have: {known}"
            ))
            .into()
        })
}

fn collect_by_source_folder<'a>(
    input: &Input,
    selection: &'a Selection,
) -> Result<Vec<Collector<'a>>> {
    let mut folders: BTreeMap<PathBuf, Vec<_>> = BTreeMap::new();
    let mut remarks = Vec::new();
    read_path(&input.path, |log| {
        if log.is_empty() {
            remarks.push(log);
        } else {
            let folder = side_folder(&log.source);
            folders.entry(folder.to_owned()).or_default().push(log);
        }
        Ok(())
    })?;
    let Some(first) = folders.values_mut().next() else {
        bail!("{}: {NO_RESULTS}", input.path.display())
    };
    first.append(&mut remarks);
    let names: Vec<_> = folders.keys().map(|folder| last_name(folder)).collect();
    let distinct = names.iter().collect::<BTreeSet<_>>().len() == names.len();
    let collect = |((folder, logs), name): ((PathBuf, Vec<_>), &String)| {
        let label = match names.len() {
            1 => input.label.clone(),
            _ if distinct => name.clone(),
            _ => folder.display().to_string(),
        };
        let mut collector = Collector::new(label, selection);
        logs.into_iter().for_each(|log| collector.add(log));
        collector
    };
    Ok(folders.into_iter().zip(&names).map(collect).collect())
}
