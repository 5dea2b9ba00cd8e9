//! Properties of the readers. What users see of them is tested through the command.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use osu_model::tidy;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::lines::Lines;
use super::read_lines;
use crate::data::Log;

type Rows = Vec<(Option<u64>, Vec<f64>)>;

pub(super) fn read(bytes: &[u8]) -> anyhow::Result<Vec<Log>> {
    read_lines(&mut Lines::new(bytes)?, "test")
}

fn rows_of(logs: &[Log]) -> Rows {
    let rows = logs
        .iter()
        .flat_map(|log| &log.tables)
        .flat_map(|table| &table.rows);
    rows.map(|row| {
        (
            row.size,
            row.values.iter().map(|&(_, value)| value).collect(),
        )
    })
    .collect()
}

/// The lines of a table as OMB prints it, with or without `-f`, and its rows.
fn table() -> impl Strategy<Value = (Vec<String>, Rows)> {
    let hundredths = prop::collection::vec(prop_oneof![0..1000_u32, 0..100_000_000_u32], 1..24);
    (0..12_u32, any::<bool>(), hundredths).prop_map(|(first, full, hundredths)| {
        let more = if full {
            "   Min Latency(us)   Max Latency(us)  Iterations"
        } else {
            ""
        };
        let heading = [
            "",
            "# OSU MPI Allreduce Latency Test v7.4",
            "# Datatype: MPI_INT.",
            &format!("# Size       Avg Latency(us){more}"),
        ];
        let (mut lines, mut rows) = (Vec::from(heading.map(str::to_owned)), Rows::new());
        for (shift, value) in (first..).zip(hundredths) {
            let (size, value) = (1_u64 << shift.min(29), f64::from(value) / 100.0);
            if rows.last().is_some_and(|row| row.0 == Some(size)) {
                break;
            }
            let more = if full {
                format!("{value:18.2}{value:18.2}{:12}", 1000)
            } else {
                String::new()
            };
            lines.push(format!("{size:<10}{value:18.2}{more}"));
            rows.push((
                Some(size),
                if full {
                    vec![value, value, value, 1000.0]
                } else {
                    vec![value]
                },
            ));
        }
        (lines, rows)
    })
}

/// Ways in which a launcher, a logger, a mail or a web page changes line number `n`.
pub(super) const DECORATIONS: [fn(&str, usize) -> String; 16] = [
    |line, _| line.to_owned(),
    |line, _| format!("0: {line}"),
    |line, _| format!("[0] {line}[0] "),
    |line, _| format!("[1,0]<stdout>:{line}"),
    |line, n| format!("Fri Dec 25 08:02:{n:02} 2026[1,0]<stdout>:{line}"),
    |line, _| format!("[bench-launcher@0,0]<stdout>: {line}"),
    |line, n| format!("[pod/bench-launcher-x7/main] 2026-01-02T03:04:{n:02}.123456789Z {line}"),
    |line, n| format!("2026-01-02T03:04:{n:02}.1Z stdout F {line}"),
    |line, n| {
        format!(
            "{} 31 23:59:{n:02} node1 bench[77]: {line}",
            if n < 6 { "Jan" } else { "Feb" }
        )
    },
    |line, n| format!("[{:5}.250000] {line}", n * 900),
    |line, _| format!("\x1b[32m{line}\x1b[0m"),
    |line, _| format!("> > {}", line.replace(' ', "\u{a0}")),
    |line, _| {
        format!(
            "<span class=\"quote\">&gt; {}</span><br>",
            line.replace("  ", "&nbsp; ")
        )
    },
    |line, _| line.split_whitespace().collect::<Vec<_>>().join(" "),
    |line, _| {
        line.replace("  ", "=A0=A0")
            .replace(&"=A0".repeat(8), &("=A0".repeat(8) + "=\n"))
    },
    |line, _| serde_json::json!({"log": format!("{line}\n"), "stream": "stdout"}).to_string(),
];

const NOISE: [&str; 9] = [
    "",
    "Read -1, expected 4, errno = 1",
    "[1678205653.808236] [node:903  :0]  ucc_coll.c:255  UCC_COLL INFO  coll_init",
    "10.12.56.67",
    "1725077730",
    "3 more processes have sent help message",
    "real\t0m1.250s",
    "12 0.5",
    "1000 2.50",
];

