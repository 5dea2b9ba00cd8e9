//! `--format rows`: one flat JSON object for each row, which a data frame takes as it is.

use std::borrow::Cow;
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
    metrics: BTreeMap<Cow<'a, str>, f64>,
}

pub fn write<'a>(out: &mut impl Write, log: &Log, table: &'a Table) -> io::Result<()> {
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
        // A patched benchmark can give a column any title.
        let field = |name: &'a str| match fields.get(name) {
            Some(_) => format!("metric_{name}").into(),
            None => name.into(),
        };
        let metrics = row.values.iter().map(|(name, value)| (field(name), *value));
        serde_json::to_writer(&mut *out, &line(row.size, metrics.collect()))?;
        writeln!(out)?;
    }
    Ok(())
}
