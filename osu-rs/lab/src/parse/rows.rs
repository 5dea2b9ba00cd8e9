//! `--format rows`: one flat JSON object for each row, which a data frame takes as it is.

use std::collections::BTreeMap;
use std::io::{self, Write};

use osu_model::peer::Tool;
use serde::Serialize;

use crate::data::{Log, Shape, Table};

/// What all rows of a table have in common.
#[derive(Serialize)]
struct Key<'a> {
    source: &'a str,
    run: u32,
    tool: &'static str,
    #[serde(flatten)]
    shape: &'a Shape,
    hosts: &'a [String],
    failure: &'a Option<String>,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    key: &'a Key<'a>,
    size: Option<u64>,
    #[serde(flatten)]
    metrics: BTreeMap<&'a str, f64>,
}

pub fn write(out: &mut impl Write, log: &Log, table: &Table) -> io::Result<()> {
    let key = Key {
        source: &log.source,
        run: table.number,
        tool: Tool::of(&table.shape.benchmark).name(),
        shape: &table.shape,
        hosts: &table.hosts,
        failure: &table.failure,
    };
    let line = |size, metrics| Line {
        key: &key,
        size,
        metrics,
    };
    let fields = serde_json::to_value(line(None, BTreeMap::new()))?;
    for row in &table.rows {
        let metrics = row.values.iter().map(|(name, value)| (&**name, *value));
        let metrics = BTreeMap::from_iter(metrics);
        // A reader would take the later of two fields with one name.
        if let Some(name) = metrics.keys().find(|name| fields.get(name).is_some()) {
            return Err(io::Error::other(format!(
                "{}: the metric `{name}` has the name of a column of --format rows; use --format jsonl",
                log.source
            )));
        }
        serde_json::to_writer(&mut *out, &line(row.size, metrics))?;
        writeln!(out)?;
    }
    Ok(())
}