pub(super) fn encode(text: &str, encoding: usize) -> Vec<u8> {
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
    match encoding {
        0 => text.into(),
        1 => format!("\u{feff}{text}").into(),
        2 => utf16(&format!("\u{feff}{text}"), u16::to_le_bytes),
        3 => utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
        4 => utf16(text, u16::to_le_bytes),
        _ => {
            let mut archive = GzEncoder::new(Vec::new(), Compression::fast());
            archive.write_all(text.as_bytes()).unwrap();
            archive.finish().unwrap()
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn how_a_table_was_saved_does_not_change_it(
        (lines, rows) in table(),
        decoration in 0..DECORATIONS.len(),
        end in prop::sample::select(&["\n", "\r\n", "\r", "\r\r\n"][..]),
        encoding in 0..6_usize,
    ) {
        let text: String = lines.iter().enumerate().map(|(n, line)| DECORATIONS[decoration](line, n) + end).collect();
        let logs = read(&encode(&text, encoding)).unwrap();
        prop_assert_eq!(rows_of(&logs), rows, "{}", text);
        let table = &logs[0].tables[0];
        prop_assert_eq!((table.shape.benchmark.as_str(), table.shape.datatype.as_deref(), &table.failure), ("allreduce", Some("MPI_INT"), &None));
    }

    #[test]
    fn other_output_adds_and_removes_no_row(
        (mut lines, rows) in table(),
        noise in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(&NOISE[..])), 1..8),
    ) {
        for (place, line) in noise {
            // Straight under the header, nothing tells a size and a value from a first row.
            let place = place.index(lines.len() + 1);
            let is_first_row = line == "1000 2.50" && !lines[..place].iter().any(|line| line.contains("     ") && !line.starts_with('#'));
            lines.insert(place, if is_first_row { "" } else { line }.to_owned());
        }
        let text = lines.join("\n") + "\n";
        let logs = read(text.as_bytes()).unwrap();
        prop_assert_eq!(rows_of(&logs), rows, "{}", text);
        prop_assert_eq!(logs[0].failure_reports().next(), None, "{}", text);
    }

    #[test]
    fn a_cut_row_is_never_a_value(
        (lines, rows) in table(),
        cut in any::<prop::sample::Index>(),
        after in prop::sample::select(&["", "\n", "mpirun: killing job...\n"][..]),
    ) {
        let text = lines.join("\n");
        let kept = &text[..cut.index(text.len() + 1)];
        let whole_rows = kept.split('\n').zip(&lines).skip(4).filter(|(kept, line)| kept == line).count();
        let logs = read(format!("{kept}{after}").as_bytes()).unwrap();
        prop_assert_eq!(rows_of(&logs), &rows[..whole_rows], "{}{}", kept, after);
        if after.is_empty() && kept.split('\n').count() > 4 + whole_rows && !kept.ends_with('\n') {
            prop_assert_eq!(logs[0].failure_reports().count(), 1, "{}", kept);
        }
    }

    #[test]
    fn a_cut_archive_gives_only_true_rows_and_says_so((lines, rows) in table(), cut in any::<prop::sample::Index>()) {
        let archive = encode(&(lines.join("\n") + "\n"), 5);
        let logs = read(&archive[..2 + cut.index(archive.len() - 2)]).unwrap();
        prop_assert!(rows.starts_with(&rows_of(&logs)));
        prop_assert!(logs[0].failure_reports().count() > 0);
    }

    #[test]
    fn csv_reads_back_with_every_digit_and_label(source in "[=+@'\"a-z,;\n é-]{0,8}[a-z]", size in any::<Option<u32>>(), value in prop::num::f64::NORMAL) {
        let source = source.trim().to_owned();
        let mut text = Vec::new();
        let mut writer = tidy::Writer::new(&mut text);
        let key = tidy::Key { source: &source, run: 3, pass: "zero#2", benchmark: "bw", datatype: "", size: size.map(u64::from) };
        writer.header().and_then(|()| writer.value(key, "bandwidth_mb_s", value)).unwrap();
        drop(writer);
        let logs = read(&text).unwrap();
        prop_assert_eq!(rows_of(&logs), [(key.size, vec![value])]);
        prop_assert_eq!((&logs[0].source, logs[0].tables[0].shape.pass.as_deref()), (&source, Some("zero#2")));
    }

    #[test]
    fn damage_gives_finite_values_or_an_error(
        (lines, _) in table(),
        damage in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..12),
    ) {
        let mut bytes = lines.join("\n").into_bytes();
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        let rows = read(&bytes).map(|logs| rows_of(&logs)).unwrap_or_default();
        prop_assert!(rows.iter().flat_map(|row| &row.1).all(|value| value.is_finite()));
    }
}
