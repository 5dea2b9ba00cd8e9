//! One launch of IMB, and the tables that it gives.

use std::collections::BTreeMap;

use osu_model::metric;
use osu_model::peer::Tool;

use super::columns::Header;
use super::megabyte::Megabyte;
use crate::data::{self, Row, Shape, Table, observed};
use crate::read::flaws::{self, Flaws};
use crate::read::gaps;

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
    fn flags(&self) -> Option<String> {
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
    fn hosts(&self, block: &Block, group: Option<u32>, is_mapped: bool) -> Vec<String> {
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

    fn datatype(&self, block: &Block) -> Option<String> {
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

    /// Says so if the sizes show that `rows` are not all that there were.
    fn loss(&self, rows: &[Row], is_stopped: bool) -> Option<String> {
        let sizes = Vec::from_iter(rows.iter().filter_map(|row| row.size));
        let (&first, &last) = sizes
            .first()
            .zip(sizes.last())
            .filter(|_| !self.has_own_sizes)?;
        // The atomic operations have one size, whatever was asked for.
        let is_sweep = sizes.len() > 1 || first == 0;
        let start = (is_sweep && self.minimum == Some(0) && first > 0)
            .then(|| "its row of size 0 is missing".to_owned());
        let end = self
            .maximum
            .filter(|maximum| is_sweep && last < *maximum && !is_stopped);
        let end = end.map(|maximum| format!("its heading asks for sizes up to {maximum}"));
        flaws::joined([start, gaps::describe(&sizes), end])
    }

    /// The unit of its rates, and a remark if its version does not tell.
    fn megabyte(&self) -> (Megabyte, Option<String>) {
        if let Some(megabyte) = self.version.as_deref().and_then(Megabyte::of_version) {
            return (megabyte, None);
        }
        let rows = || {
            self.blocks
                .iter()
                .flat_map(|block| block.rows.values())
                .flatten()
        };
        let mut proofs = rows().filter_map(Megabyte::of_row);
        let proved = proofs
            .next()
            .filter(|first| proofs.all(|other| other == *first));
        let doubt = match &self.version {
            Some(version) => format!("the megabyte of IMB {version} is not known"),
            None => "the log does not state IMB's version".to_owned(),
        };
        let remark = match proved {
            Some(megabyte) => format!(
                "{doubt}, but its figures show that `Mbytes/sec` counts {} bytes",
                megabyte.name()
            ),
            None => format!(
                "{doubt}, so `Mbytes/sec` is taken to count 10^6 bytes; IMB 4.1 and older count 2^20, which is 4.9% more"
            ),
        };
        let has_rates = rows().any(|row| row.value(metric::BANDWIDTH).is_some());
        (
            proved.unwrap_or(Megabyte::Decimal),
            has_rates.then_some(remark),
        )
    }

    /// Its tables, and a remark on them.
    pub fn into_tables(mut self) -> (Vec<Table>, Option<String>) {
        let (megabyte, remark) = self.megabyte();
        // A log without a banner is an excerpt, which may also stop where it likes.
        let is_cut = self.version.is_some() && !self.is_ended;
        let death = (self.failure.take())
            .or(is_cut.then(|| "the log ends before IMB's closing line".to_owned()));
        let mut blocks = std::mem::take(&mut self.blocks);
        if blocks.is_empty() {
            blocks.push(Block::default());
        }
        let flags = self.flags();
        let is_mapped = flags.as_ref().is_some_and(|flags| flags.contains("-map"));
        let (mut tables, count) = (Vec::new(), blocks.len());
        for (mut block, number) in blocks.into_iter().zip(1..) {
            let death = death.clone().filter(|_| number == count);
            let mut groups = std::mem::take(&mut block.rows);
            groups.entry(0).or_default();
            let is_per_group = block.groups.is_some()
                && block.header.as_ref().is_some_and(|header| header.has_group);
            let has_all_groups = !is_per_group || block.groups == u32::try_from(groups.len()).ok();
            for (group, mut rows) in groups {
                let group = is_per_group.then_some(group);
                rows.iter_mut().for_each(|row| megabyte.convert(row));
                let is_wrong = rows
                    .iter()
                    .any(|row| row.value(metric::VALIDATION_PASSED) == Some(0.0));
                let damage = block.flaws.describe();
                let loss = self.loss(&rows, death.is_some() || block.stop.is_some());
                let loss = loss.or((!has_all_groups && block.stop.is_none())
                    .then(|| "the rows of some groups are missing".to_owned()));
                let failure = flaws::joined([
                    block.stop.clone(),
                    death.clone(),
                    is_wrong.then(|| "validation found wrong data".to_owned()),
                ]);
                let intruder = block
                    .intruder
                    .map(|line| format!("the rows from line {line} on have no header"));
                let damage = flaws::joined([damage.or(loss), intruder]);
                let failure = failure.or((rows.is_empty() && damage.is_none())
                    .then(|| "the log holds only its heading".to_owned()));
                let hosts = self.hosts(&block, group, is_mapped);
                let mut observed = self.observed.clone();
                observed.extend(
                    (!hosts.is_empty())
                        .then(|| (observed::NODES.to_owned(), hosts.len().to_string())),
                );
                if hosts.len() == 1 {
                    observed.remove(observed::NETWORK);
                }
                let mut table = Table {
                    launch: self.version.as_ref().map(|_| 1),
                    shape: self.shape(&block, group, flags.clone()),
                    program: Some(match &self.version {
                        Some(version) => format!("{} {version}", Tool::Imb.name()),
                        None => Tool::Imb.name().to_owned(),
                    }),
                    command: self.command.clone(),
                    hosts,
                    observed,
                    rows,
                    ..Table::default()
                };
                flaws::blame(&mut table, failure, damage);
                tables.push(table);
            }
        }
        (tables, remark)
    }

    fn shape(&self, block: &Block, group: Option<u32>, flags: Option<String>) -> Shape {
        let named = |name| Tool::Imb.benchmark(&format!("{}{name}", self.family));
        let passes = [
            block.mode.clone(),
            group.map(|group| format!("group {group}")),
        ];
        let settings = [
            ("flags", flags),
            ("groups", block.groups.map(|groups| groups.to_string())),
            ("accelerator", self.is_on_gpu.then(|| "GPU".to_owned())),
        ];
        let stated = |(name, value): (&str, Option<String>)| Some((name.to_owned(), value?));
        Shape {
            benchmark: block
                .name
                .as_ref()
                .map_or_else(|| Tool::Imb.unnamed(), named),
            datatype: self.datatype(block),
            ranks: block.ranks,
            pass: passes
                .into_iter()
                .flatten()
                .reduce(|mode, group| mode + " " + &group),
            settings: settings.into_iter().filter_map(stated).collect(),
            ..Shape::default()
        }
    }
}
