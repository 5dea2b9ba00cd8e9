//! Our tables, with the figures masked, against their snapshots and against those of C OMB 7.4.
//!
//! A snapshot holds one benchmark's tables, each under a line `$ RANKS ARGUMENTS`. Add such a line
//! for a new case, and run with `OSU_UPDATE_SNAPSHOTS=1` to write what the programs print.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use osu_model::catalog;
use test_needs::need;

use crate::support::{IS_MPI_4, osu, side_by_side};

/// The only benchmark that a library may be unable to start.
const NEEDS_MPI_4: &str = "partitioned_latency";

/// A row's figures become `~`s that end where they did. Other numbers that vary become one `~`.
fn mask(line: &str) -> String {
    if line.starts_with("nprocs") || line.starts_with("Time took") {
        let (label, rest) =
            line.split_at(line.find([',', ':']).unwrap() + 3 * usize::from(line.starts_with('n')));
        return label.to_owned() + &rest.replace(|letter: char| letter.is_ascii_digit(), "");
    }
    if !line
        .trim_start()
        .starts_with(|first: char| first.is_ascii_digit())
    {
        return line.split(" (osu-rs ").next().unwrap().to_owned();
    }
    let cells = line
        .split(' ')
        .map(|cell| match cell.contains('.') || cell == "-nan" {
            true => format!("{:>1$}", "~", cell.len()),
            false => cell.to_owned(),
        });
    cells.collect::<Vec<_>>().join(" ")
}

/// What OMB would have printed without its bugs.
fn corrected(file: &str, text: &str) -> Vec<String> {
    let mut lines: Vec<String> = text.lines().map(mask).collect();
    for line in &mut lines {
        let size = line.split(' ').next().unwrap().to_owned();
        let is_row = size.parse::<u32>().is_ok();
        match file {
            _ if file.contains("_fan_") => {
                *line = line.replace(" Avg Latency(us)", "Bandwidth (MB/s)")
            }
            _ if file.contains("latency_mp") && is_row => *line = format!("{size:<10}{:>18}", "~"),
            "osu_multi_lat.z.out" if is_row => *line += &format!("{:>18}", "~").repeat(3),
            "osu_neighbor_alltoallw.out" => {
                *line = line.replace(
                    "All-to-Allw Personalized Exchange",
                    "Neighborhood All-to-Allw",
                )
            }
            _ => {}
        }
    }
    if file.starts_with("osu_latency_mt") {
        let mut seen = std::collections::HashSet::new();
        lines.retain(|line| seen.insert(line.clone()));
    }
    if file == "osu_fop_latency.c.out" {
        let passed = lines
            .iter()
            .find(|line| line.starts_with("PASSED"))
            .unwrap()
            .clone();
        lines.splice(lines.len() - 4..lines.len() - 1, [passed]);
    }
    lines
}

fn snapshot_of(benchmark: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/snapshots/{benchmark}.txt"))
}

/// The masked table of a case: the number of ranks, and then the arguments.
fn table(benchmark: &str, case: &str) -> Vec<String> {
    let (ranks, arguments) = case.split_once(' ').unwrap_or((case, ""));
    let mut job = osu(&format!("{benchmark} {arguments}")).ranks(ranks.parse().unwrap());
    job = job.spy("SPY_HOSTS", "abcd").spy("SPY_CLOCK", "Wtime=100");
    if !arguments.contains("-c") {
        job = job.spy("SPY_HOLLOW", "1");
    }
    job.ok().stdout.lines().map(mask).collect()
}

/// A benchmark's cases with their tables, in the order of its snapshot.
type Tables = Vec<(String, Vec<String>)>;

fn tables_of(benchmark: &str) -> Tables {
    let path = snapshot_of(benchmark);
    let snapshot = fs::read_to_string(&path).unwrap_or_default();
    let cases = snapshot.lines().filter_map(|line| line.strip_prefix("$ "));
    let tables = Tables::from_iter(cases.map(|case| (case.to_owned(), table(benchmark, case))));
    assert!(!tables.is_empty(), "{} has no case", path.display());
    tables
}

/// Launched once, for the comparison with the snapshots and for that with OMB.
static TABLES: LazyLock<BTreeMap<&str, Tables>> = LazyLock::new(|| {
    let names = catalog::BENCHMARKS.iter().map(|entry| entry.name);
    let names = names.filter(|name| *name != NEEDS_MPI_4);
    BTreeMap::from_iter(side_by_side(names, |name| (name, tables_of(name))))
});

fn first_difference(ours: &[impl AsRef<str>], expected: &[impl AsRef<str>]) -> Option<String> {
    (0..ours.len().max(expected.len())).find_map(|index| {
        let (ours, expected) = (
            ours.get(index).map(AsRef::as_ref),
            expected.get(index).map(AsRef::as_ref),
        );
        (ours != expected).then(|| format!("line {} is {ours:?}, not {expected:?}", index + 1))
    })
}

fn difference_from_snapshot(benchmark: &str, tables: &Tables) -> Option<String> {
    let section =
        |(case, lines): &(String, Vec<String>)| format!("$ {case}\n{}\n", lines.join("\n"));
    let ours = String::from_iter(tables.iter().map(section));
    let path = snapshot_of(benchmark);
    if env::var_os("OSU_UPDATE_SNAPSHOTS").is_some() {
        fs::write(&path, &ours).unwrap();
    }
    let snapshot = fs::read_to_string(&path).unwrap();
    let [ours, snapshot] = [&ours, &snapshot].map(|text| Vec::from_iter(text.lines()));
    first_difference(&ours, &snapshot).map(|difference| format!("{}: {difference}", path.display()))
}

#[test]
fn tables_equal_their_snapshots() {
    let differences = TABLES
        .iter()
        .filter_map(|(name, tables)| difference_from_snapshot(name, tables));
    let differences = Vec::from_iter(differences);
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn the_partitioned_table_equals_its_snapshot() {
    need!(that("MPI 4", *IS_MPI_4));
    assert_eq!(
        difference_from_snapshot(NEEDS_MPI_4, &tables_of(NEEDS_MPI_4)),
        None
    );
}

#[test]
fn tables_equal_ombs() {
    let folder = need!(shared("omb-7.4-output"));
    let index = fs::read_to_string(folder.join("INDEX.tsv")).unwrap();
    let mut differences = Vec::new();
    // The help is our own, and where OMB's validation fails falsely its table ends early.
    let comparable = |line: &&str| !line.contains(".help.") && !line.contains(".cfail.");
    for line in index.lines().skip(1).filter(comparable) {
        let [file, ranks, name, arguments] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let ombs_type = match name.contains("reduce") && !arguments.contains("-T") {
            true => " -T mpi_char",
            false => "",
        };
        let case = format!("{ranks} {arguments}{ombs_type}");
        let tables = &TABLES[name.trim_start_matches("osu_")];
        let Some((_, ours)) = tables.iter().find(|(known, _)| known == case.trim_end()) else {
            panic!("the snapshot of {name} lacks the case `$ {case}`")
        };
        let theirs = corrected(file, &fs::read_to_string(folder.join(file)).unwrap());
        differences.extend(
            first_difference(ours, &theirs).map(|difference| format!("{file}: {difference}")),
        );
    }
    assert!(
        index.lines().count() > 77 && differences.is_empty(),
        "{}",
        differences.join("\n")
    );
}
