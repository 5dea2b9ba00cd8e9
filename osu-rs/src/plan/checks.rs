//! Flags that contradict each other, or do nothing.

use super::Plan;
use crate::cli::options::{Format, Fresh};

impl Plan<'_> {
    pub(super) fn check_flags(&mut self) -> Result<(), String> {
        self.warnings
            .extend(self.options.idle_warnings(self.spec.name));
        if self.options.vary_window
            && !self.options.tail_lat.is_empty()
            && self.options.format == Format::Table
        {
            self.warn(
                "no_effect",
                "the grid of -V has no place for -z; the record and --format csv have".into(),
            );
        }
        self.place_buffers()?;
        self.check_combinations()
    }

    fn check_combinations(&self) -> Result<(), String> {
        let options = &self.options;
        if options.validation && options.ddt.is_some() {
            return Err("-c does not support derived datatypes (-D)".into());
        }
        if options.cold_cache && options.fresh_buffers == Some(Fresh::Iteration) {
            return Err(
                "--cold-cache needs buffers that last, so it excludes --fresh-buffers iteration"
                    .into(),
            );
        }
        if options.duration.is_some() && (options.vary_window || !options.graph.is_empty()) {
            return Err(
                "--duration streams its rows, so it excludes -V and -G; osu-lab report draws a soak run".into(),
            );
        }
        if options.samples && options.output.is_none() && options.format != Format::Jsonl {
            return Err(
                "--samples go in the JSON record: add --output FILE or --format jsonl".into(),
            );
        }
        let (iterations, most) = (self.schedule(0, 1).iterations, self.most_raw_samples());
        if options.samples && iterations > most {
            let ranks = self.comm.size;
            return Err(format!(
                "--samples holds at most {most} iterations on {ranks} ranks, not {iterations}; lower -i"
            ));
        }
        Ok(())
    }
}
