//! The rows of a table, within the limits of memory and of MPI's counts.

use osu_model::{cause, words};

use super::{Plan, Sweep};
use crate::benchmarks::{Sizes, Spec};
use crate::options::{Flags, Options, SizeChoice};
use crate::sys::{MAX_COUNT, has_call};

const LOWEST_MEM_LIMIT: usize = 1 << 20;

/// The ends of `-m`, and the sizes above 0 that it asks for.
pub(super) fn asked_sizes(spec: &Spec, options: &Options) -> ([usize; 2], Vec<usize>) {
    match &options.sweep.sizes {
        SizeChoice::Between([min, max]) => {
            let [min, max] = [min.unwrap_or(1), max.unwrap_or(spec.class.max_size)];
            let doubling = std::iter::successors(Some(min.max(1)), |size| Some(size * 2));
            (
                [min, max],
                doubling.take_while(|size| *size <= max).collect(),
            )
        }
        SizeChoice::Listed(sizes) => {
            let filled = sizes.iter().copied().filter(|size| *size > 0);
            ([sizes[0], sizes[sizes.len() - 1]], filled.collect())
        }
    }
}

/// A table's sizes, as far as they can be told before the benchmark is set up.
pub fn likely_sizes(spec: &Spec, options: &Options) -> Vec<usize> {
    match spec.sizes {
        Sizes::Doubling | Sizes::FromZero => asked_sizes(spec, options).1,
        Sizes::Absent | Sizes::OneElement | Sizes::Own => vec![0],
    }
}

impl Plan<'_> {
    pub(super) fn sizes(&mut self, sweep: &Sweep) -> Result<Vec<usize>, String> {
        let mut sizes = match self.spec.sizes {
            Sizes::Absent => vec![0],
            Sizes::OneElement => vec![sweep.datatype.bytes()],
            Sizes::Own => Vec::from_iter(self.setup.own_size),
            Sizes::Doubling | Sizes::FromZero => self.doubling(sweep)?,
        };
        self.apply_mem_limit(sweep, &mut sizes)?;
        sizes
            .iter()
            .try_for_each(|size| self.check_counts(sweep, *size))?;
        let is_empty = |size: &&usize| self.is_empty_call(&self.case(sweep, **size));
        let empty: Vec<_> = sizes
            .iter()
            .filter(is_empty)
            .map(usize::to_string)
            .collect();
        if !empty.is_empty() {
            let message = format!(
                "{} moves no data at {} bytes of {}, which are too few for {}; those rows time an empty call",
                self.spec.entry.name,
                words::some_of(empty, 12),
                sweep.datatype.name(),
                match self.derived {
                    Some(_) => "one stride of -D",
                    None => "one element for each rank",
                },
            );
            self.warn(cause::EMPTY_CALL, message);
        }
        Ok(sizes)
    }

    fn check_counts(&self, sweep: &Sweep, size: usize) -> Result<(), String> {
        let case = self.case(sweep, size);
        let too_large = |number, remedy: String| {
            let type_name = sweep.datatype.name();
            Err(format!(
                "{size} bytes of {type_name} need a count or displacement of {number}, above the limit of {MAX_COUNT}{remedy}"
            ))
        };
        match self.setup.workload.beyond_int(&case) {
            _ if self.derived.is_some() && case.count > MAX_COUNT => {
                too_large(case.count, " for -D".into())
            }
            Some((number, call)) if !has_call(&call) => too_large(
                number,
                format!(
                    ", and {} has no {call}; lower -m{}",
                    self.site.library,
                    if self.spec.takes(Flags::TYPE) {
                        ", or choose a wider type with -T"
                    } else {
                        ""
                    },
                ),
            ),
            _ => Ok(()),
        }
    }

    fn doubling(&mut self, sweep: &Sweep) -> Result<Vec<usize>, String> {
        let ([min, max], mut asked) = asked_sizes(&self.spec, &self.options);
        let starts_at_zero = self.spec.sizes == Sizes::FromZero;
        if min > max {
            return Err(match self.options.sweep.sizes {
                SizeChoice::Between([_, None]) => format!(
                    "-m starts at {min} bytes, above the default maximum of {max}; give MIN:MAX"
                ),
                _ if starts_at_zero => {
                    "-m 0 has no size, since sizes start at 1 byte; for empty messages, use -m 0:0"
                        .into()
                }
                _ => "-m 0 has no size, since sizes start at 1 byte".into(),
            });
        }
        let (mut element, mut type_name) =
            (sweep.datatype.bytes(), sweep.datatype.name().to_owned());
        if let Some(parts) = self.setup.partitions {
            (element, type_name) = (
                element * parts as usize,
                format!("{parts}-partition message of {type_name}"),
            );
        }
        let smallest = if starts_at_zero {
            asked.first()
        } else {
            Some(&min)
        };
        if let Some(size) = smallest.filter(|size| **size < element)
            && self.options.sweep.sizes.is_list()
        {
            let (name, bytes) = (self.spec.entry.name, words::count(size, "byte"));
            let message =
                format!("{name} has no row of {bytes}, which would not hold one {type_name}");
            self.warn(cause::ROUNDED_SIZE, message);
        }
        asked.retain(|size| *size >= element);
        if let Some(odd) = asked.iter().find(|size| *size % element != 0) {
            let sent = odd - odd % element;
            self.warn(
                cause::ROUNDED_SIZE,
                format!(
                    "{odd} bytes are no whole number of {type_name}; its row shows the {sent} sent"
                ),
            );
        }
        let empty = (min == 0 && starts_at_zero).then_some(0);
        let mut sizes: Vec<usize> = empty
            .into_iter()
            .chain(asked.iter().map(|size| size - size % element))
            .collect();
        sizes.dedup();
        if sizes.is_empty() {
            return Err(format!(
                "-m {min}:{max} has no size that holds one {type_name} of {element} bytes"
            ));
        }
        Ok(sizes)
    }

    fn apply_mem_limit(&mut self, sweep: &Sweep, sizes: &mut Vec<usize>) -> Result<(), String> {
        if !self.spec.takes(Flags::MEM_LIMIT) {
            return Ok(());
        }
        let asked = self.options.sweep.mem_limit;
        let limit = asked.max(LOWEST_MEM_LIMIT);
        if asked < limit {
            self.warn(
                cause::MEM_LIMIT,
                format!("-M {asked} is below the lowest limit, so {limit} applies"),
            );
        }
        let fitting = sizes.partition_point(|size| {
            let case = self.case(sweep, *size);
            case.span()
                .saturating_mul(self.setup.workload.blocks(&case))
                <= limit
        });
        if let Some(size) = sizes.get(fitting) {
            let message = format!(
                "{size} bytes and more do not fit the memory limit of {limit}; raise it with -M"
            );
            if fitting == 0 {
                return Err(message);
            }
            self.warn(cause::MEM_LIMIT, message);
        }
        sizes.truncate(fitting);
        Ok(())
    }
}
