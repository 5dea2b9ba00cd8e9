//! Turns a run of IMB into tables, and says what is wrong with each.

use std::mem::take;

use osu_model::metric;
use osu_model::peer::Tool;

use super::megabyte::Megabyte;
use super::run::{Block, Run};
use crate::data::{Row, Shape, Table, observed};
use crate::read::{flaws, gaps};

fn reason(applies: bool, text: &str) -> Option<String> {
    applies.then(|| text.to_owned())
}

impl Run {
    /// Its tables, and a remark on them.
    pub fn into_tables(mut self) -> (Vec<Table>, Option<String>) {
        let (megabyte, remark) = self.megabyte();
        // A log without a banner is an excerpt, which may also stop where it likes.
        let is_cut = self.version.is_some() && !self.is_ended;
        let death =
            (self.failure.take()).or(reason(is_cut, "the log ends before IMB's closing line"));
        let mut blocks = take(&mut self.blocks);
        if blocks.is_empty() {
            blocks.push(Block::default());
        }
        let (mut tables, count, flags) = (Vec::new(), blocks.len(), self.flags());
        for (mut block, number) in blocks.into_iter().zip(1..) {
            let stop =
                flaws::joined([block.stop.take(), death.clone().filter(|_| number == count)]);
            let mut groups = take(&mut block.rows);
            groups.entry(0).or_default();
            let has_group = block.header.as_ref().is_some_and(|header| header.has_group);
            let stated_groups = block.groups.filter(|_| has_group);
            let lacks_group = stop.is_none()
                && stated_groups.is_some_and(|stated| stated as usize != groups.len());
            let flawed = block.flaws.describe();
            for (group, mut rows) in groups {
                rows.iter_mut().for_each(|row| megabyte.convert(row));
                let loss = (flawed.clone())
                    .or_else(|| self.loss(&block, &rows, stop.is_some()))
                    .or(reason(lacks_group, "the rows of some groups are missing"));
                let intruder = block
                    .intruder
                    .map(|line| format!("the rows from line {line} on have no header"));
                let damage = flaws::joined([loss, intruder]);
                let is_wrong = |row: &Row| row.value(metric::VALIDATION_PASSED) == Some(0.0);
                let wrong = reason(rows.iter().any(is_wrong), "validation found wrong data");
                let is_bare = rows.is_empty() && damage.is_none();
                let failure = flaws::joined([stop.clone(), wrong])
                    .or(reason(is_bare, "the log holds only its heading"));
                let mut table = self.table(&block, stated_groups.map(|_| group), flags.clone());
                table.rows = rows;
                flaws::blame(&mut table, failure, damage);
                tables.push(table);
            }
        }
        (tables, remark)
    }

    /// Says so if the sizes show that `rows` are not all that there were.
    fn loss(&self, block: &Block, rows: &[Row], is_stopped: bool) -> Option<String> {
        let sizes = Vec::from_iter(rows.iter().filter_map(|row| row.size));
        let (&first, &last) = (sizes.first().zip(sizes.last())).filter(|_| !self.has_own_sizes)?;
        // The atomic operations have one size, whatever was asked for.
        if sizes.len() == 1 && first > 0 {
            return None;
        }
        let above_zero = sizes.iter().find(|size| **size > 0);
        let lost_first = self
            .first_size(block)
            .filter(|size| above_zero.is_some_and(|found| found > size));
        let lost_zero = self.minimum.filter(|minimum| *minimum == 0 && first > 0);
        let start = lost_zero
            .or(lost_first)
            .map(|size| format!("its row of size {size} is missing"));
        let end = self
            .maximum
            .filter(|maximum| last < *maximum && !is_stopped);
        let end = end.map(|maximum| format!("its heading asks for sizes up to {maximum}"));
        // Under a heading that states a range, even two sizes show a gap, since IMB always doubles.
        let is_leap =
            |pair: &&[u64]| self.maximum.is_some() && pair[0] > 0 && pair[1] / 2 > pair[0];
        let leap = sizes.windows(2).find(is_leap);
        let leap =
            leap.map(|pair| format!("rows are missing between sizes {} and {}", pair[0], pair[1]));
        flaws::joined([start, gaps::describe(&sizes).or(leap), end])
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

    /// Still without rows.
    fn table(&self, block: &Block, group: Option<u32>, flags: Option<String>) -> Table {
        let is_mapped = flags.as_ref().is_some_and(|flags| flags.contains("-map"));
        let hosts = self.hosts(block, group, is_mapped);
        let mut observed = self.observed.clone();
        if !hosts.is_empty() {
            observed.insert(observed::NODES.to_owned(), hosts.len().to_string());
        }
        if hosts.len() == 1 {
            observed.remove(observed::NETWORK);
        }
        Table {
            launch: self.version.as_ref().map(|_| 1),
            shape: self.shape(block, group, flags),
            program: Some(match &self.version {
                Some(version) => format!("{} {version}", Tool::Imb.name()),
                None => Tool::Imb.name().to_owned(),
            }),
            command: self.command.clone(),
            hosts,
            observed,
            ..Table::default()
        }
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
