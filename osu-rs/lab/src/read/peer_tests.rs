//! Properties of the readers of nccl-tests and IMB, and of logs that hold several tools.

use osu_model::metric;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::tests::{DECORATIONS, encode, read};
use crate::data::Table;

/// Each table's benchmark, and the size and main figure of its rows.
type Figures = Vec<(String, Vec<(u64, f64)>)>;

/// The output of one launch.
#[derive(Debug, Clone)]
struct Sample {
    lines: Vec<String>,
    /// The places of its rows in `lines`.
    rows: Vec<usize>,
    figures: Figures,
}

impl Sample {
    fn new(heading: &[&str], tables: usize, benchmark: &str) -> Self {
        Self {
            lines: Vec::from_iter(heading.iter().map(ToString::to_string)),
            rows: Vec::new(),
            figures: vec![(benchmark.to_owned(), Vec::new()); tables],
        }
    }

    fn row(&mut self, line: String, size: u64, values: &[f64]) {
        self.rows.push(self.lines.len());
        self.lines.push(line);
        for ((_, rows), value) in self.figures.iter_mut().zip(values) {
            rows.push((size, *value));
        }
    }

    fn text(&self) -> String {
        self.lines.join("\n") + "\n"
    }
}

fn times() -> impl Strategy<Value = Vec<f64>> {
    let hundredths = prop_oneof![1..1000_u32, 1..1_000_000_u32];
    prop::collection::vec(hundredths.prop_map(|value| f64::from(value) / 100.0), 4..12)
}

/// A layout's titles and cells before the passes, in a pass after `busbw`, and after the passes.
#[rustfmt::skip]
const LAYOUTS: [[(&str, &str); 3]; 6] = [
    [("", ""), ("  error", "  0e+00"), ("", "")],
    [("   redop", "        "), ("  error", "    N/A"), ("", "")],
    [("    root", "       0"), ("  error", "  2e-07"), ("", "")],
    [("   redop    root", "     sum      -1"), ("  #wrong", "       0"), ("", "")],
    [("   redop    root", "     sum      -1"), ("  #wrong    i_min    i_max    i_p99    i_cv%", "       0     1.00     3.00     2.90     0.25"), ("  timestamp", "  2026-01-02 03:04:05")],
    [("   redop    root", "     sum      -1"), (" #wrong", "    N/A"), (" algo proto nchannels", "    RING  LL  8")],
];

fn nccl() -> impl Strategy<Value = Sample> {
    (select(&LAYOUTS[..]), 2..5_u64, times()).prop_map(|([keys, check, tail], factor, times)| {
        let sizes = Vec::from_iter((0..times.len() as u32).map(|step| 8 * factor.pow(step)));
        let pass = format!("     time   algbw   busbw{}", check.0);
        let heading = [
            "$ mpirun -n 2 ./build/all_reduce_perf -b 8",
            &format!("# nThread 1 nGpus 1 minBytes 8 maxBytes {} step: {factor}(factor) warmup iters: 5 iters: 20 validation: 1 ", sizes[sizes.len() - 1]),
            "#",
            "# Using devices",
            "#  Rank  0 Group  0 Pid     25 on    7f3node device  0 [0x10] A100",
            "#  Rank  1 Group  0 Pid     26 on      node2 device  0 [0x10] A100",
            "#                       out-of-place                       in-place",
            &format!("#       size         count      type{}{pass}{pass}{}", keys.0, tail.0),
            "#        (B)    (elements)    (us)  (GB/s)  (GB/s)    (us)  (GB/s)  (GB/s)",
        ];
        let mut sample = Sample::new(&heading, 2, "nccl_all_reduce");
        for (size, (&first, &second)) in sizes.into_iter().zip(times.iter().zip(times.iter().rev())) {
            let cells = |time: f64| format!("  {time:7.2}   12.34   23.45{}", check.1);
            let passes = cells(first) + &cells(second);
            let line = format!("{size:12}  {:12}     float{}{passes}{}", size / 4, keys.1, tail.1);
            sample.row(line, size, &[first, second]);
        }
        sample.lines.extend(["# Out of bounds values : 0 OK", "# Avg bus bandwidth    : 23.45 "].map(String::from));
        sample
    })
}

/// A benchmark, its columns after the repetitions, and their cells with `@` for the main figure.
#[rustfmt::skip]
const BENCHMARKS: [(&str, &str, &str); 4] = [
    ("PingPong", "t[usec] Mbytes/sec", "@ 12.34"),
    ("Sendrecv", "t_min[usec] t_max[usec] t_avg[usec] Mbytes/sec", "0.01 9999.99 @ 12.34"),
    ("Biband", "Mbytes/sec Msg/sec", "@ 164043"),
    ("Ibcast", "t_ovrl[usec] t_pure[usec] t_CPU[usec] overlap[%]", "@ 1.00 2.00 50.00"),
];

