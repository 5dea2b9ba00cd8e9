//! The rows of a table, within the limits of memory and of MPI's counts.

use super::{Plan, Sweep};
use crate::benchmarks::{Flags, Sizes};
use crate::sys::{MAX_COUNT, has_call};

const DEFAULT_MEM_LIMIT: usize = 512 << 20;
const LOWEST_MEM_LIMIT: usize = 1 << 20;

impl Plan<'_> {
    pub(super) fn sizes(&mut self, sweep: &Sweep) -> Result<Vec<usize>, String> {
        let mut sizes = match self.spec.sizes {
            Sizes::Absent => vec![0],
            Sizes::OneElement => vec![sweep.datatype.bytes()],
            Sizes::Model => self
                .setup
                .replay
                .iter()
                .map(|replay| replay.bytes())
                .collect(),
            Sizes::Doubling | Sizes::FromZero => self.doubling(sweep)?,
        };
        self.apply_mem_limit(sweep, &mut sizes)?;
        sizes
            .iter()
            .try_for_each(|size| self.check_counts(sweep, *size))?;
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
        match self.benchmark.beyond_int(&case) {
            _ if self.setup.derived.is_some() && case.count > MAX_COUNT => {
                too_large(case.count, " for -D".into())
            }
            Some((number, call)) if !has_call(&call) => too_large(
                number,
                format!(
                    ", and {} has no {call}; lower -m, or choose a wider type with -T",
                    self.site.library
                ),
            ),
            _ => Ok(()),
        }
    }

    fn doubling(&mut self, sweep: &Sweep) -> Result<Vec<usize>, String> {
        let range = self.options.message_size.unwrap_or_default();
        let min = range.min.unwrap_or(1);
        let max = range.max.unwrap_or(self.spec.class.max_size);
        let (mut element, mut type_name) =
            (sweep.datatype.bytes(), sweep.datatype.name().to_owned());
        if self.spec.takes(Flags::PARTITIONS) {
            let parts = self.options.partitions();
            (element, type_name) = (
                element * parts as usize,
                format!("{parts}-partition message of {type_name}"),
            );
        }
        let doubling = std::iter::successors(Some(min.max(1)), |size| Some(size * 2));
        let asked: Vec<usize> = doubling
            .take_while(|size| *size <= max)
            .filter(|size| *size >= element)
            .collect();
        if let Some(odd) = asked.iter().find(|size| *size % element != 0) {
            let sent = odd - odd % element;
            self.warn(
                "rounded_size",
                format!(
                    "{odd} bytes are no whole number of {type_name}; its row shows the {sent} sent"
                ),
            );
        }
        let empty = (min == 0 && self.spec.sizes == Sizes::FromZero).then_some(0);
        let sizes: Vec<usize> = empty
            .into_iter()
            .chain(asked.iter().map(|size| size - size % element))
            .collect();
        if min > max {
            return Err(format!(
                "-m starts at {min} bytes, above the default maximum of {max}; give MIN:MAX"
            ));
        }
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
        let asked = self.options.mem_limit.unwrap_or(DEFAULT_MEM_LIMIT);
        let limit = asked.max(LOWEST_MEM_LIMIT);
        if asked < limit {
            self.warn(
                "mem_limit",
                format!("-M {asked} is below the lowest limit, so {limit} applies"),
            );
        }
        let fitting = sizes.partition_point(|size| {
            let case = self.case(sweep, *size);
            case.span().saturating_mul(self.benchmark.blocks(&case)) <= limit
        });
        if let Some(size) = sizes.get(fitting) {
            let message = format!(
                "{size} bytes and more do not fit the memory limit of {limit}; raise it with -M"
            );
            if fitting == 0 {
                return Err(message);
            }
            self.warn("mem_limit", message);
        }
        sizes.truncate(fitting);
        Ok(())
    }
}
