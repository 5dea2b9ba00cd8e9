//! Flags that contradict each other or do nothing, and runs that the library would get wrong.

use osu_model::{cause, known_fault};

use super::Plan;
use crate::benchmarks::{Ranks, Site, Spec};
use crate::failure::Failure;
use crate::options::{Flags, Format, Fresh, Options, Placement, RankDetail};
use crate::ranks::Control;

/// Gives the placement of a benchmark that has its buffers on a GPU.
pub fn flags(spec: &Spec, options: &Options, site: &Site) -> Result<Option<Placement>, String> {
    let Options {
        buffers,
        output,
        sweep,
        ..
    } = options;
    let on_gpu = site.open_gpu().is_some() && spec.takes(Flags::DEVICE);
    let placement = buffers.memory.filter(|_| on_gpu).map(|wish| wish.placement);
    if let Some(placement @ Placement([first, second])) = placement
        && first != second
        && !matches!(spec.ranks, Ranks::Two | Ranks::Even)
    {
        let words = placement.words();
        return Err(format!(
            "'{words}' needs ranks in pairs; give all ranks one kind of memory"
        ));
    }
    let contradictions = [
        (
            placement.is_some() && buffers.huge_pages,
            "--huge-pages is about host memory, so it excludes GPU buffers",
        ),
        (
            placement.is_some() && buffers.cold_cache,
            "--cold-cache is about host memory, so it excludes GPU buffers",
        ),
        (
            options.validation.is_some() && sweep.derived.is_some(),
            "-c does not support derived datatypes (-D)",
        ),
        (
            buffers.cold_cache && buffers.fresh == Some(Fresh::Iteration),
            "--cold-cache needs buffers that last, so it excludes --fresh-buffers iteration",
        ),
        (
            options.pace.duration.is_some() && (sweep.window.is_none() || !output.plots.is_empty()),
            "--duration streams its rows, so it excludes -V and -G; osu-lab report draws a soak run",
        ),
        (
            options.sampling.keeps_samples
                && output.record.is_none()
                && output.format != Format::Jsonl,
            "--samples go in the JSON record: add --output FILE or --format jsonl",
        ),
        (
            options.sampling.keeps_samples && output.rank_detail == RankDetail::Outliers,
            "--samples keeps every rank's times, so it excludes --rank-detail outliers",
        ),
    ];
    match contradictions.into_iter().find(|(holds, _)| *holds) {
        Some((_, message)) => Err(message.into()),
        None => Ok(placement),
    }
}

impl Plan<'_> {
    pub(super) fn warn_of_flags(&mut self) {
        let (options, name) = (&self.options, self.spec.entry.name);
        self.setup.warnings.extend(options.idle_warnings(name));
        let wish = options.buffers.memory.filter(|wish| wish.wants_gpu());
        let is_grid = options.sweep.window.is_none() && options.output.format == Format::Table;
        if is_grid && !options.sampling.percentiles.is_empty() {
            let message = "the grid of -V has no place for -z; the record and --format csv have";
            self.warn(cause::NO_EFFECT, message.into());
        }
        match (wish.map(|wish| wish.placement.words()), &self.site.gpu) {
            (Some(words), _) if !self.spec.takes(Flags::DEVICE) => {
                let message = format!("'{words}' has no effect on {name}, which has no buffers");
                self.warn(cause::NO_EFFECT, message);
            }
            (Some(words), Some(Err(reason))) => {
                let message =
                    format!("'{words}' without -d: the buffers are in host memory ({reason})");
                self.warn(cause::HOST_MEMORY, message);
                self.setup
                    .observed
                    .insert("buffers".into(), Placement::HOST.words());
            }
            _ => {}
        }
    }

    pub(super) fn check_samples(&self) -> Result<(), String> {
        let (iterations, most) = (self.schedule(0, 1).iterations, self.most_raw_samples());
        if self.options.sampling.keeps_samples && iterations > most {
            let ranks = self.site.comm.size();
            return Err(format!(
                "--samples holds at most {most} iterations on {ranks} ranks, not {iterations}; lower -i"
            ));
        }
        Ok(())
    }

    /// Rank 0's environment tells whether a fault's way round is set.
    pub(super) fn avoid_known_faults(&mut self, control: &Control) -> Result<(), Failure> {
        let (library, name) = (self.site.library, self.spec.entry.name);
        let fault = control.decide(|| {
            let fault = self.sweeps.iter().find_map(|sweep| {
                let circumstance = self.setup.workload.circumstance(&self.largest_case(sweep));
                known_fault::find(library, name, circumstance, |name| std::env::var(name).ok())
            });
            fault.map(|fault| {
                format!(
                    "{library} gets this benchmark wrong: {}; {}",
                    fault.effect,
                    fault.remedy()
                )
            })
        });
        match fault {
            Some(fault) if self.options.launch.ignores_known_faults => {
                self.warn(
                    cause::LIBRARY_FAULT,
                    format!("{name}: unless it has been mended, {fault}"),
                );
                Ok(())
            }
            Some(fault) => Err(Failure::Run(format!(
                "{fault} (to test a mended library, add --ignore-known-faults and -c)"
            ))),
            None => Ok(()),
        }
    }
}