fn imb() -> impl Strategy<Value = Sample> {
    (select(&BENCHMARKS[..]), times()).prop_map(|((name, titles, cells), times)| {
        let aligned =
            |cells: &str| String::from_iter(cells.split(' ').map(|cell| format!("{cell:>13}")));
        let heading = [
            "#------------------------------------------------------------",
            "#    Intel(R) MPI Benchmarks 2021.11, MPI-1 part",
            "# IMB-MPI1 -iter 1000",
            "# Minimum message length in bytes:   0",
            "# MPI_Datatype                   :   MPI_BYTE ",
            &format!(
                "# Maximum message length in bytes:   {}",
                1 << (times.len() - 2)
            ),
            &format!("# Benchmarking {name} "),
            "# #processes = 2 ",
            &aligned(&format!("#bytes #repetitions {titles}")),
        ];
        let mut sample = Sample::new(&heading, 1, &format!("imb_{}", name.to_lowercase()));
        for (step, time) in times.into_iter().enumerate() {
            let (size, cells) = ((1 << step) / 2, cells.replace('@', &format!("{time:.2}")));
            sample.row(aligned(&format!("{size} 1000 {cells}")), size, &[time]);
        }
        sample
            .lines
            .extend(["", "# All processes entering MPI_Finalize"].map(String::from));
        sample
    })
}

fn omb() -> impl Strategy<Value = Sample> {
    times().prop_map(|times| {
        let heading = [
            "# OSU MPI Latency Test v7.4",
            "# Size       Avg Latency(us)",
        ];
        let mut sample = Sample::new(&heading, 1, "latency");
        for (step, time) in times.into_iter().enumerate() {
            sample.row(format!("{:<10}{time:18.2}", 1 << step), 1 << step, &[time]);
        }
        sample
    })
}

fn peer() -> impl Strategy<Value = Sample> {
    prop_oneof![nccl(), imb()]
}

fn tables(bytes: impl AsRef<[u8]>) -> Vec<Table> {
    read(bytes.as_ref()).unwrap().remove(0).tables
}

fn figures(tables: &[Table]) -> Figures {
    let of_table = |table: &Table| {
        let rows = table.rows.iter();
        let rows = rows.map(|row| Some((row.size?, row.value(table.main_metric(row)?)?)));
        (
            table.shape.benchmark.clone(),
            rows.collect::<Option<_>>().unwrap(),
        )
    };
    tables.iter().map(of_table).collect()
}

fn failures(tables: &[Table]) -> Vec<&str> {
    tables
        .iter()
        .filter_map(|table| table.failure.as_deref())
        .collect()
}

/// Whether every row that was read is one of the sample's, with its true figure.
fn is_true(tables: &[Table], sample: &Sample) -> bool {
    let is_known = |row| sample.figures.iter().any(|(_, rows)| rows.contains(row));
    figures(tables)
        .iter()
        .flat_map(|(_, rows)| rows)
        .all(is_known)
}

