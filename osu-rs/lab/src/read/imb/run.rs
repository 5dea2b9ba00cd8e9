//! One launch of IMB.

use std::collections::BTreeMap;

use super::columns::Header;
use super::megabyte::Megabyte;
use crate::data::{self, Row};
use crate::read::flaws::Flaws;

/// The benchmarks that use the datatype for reductions, in any of their forms.
#[rustfmt::skip]
const REDUCTIONS: [&str; 9] = [
    "accumulate", "allreduce", "compare_and_swap", "fetch_and_op", "get_accumulate", "reduce",
    "reduce_local", "reduce_scatter", "reduce_scatter_block",
];
/// The flags that change what a time means. Each takes a value.
#[rustfmt::skip]
const TELLING_FLAGS: [&str; 8] = [
    "-contig_type", "-imb_barrier", "-map", "-mem_alloc_type", "-off_cache", "-root_shift", "-sync",
    "-window_size",
];

/// A title, and what stands under it.
#[derive(Default)]
pub struct Block {
    /// Such as `Multi-Allgather`.
    pub name: Option<String>,
    /// Those of one group.
    pub ranks: Option<u32>,
    pub groups: Option<u32>,
    /// `aggregate` or `non-aggregate`.
    pub mode: Option<String>,
    pub header: Option<Header>,
    /// By group.
    pub rows: BTreeMap<u32, Vec<Row>>,
    pub flaws: Flaws,
    /// The line from which on the rows were another table's.
    pub intruder: Option<usize>,
    /// What IMB printed in place of a row.
    pub stop: Option<String>,
}

#[derive(Default)]
pub struct Run {
    /// From its banner.
    pub version: Option<String>,
    /// What sets the names of IMB-P2P and IMB-EXT apart from those of IMB-MPI1 and IMB-RMA.
    pub family: &'static str,
    pub is_on_gpu: bool,
    pub command: Option<String>,
    pub minimum: Option<u64>,
    pub maximum: Option<u64>,
    /// Whether the user listed the sizes.
    pub has_own_sizes: bool,
    pub datatype: Option<String>,
    pub reduction_type: Option<String>,
    /// By rank. Only Intel MPI's start-up messages name them.
    pub hosts: BTreeMap<u32, String>,
    pub observed: BTreeMap<String, String>,
    pub blocks: Vec<Block>,
    pub is_ended: bool,
    pub failure: Option<String>,
}

impl Run {
    pub fn flags(&self) -> Option<String> {
        let words = Vec::from_iter(self.command.as_ref()?.split(' '));
        let pairs = words
            .windows(2)
            .filter(|pair| TELLING_FLAGS.contains(&pair[0]));
        let flags = BTreeMap::from_iter(pairs.map(|pair| (pair[0], pair[1]))).into_iter();
        let flags = flags.map(|(flag, value)| format!("{flag} {value}"));
        Some(
            flags
                .reduce(|all, next| all + " " + &next)
                .unwrap_or_else(|| "default".to_owned()),
        )
    }

    /// IMB gives a table the lowest ranks, unless `-map` reorders them.
    pub fn hosts(&self, block: &Block, group: Option<u32>, is_mapped: bool) -> Vec<String> {
        let all = 0..self.hosts.len() as u32;
        let ranks = match (block.ranks, group) {
            (Some(ranks), Some(group)) => {
                ranks.saturating_mul(group)..ranks.saturating_mul(group.saturating_add(1))
            }
            (Some(ranks), None) => 0..ranks.saturating_mul(block.groups.unwrap_or(1)),
            (None, _) => all.clone(),
        };
        let hosts = ranks
            .clone()
            .map(|rank| self.hosts.get(&rank).map(String::as_str));
        let hosts = hosts
            .collect::<Option<Vec<_>>>()
            .filter(|_| !is_mapped || ranks == all);
        data::distinct(hosts.unwrap_or_default())
    }

    pub fn datatype(&self, block: &Block) -> Option<String> {
        block.header.as_ref().filter(|header| header.has_size)?;
        let name = block.name.as_ref()?.to_lowercase();
        let name = name
            .trim_start_matches("multi-")
            .trim_end_matches("_pure")
            .trim_end_matches("_persist");
        match REDUCTIONS.contains(&name.strip_prefix('i').unwrap_or(name)) {
            true => self.reduction_type.clone(),
            false => self.datatype.clone(),
        }
    }

    /// The smallest size above 0 that its command asks for, if that is certain.
    pub fn first_size(&self, block: &Block) -> Option<u64> {
        let command = self
            .command
            .as_ref()
            .filter(|command| !command.contains("-contig_type"))?;
        // Other programs, and builds that check their data, count in larger units.
        let is_checked = block.header.as_ref()?.checks_data();
        let is_known =
            self.version.as_deref().and_then(Megabyte::of_version) == Some(Megabyte::Decimal);
        let element = match self
            .datatype(block)
            .filter(|_| is_known && !is_checked && self.family.is_empty())?
            .as_str()
        {
            "MPI_BYTE" | "MPI_CHAR" => 1,
            "MPI_INT" | "MPI_FLOAT" => 4,
            _ => 8,
        };
        let mut range = command
            .split([' ', '='])
            .skip_while(|word| *word != "-msglog");
        let lowest = range.nth(1).and_then(|range| range.split_once(':'));
        let lowest = lowest.map_or(Some(0), |(power, _)| power.parse().ok())?;
        Some(1_u64.checked_shl(lowest)?.max(element))
    }
}
