//! What a link map prints: its pairs, a summary of each class of link, and the findings.

use osu_model::catalog::LINK_MAP;
use osu_model::links::{Examination, Link, Places};
use osu_model::metric;
use osu_model::record::{Line, LinkMap, Row, Table};

use super::{Output, csv_row, table};
use crate::failure::{Failure, tell};
use crate::options::Format;
use crate::sheet::title;

/// Through text, or 0.1 would come out as 0.10000000149.
pub fn widen(value: f32) -> f64 {
    value.to_string().parse().expect("a number reads back")
}

impl Output {
    pub fn link_map(&mut self, map: &LinkMap, pairs: usize) -> Result<(), Failure> {
        let head = format!(
            "{}{}\n# {} ranks, {}{pairs} pairs in {} rounds; latency at {} B, bandwidth at up to {} B\n",
            if self.rows > 0 { "\n" } else { "" },
            title(LINK_MAP, false),
            map.ranks.len(),
            if map.sampled { "a sample of " } else { "" },
            map.rounds,
            map.latency_bytes,
            map.bandwidth_bytes,
        );
        self.emit(&Line::LinkMap(map.clone()), &head)
    }

    /// In a table or CSV only: the record has had these since they were measured.
    pub fn pairs(&mut self, places: &Places, links: &[Link]) -> Result<(), Failure> {
        if self.format == Format::Table {
            self.standard.write(format!(
                "\n{:<8}{:<8}{:<12}{:>18}{:>18}\n",
                "# Rank", "Rank", "Class", "Latency (us)", "Bandwidth (MB/s)"
            ))?;
        }
        for link in links.iter().filter(|_| self.format != Format::Jsonl) {
            let Link {
                ends: [first, second],
                latency_us,
                bandwidth_mb_s,
            } = *link;
            if self.format == Format::Table {
                let class = places.class(link.ends).name();
                self.standard.write(format!(
                    "{first:<7} {second:<7} {class:<12}{latency_us:>18.2}{bandwidth_mb_s:>18.2}\n"
                ))?;
                continue;
            }
            let table = Table {
                table: self.next_table_number(),
                benchmark: LINK_MAP.name.into(),
                pass: Some(format!("ranks {first} {second}")),
                ..Table::default()
            };
            let figures = [
                (metric::LATENCY, latency_us),
                (metric::BANDWIDTH, bandwidth_mb_s),
            ];
            let row = Row {
                metrics: figures
                    .map(|(name, value)| (name.to_owned(), widen(value)))
                    .into(),
                ..Row::default()
            };
            self.standard.write(csv_row(&table, &row))?;
            self.table = table;
        }
        Ok(())
    }

    /// The table of one row that sums up a class of link.
    pub fn link_class(&mut self, table: &Table, row: Row, is_first: bool) -> Result<(), Failure> {
        let columns = [
            ("Median Lat(us)", metric::LATENCY),
            ("Worst Lat(us)", metric::WORST_LATENCY),
            ("Median BW(MB/s)", metric::BANDWIDTH),
            ("Worst BW(MB/s)", metric::WORST_BANDWIDTH),
        ];
        let headers = columns.map(|(header, _)| format!("{header:>18}")).concat();
        let head = format!("{:<12}{:>10}{headers}\n", "# Class", "Links");
        self.table = table.clone();
        self.emit(
            &Line::Table(table.clone()),
            if is_first { &head } else { "" },
        )?;
        let cells = columns.map(|(_, name)| format!(" {:>17.2}", row.metrics[name] as f32));
        let (class, links) = (
            table.pass.as_deref().unwrap_or_default(),
            row.metrics[metric::LINKS],
        );
        self.emit_row(row, &format!("{class:<12}{links:>10}{}\n", cells.concat()))
    }

    pub fn damaged_link(&mut self, size: u64) -> Result<(), Failure> {
        match self.format {
            Format::Table => self.standard.write(table::validation_error(size)),
            _ => Ok(()),
        }
    }

    /// They go to standard error where standard output carries data. Only a table has the `closing` lines.
    pub fn findings(&mut self, found: &Examination, closing: Vec<String>) -> Result<(), Failure> {
        let slow = found
            .verdict
            .slow
            .iter()
            .map(|slow| (Line::Slow(slow.clone()), slow.to_string()));
        let narrow = (found.bottlenecks.iter())
            .map(|narrow| (Line::Bottleneck(narrow.clone()), narrow.to_string()));
        let outcome = &found.outcome;
        let advice = outcome.bad_hosts.as_ref().zip(outcome.command.as_ref());
        let advice = advice.map(|(hosts, command)| {
            format!("# Bad hosts: {hosts}\n# To take them out of service, run: {command}")
        });
        let last = (
            Line::LinkOutcome(outcome.clone()),
            advice.unwrap_or_default(),
        );
        for (line, mut text) in slow.chain(narrow).chain([last]) {
            if !text.is_empty() {
                if self.format != Format::Table {
                    tell(&text);
                }
                text.push('\n');
            }
            self.emit(&line, &text)?;
        }
        let mut shown = closing.iter().filter(|_| self.format == Format::Table);
        shown.try_for_each(|text| self.standard.write(format!("# {text}\n")))
    }
}