const MESSAGE: &str = "7f3node:25:66 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/0";
const NOISE: [&str; 9] = [
    "",
    MESSAGE,
    "node2:26:70 [0] NCCL INFO 8 coll channels, 8 p2p channels, 1 p2p channels per peer",
    "[1678205653.808236] [node:903  :0]  ucc_coll.c:255  UCC_COLL INFO  coll_init",
    "[ 1.91, 21.93, 27.89, 33.14 ]",
    "10.12.56.67",
    "1725077730",
    "3 more processes have sent help message",
    "real\t0m1.250s",
];
const JSON: &str = include_str!("../../tests/lab/fixtures/nccl/run.json");

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn how_a_log_was_saved_does_not_change_it(
        sample in peer(),
        decoration in 0..DECORATIONS.len(),
        end in select(&["\n", "\r\n", "\r"][..]),
        encoding in 0..6_usize,
    ) {
        let text: String = sample.lines.iter().enumerate().map(|(n, line)| DECORATIONS[decoration](line, n) + end).collect();
        let tables = tables(encode(&text, encoding));
        prop_assert_eq!((figures(&tables), failures(&tables)), (sample.figures, vec![]), "{}", text);
        prop_assert_eq!(tables[0].shape.ranks, Some(2));
    }

    #[test]
    fn other_output_changes_nothing(mut sample in peer(), noise in prop::collection::vec((any::<Index>(), select(&NOISE[..])), 1..8)) {
        for (place, line) in noise {
            sample.lines.insert(place.index(sample.lines.len() + 1), line.to_owned());
        }
        let tables = tables(sample.text());
        prop_assert_eq!((figures(&tables), failures(&tables)), (sample.figures.clone(), vec![]), "{}", sample.text());
    }

    #[test]
    fn a_message_between_two_cells_loses_no_row(mut sample in nccl(), row in any::<Index>(), cell in any::<Index>()) {
        let line = &mut sample.lines[*row.get(&sample.rows)];
        let ends = (1..line.len()).filter(|&at| line[at..].starts_with("  ") && !line[..at].ends_with(' '));
        // The size and the count are printed together.
        let ends = Vec::from_iter(ends.skip(1).chain([line.len()]));
        line.insert_str(*cell.get(&ends), &format!("{MESSAGE}\n{MESSAGE}\n"));
        let tables = tables(sample.text());
        prop_assert_eq!((figures(&tables), failures(&tables)), (sample.figures.clone(), vec![]), "{}", sample.text());
    }

    #[test]
    fn a_cut_log_gives_only_true_rows_and_says_so(sample in peer(), cut in any::<Index>(), after in select(&["", "\n", "mpirun: killing job...\n"][..])) {
        let start = sample.lines[..sample.rows[0] - 1].join("\n").len();
        let text = sample.lines[..=sample.rows[sample.rows.len() - 1]].join("\n");
        let text = text[..start + cut.index(text.len() - start + 1)].to_owned() + after;
        let tables = tables(&text);
        prop_assert!(is_true(&tables, &sample) && !tables.is_empty(), "{}", text);
        prop_assert_eq!(failures(&tables).len(), tables.len(), "{}", text);
    }

    #[test]
    fn no_row_vanishes_without_a_word(mut sample in peer(), row in any::<Index>(), place in any::<Index>(), harm in 0..5_u8) {
        let at = *row.get(&sample.rows);
        let row = sample.lines[at].clone();
        // Only up to the second decimal point, which a figure that counts has in every layout.
        let inside = 13 + place.index(row.match_indices('.').nth(1).map_or(row.len(), |(at, _)| at) - 13);
        sample.lines[at] = match harm {
            0 => String::new(),
            1 => format!("warning:{row}"),
            2 => format!("{}UCX WARN lost\n{}", &row[..inside], &row[inside..]),
            3 => row.replacen(".", "nan", 1),
            _ => row[..inside].to_owned(),
        };
        let tables = tables(sample.text());
        prop_assert!(is_true(&tables, &sample), "{}", sample.text());
        prop_assert!(!failures(&tables).is_empty(), "{}", sample.text());
    }

    #[test]
    fn a_job_of_several_tools_reads_whole(samples in prop::collection::vec(prop_oneof![peer(), omb()], 2..5)) {
        let text = String::from_iter(samples.iter().map(Sample::text));
        let tables = tables(&text);
        let all = Vec::from_iter(samples.into_iter().flat_map(|sample| sample.figures));
        prop_assert_eq!((figures(&tables), failures(&tables)), (all, vec![]), "{}", text);
    }

    #[test]
    fn interleaved_pods_stay_apart(samples in prop::collection::vec(prop_oneof![peer(), omb()], 2..4), turns in prop::collection::vec(any::<Index>(), 100)) {
        let mut pods = Vec::from_iter(samples.iter().map(|sample| sample.lines.iter()).enumerate());
        let mut text = String::new();
        for turn in turns.iter().map(|turn| turn.index(samples.len())).chain((0..samples.len()).cycle().take(100)) {
            let (pod, lines) = &mut pods[turn];
            text.extend(lines.next().map(|line| format!("[pod/job{pod}/main] {line}\n")));
        }
        let tables = tables(&text);
        let sorted = |mut figures: Figures| {
            figures.sort_by(|a, b| a.partial_cmp(b).unwrap());
            figures
        };
        let all = Vec::from_iter(samples.iter().flat_map(|sample| sample.figures.clone()));
        prop_assert_eq!((sorted(figures(&tables)), failures(&tables)), (sorted(all), vec![]), "{}", text);
    }

    #[test]
    fn cut_json_is_a_run_that_died_and_shows_no_secret(cut in JSON.find("HOME").unwrap()..JSON.len()) {
        let (whole, tables) = (figures(&tables(JSON)), tables(&JSON[..cut]));
        prop_assert!(figures(&tables).iter().zip(whole).all(|(kept, all)| kept.0 == all.0 && all.1.starts_with(&kept.1)));
        prop_assert!(!tables.is_empty() && failures(&tables).len() == tables.len());
        let shown = format!("{tables:?}");
        prop_assert!(!shown.contains("hunter2") && !shown.contains("192.0.2"), "{}", shown);
    }

    #[test]
    fn damage_gives_finite_values_or_an_error(
        text in prop_oneof![peer().prop_map(|sample| sample.text()), Just(JSON.to_owned())],
        damage in prop::collection::vec((any::<Index>(), any::<u8>()), 1..12),
    ) {
        let mut bytes = text.into_bytes();
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        for table in read(&bytes).into_iter().flatten().flat_map(|log| log.tables) {
            let mut values = table.rows.iter().flat_map(|row| &row.values);
            prop_assert!(values.all(|(name, value)| value.is_finite() && metric::find(name).is_some()));
        }
    }
}
