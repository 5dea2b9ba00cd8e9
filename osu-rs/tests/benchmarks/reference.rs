//! Our tables against those that C OMB 7.4 printed, with the figures masked.

use std::fs;

use test_needs::need;

use crate::support::osu;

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

#[test]
fn tables_equal_ombs() {
    let folder = need!(shared("omb-7.4-output"));
    let index = fs::read_to_string(folder.join("INDEX.tsv")).unwrap();
    let mut differences = Vec::new();
    // The help is our own, and where OMB's validation fails falsely its table ends early.
    for line in index
        .lines()
        .skip(1)
        .filter(|line| !line.contains(".help.") && !line.contains(".cfail."))
    {
        let [file, ranks, name, arguments] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let ombs_type = if name.contains("reduce") && !arguments.contains("-T") {
            "-T mpi_char"
        } else {
            ""
        };
        let mut job = osu(&format!("{name} {arguments} {ombs_type}")).ranks(ranks.parse().unwrap());
        job = job.spy("SPY_HOSTS", "abcd").spy("SPY_CLOCK", "Wtime=100");
        if !arguments.contains("-c") {
            job = job.spy("SPY_HOLLOW", "1");
        }
        let job = job.run();
        let ours: Vec<_> = job.stdout.lines().map(mask).collect();
        let theirs = corrected(file, &fs::read_to_string(folder.join(file)).unwrap());
        if job.status != 0 || ours != theirs {
            let first = ours
                .iter()
                .zip(&theirs)
                .find(|(ours, theirs)| ours != theirs);
            differences.push(format!(
                "{file}: status {}, {} lines for {}: {first:?}",
                job.status,
                ours.len(),
                theirs.len()
            ));
        }
    }
    assert!(
        index.lines().count() > 77 && differences.is_empty(),
        "{}",
        differences.join("\n")
    );
}
