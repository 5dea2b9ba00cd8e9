//! What a link map prints: its pairs, a summary of each class of link, and the findings.

use std::collections::BTreeMap;

use osu_model::catalog;
use osu_model::links::{Class, Link, Places, Summary};
use osu_model::metric;
use osu_model::record::{Line, LinkMap, Row, Slow, Table};

use super::{Output, csv_row, title};
use crate::cli::options::Format;
use crate::failure::{Failure, tell};

const NAME: &str = "link_map";

fn figures<const N: usize>(figures: [(&str, f32); N]) -> Row {
    // Through text, or 0.1 would come out as 0.10000000149.
    let widen = |value: f32| value.to_string().parse().expect("a number reads back");
    Row {
        metrics: figures
            .map(|(name, value)| (name.to_owned(), widen(value)))
            .into(),
        ..Row::default()
    }
}

impl Output {
    pub fn link_map(&mut self, map: &LinkMap, pairs: usize) -> Result<(), Failure> {
        let entry = catalog::find(NAME).expect("it is in the catalog");
        let head = format!(
            "{}{}\n# {} ranks, {}{pairs} pairs in {} rounds; latency at {} B, bandwidth at up to {} B\n",
            if self.rows > 0 { "\n" } else { "" },
            title(entry, false),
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
                benchmark: NAME.into(),
                pass: Some(format!("ranks {first} {second}")),
                ..Table::default()
            };
            let row = figures([
                (metric::LATENCY, latency_us),
                (metric::BANDWIDTH, bandwidth_mb_s),
            ]);
            self.standard.write(csv_row(&table, &row))?;
            self.table = table;
        }
        Ok(())
    }

    /// A table of one row for each class.
    pub fn link_classes(
        &mut self,
        map: &LinkMap,
        classes: &BTreeMap<Class, Summary>,
        findings: usize,
        time: f64,
    ) -> Result<(), Failure> {
        let mut head = format!(
            "{:<12}{:>10}{:>18}{:>18}{:>18}{:>18}\n",
            "# Class",
            "Links",
            "Median Lat(us)",
            "Worst Lat(us)",
            "Median BW(MB/s)",
            "Worst BW(MB/s)"
        );
        for (
            class,
            Summary {
                links,
                median,
                worst,
                ..
            },
        ) in classes
        {
            let sizes = [
                ("latency_bytes", map.latency_bytes),
                ("bandwidth_bytes", map.bandwidth_bytes),
            ];
            self.table = Table {
                table: self.next_table_number(),
                benchmark: NAME.into(),
                pass: Some(class.name().into()),
                settings: sizes
                    .map(|(name, bytes)| (name.to_owned(), bytes.to_string()))
                    .into(),
                ..Table::default()
            };
            self.emit(&Line::Table(self.table.clone()), &std::mem::take(&mut head))?;
            let shown = [
                (metric::LATENCY, median.latency_us),
                (metric::WORST_LATENCY, worst.latency_us),
                (metric::BANDWIDTH, median.bandwidth_mb_s),
                (metric::WORST_BANDWIDTH, worst.bandwidth_mb_s),
            ];
            let cells = shown.map(|(_, value)| format!(" {value:>17.2}")).concat();
            let mut row = Row {
                table: self.table.table,
                time,
                ..figures(shown)
            };
            row.metrics.insert(metric::LINKS.into(), *links as f64);
            row.metrics
                .insert(metric::SLOW_FINDINGS.into(), findings as f64);
            self.rows += 1;
            self.emit(
                &Line::Row(row),
                &format!("{:<12}{links:>10}{cells}\n", class.name()),
            )?;
        }
        Ok(())
    }

    /// They go to standard error where standard output carries data.
    pub fn findings(&mut self, findings: &[Slow], all_clear: Option<&str>) -> Result<(), Failure> {
        for slow in findings {
            if self.format != Format::Table {
                tell(&slow.to_string());
            }
            self.emit(&Line::Slow(slow.clone()), &format!("{slow}\n"))?;
        }
        match all_clear {
            Some(text) if self.format == Format::Table => {
                self.standard.write(format!("# {text}\n"))
            }
            _ => Ok(()),
        }
    }
}
