//! How each sweep is printed: the benchmark's design, and the lines and columns that flags add.

use osu_model::catalog::{Family, LISTED_TABLE, THINNED_TABLE};
use osu_model::metric;

use super::{Plan, Sweep};
use crate::benchmarks::Sizes;
use crate::options::{Flags, Placement, VARIED_WINDOWS};
use crate::sheet::{Body, Column, Sheet, title};
use crate::sys::Memory;

impl Plan<'_> {
    /// `is_first` is for the first table that is printed. A budget may have left out earlier ones.
    pub fn sheet(&self, sweep: &Sweep, is_first: bool) -> Sheet {
        let (options, design) = (&self.options, &self.setup.design);
        let mut body = design.body.clone();
        if let Body::Columns(columns) = &mut body {
            columns.extend(options.validation.map(|_| Column {
                format: design.verdict,
                ..Column::figure("Validation", metric::VALIDATION_PASSED)
            }));
            columns.extend(options.sampling.percentiles.iter().map(design.tail));
            let transmitted = || Column::whole("Transmit Size", metric::TRANSMIT_SIZE);
            columns.extend(self.derived.is_some().then(transmitted));
            let ranks = |_| Column::whole("Ranks", metric::SWEEP_RANKS);
            columns.extend(options.sweep.min_ranks.map(ranks));
            let time = || Column::figure("Unix Time(s)", metric::TIME);
            columns.extend(options.pace.duration.is_some().then(time));
        }
        let has_head = options.sweep.window.is_some() || sweep.window == VARIED_WINDOWS[0];
        let head = self.preamble(sweep, is_first) + &body.header(self.spec.sizes != Sizes::Absent);
        let is_final = std::ptr::eq(sweep, &self.sweeps[self.sweeps.len() - 1]);
        Sheet {
            head: if has_head { head } else { String::new() },
            body,
            last_size: sweep.sizes.last().map(|size| *size as u64),
            trailer: if is_final {
                design.trailer.clone()
            } else {
                String::new()
            },
        }
    }

    fn preamble(&self, sweep: &Sweep, is_first: bool) -> String {
        let (entry, design) = (self.spec.entry, &self.setup.design);
        let mut text = String::new();
        if is_first {
            text += &design.above_title;
        }
        if is_first || sweep.opens_pass || design.repeats_title {
            if design.is_spaced || self.options.pace.in_suite {
                text += "\n";
            }
            text += &format!(
                "{}\n{}",
                title(entry, self.placement.is_some()),
                design.below_title
            );
            if self.options.launch.budget.is_some() && self.spec.sizes != Sizes::Absent {
                text += &format!("# {THINNED_TABLE}\n");
            } else if self.options.sweep.sizes.is_list() && self.spec.sizes != Sizes::Absent {
                text += &format!("# {LISTED_TABLE}\n");
            }
        }
        if self.spec.takes(Flags::TYPE) {
            text += &format!("# Datatype: {}.\n", sweep.datatype.name());
        }
        text.extend(
            self.placement
                .map(|placement| memory_line(placement, entry.family)),
        );
        text
    }
}

/// OMB's line above the column headers. Its collectives have none.
fn memory_line(Placement(sides): Placement, family: Family) -> String {
    let [first, second] = sides.map(|side| format!("{} ({})", side.words()[1], side.words()[0]));
    match family {
        Family::PointToPoint => {
            format!("# Send Buffer on {first} and Receive Buffer on {second}\n")
        }
        Family::OneSided => format!("# Rank 0 Memory on {first} and Rank 1 Memory on {second}\n"),
        _ if sides == [Memory::Device; 2] => String::new(),
        _ => format!("# Buffers on {first}\n"),
    }
}
