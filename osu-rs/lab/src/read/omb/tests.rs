//! Whatever other text gets into a table, each row is read right or reported.

use osu_model::catalog::THINNED_TABLE;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::Reader;
use crate::data::Log;

type Rows = Vec<(Option<u64>, Vec<f64>)>;

fn read(text: &str) -> Log {
    let (mut reader, mut log) = (Reader::default(), Log::new("test"));
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        reader.line(line.trim(), number, line.ends_with('\n'));
    }
    reader.finish(&mut log);
    log
}

fn rows_of(log: &Log) -> Rows {
    let rows = log.tables.iter().flat_map(|table| &table.rows);
    rows.map(|row| (row.size, row.values.iter().map(|value| value.1).collect()))
        .collect()
}

/// The heading, the lines and the rows of a table of ints from any `-m`, whole or thinned.
fn table() -> impl Strategy<Value = (String, Vec<String>, Rows)> {
    let row = (prop_oneof![0..1000_u32, 0..100_000_000_u32], any::<bool>());
    let first = select(&[4_u64, 5, 7, 128, 1000][..]);
    let rows = prop::collection::vec(row, 1..12);
    (first, any::<[bool; 2]>(), rows).prop_map(|(first, [is_full, is_thinned], values)| {
        let mut heading = "# OSU MPI Allreduce Latency Test v7.4\n".to_owned();
        heading.extend(is_thinned.then(|| format!("# {THINNED_TABLE}\n")));
        heading += "# Datatype: MPI_INT.\n# Size       Avg Latency(us)";
        heading.extend(is_full.then_some("   Min Latency(us)  Iterations"));
        let (mut lines, mut rows) = (Vec::new(), Rows::new());
        for (shift, (hundredths, is_left_out)) in values.into_iter().enumerate() {
            if is_thinned && is_left_out && shift > 0 {
                continue;
            }
            let (size, value) = ((first << shift) / 4 * 4, f64::from(hundredths) / 100.0);
            let more = is_full.then(|| format!("{value:18.2}{:12}", 1000));
            lines.push(format!(
                "{size:<10}{value:18.2}{}\n",
                more.unwrap_or_default()
            ));
            let cells = if is_full { 3 } else { 1 };
            rows.push((Some(size), [value, value, 1000.0][..cells].to_vec()));
        }
        (heading + "\n", lines, rows)
    })
}

const MESSAGES: [&str; 9] = [
    "[node1:01234] 1 more process has sent help message help-mpi-btl-base.txt / btl:no-nics",
    "3 more processes have sent help message",
    "Read -1, expected 4, errno = 1",
    "# warning: rank 0 and rank 1 share a core",
    "[1678205653.808236] [node:903  :0]  ucc_coll.c:255  UCC_COLL INFO  coll_init",
    "2026-01-02T03:04:05Z step 17 took 12.50",
    "10.12.56.67",
    "real\t0m1.250s",
    "progress: 50% ",
];

/// Any text with a letter in it. Digits alone can make a row that no reader can tell from a true one.
fn other_text() -> impl Strategy<Value = String> {
    let text = prop_oneof![
        select(&MESSAGES[..]).prop_map(str::to_owned),
        "[ 0-9.]{0,6}[!-~]{0,3}[a-z][ -~]{0,9}[ 0-9.]{0,6}",
    ];
    (text, select(&["", "\n", "\nand a second line\n"][..])).prop_map(|(text, end)| text + end)
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_row_with_other_text_in_it_is_read_right_or_reported(
        (heading, lines, rows) in table(),
        place: Index,
        other in other_text(),
    ) {
        let mut body = lines.concat();
        body.insert_str(place.index(body.len()), &other);
        let log = read(&(heading + &body));
        let found = rows_of(&log);
        prop_assert!(found.iter().all(|row| rows.contains(row)), "a wrong row in\n{}", body);
        prop_assert!(found == rows || log.failure_reports().count() > 0, "a lost row in\n{}", body);
    }

    #[test]
    fn whole_lines_between_the_rows_lose_nothing_and_raise_no_alarm(
        (heading, mut lines, rows) in table(),
        messages in prop::collection::vec((any::<Index>(), select(&MESSAGES[..])), 0..4),
    ) {
        for (place, message) in messages {
            lines.insert(place.index(lines.len() + 1), format!("{message}\n"));
        }
        let log = read(&(heading + &lines.concat()));
        prop_assert_eq!(rows_of(&log), rows, "{}", lines.concat());
        prop_assert_eq!(log.failure_reports().chain(log.remarks.clone()).next(), None, "{}", lines.concat());
    }
}
