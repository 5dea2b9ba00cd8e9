//! Joins the rounds of a soak run. They come from one launch, and must not count as many.

use std::collections::HashMap;

use crate::data::{Log, Table};

pub fn join(log: &mut Log) {
    if !log.tables.iter().any(Table::is_soak) {
        return;
    }
    let mut places = HashMap::new();
    for table in std::mem::take(&mut log.tables) {
        let key = (table.launch, table.shape.clone());
        // A signal can end the last round before its first row.
        match places
            .get(&key)
            .filter(|_| table.is_soak() || table.rows.is_empty())
        {
            Some(&place) => absorb(&mut log.tables[place], table),
            None => {
                places.extend(table.is_soak().then_some((key, log.tables.len())));
                log.tables.push(table);
            }
        }
    }
}

fn absorb(whole: &mut Table, mut round: Table) {
    whole.rows.append(&mut round.rows);
    round
        .warnings
        .retain(|warning| !whole.warnings.contains(warning));
    whole.warnings.append(&mut round.warnings);
    whole.failure = whole.failure.take().or(round.failure);
}
