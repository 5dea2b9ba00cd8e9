//! A scratch folder to run the command in, and logs to put there.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

pub const LAB: &str = env!("CARGO_BIN_EXE_osu-lab");

pub struct Scratch(TempDir);

pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub type CsvRow = BTreeMap<String, String>;

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("lab").unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes one file for each launch, from a factor that differs a little between launches.
    pub fn launches(&self, folder: &str, count: u32, log: impl Fn(f64) -> String) {
        for launch in 0..count {
            self.write(
                &format!("{folder}/{launch}.out"),
                log(1.0 + f64::from(launch) / 1000.0),
            );
        }
    }

    pub fn lab(&self, arguments: &str) -> Outcome {
        self.lab_with_input(arguments, "")
    }

    pub fn lab_with_input(&self, arguments: &str, input: &str) -> Outcome {
        self.run(&format!("{} {arguments}", quoted(LAB.as_ref())), &[], input)
    }

    pub fn run(&self, line: &str, variables: &[(&str, PathBuf)], input: &str) -> Outcome {
        let words = shell_words::split(line).unwrap();
        let mut command = assert_cmd::Command::new(&words[0]);
        command
            .args(&words[1..])
            .envs(variables.iter().cloned())
            .current_dir(self.0.path());
        command.envs(
            [
                "OMPI_ALLOW_RUN_AS_ROOT",
                "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM",
                "OMPI_MCA_mpi_yield_when_idle",
                "OMPI_MCA_rmaps_base_oversubscribe",
            ]
            .map(|name| (name, "1")),
        );
        let output = command
            .write_stdin(input)
            .timeout(Duration::from_secs(240))
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert_has(&format!("{}{}", self.stdout, self.stderr), text);
        self
    }

    pub fn csv(&self) -> Vec<CsvRow> {
        csv::Reader::from_reader(self.stdout.as_bytes())
            .deserialize()
            .map(Result::unwrap)
            .collect()
    }

    /// These cells of each CSV line, joined by spaces.
    pub fn columns(&self, names: &str) -> Vec<String> {
        let cells = |row: &CsvRow| {
            names
                .split(' ')
                .map(|name| row[name].as_str())
                .collect::<Vec<_>>()
                .join(" ")
        };
        self.csv().iter().map(cells).collect()
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text:.6000}");
}

/// A table of C OMB, with sizes from 1 B up.
pub fn table(title: &str, column: &str, values: &[f64]) -> String {
    let rows = values
        .iter()
        .enumerate()
        .map(|(shift, value)| format!("{:<10}{value:18.2}\n", 1 << shift));
    format!("\n# OSU MPI {title} Test v7.4\n# Size    {column:>18}\n") + &rows.collect::<String>()
}

pub fn latency(values: &[f64]) -> String {
    table("Latency", "Avg Latency(us)", values)
}

/// The lines of a record with one row of allreduce, for a test to change.
pub fn record(latency: f64) -> Vec<Value> {
    vec![
        json!({"type": "run", "format_version": 1, "library": {"name": "Open MPI 4.1.4"}, "ranks": [{"rank": 0}, {"rank": 1}]}),
        json!({"type": "table", "table": 1, "benchmark": "allreduce", "datatype": "MPI_INT"}),
        json!({"type": "row", "table": 1, "size": 8, "metrics": {"latency_us": latency, "iterations": 1000, "stall_share_pct": 0}}),
        json!({"type": "end", "status": "complete", "rows": 1}),
    ]
}

/// The record of a link map of one rank a host, in which the links of rank 1 take `latency` µs and
/// the others 2. The host of rank 1 has this `name`.
pub fn link_map(ranks: u32, name: &str, latency: f64) -> Vec<Value> {
    let host = |rank| {
        if rank == 1 {
            name.to_owned()
        } else {
            format!("n{rank}")
        }
    };
    let places: Vec<_> = (0..ranks)
        .map(|rank| json!({"rank": rank, "node": rank, "host": host(rank)}))
        .collect();
    let mut lines = vec![
        json!({"type": "run", "format_version": 1, "time": 1.7e9, "ranks": places}),
        json!({"type": "link_map", "ranks": Vec::from_iter(0..ranks), "rounds": (ranks - 1) | 1, "slow_factor": 2}),
    ];
    lines.extend((1..ranks).map(|second| {
        let latencies: Vec<_> = (0..second).map(|first| if first == 1 || second == 1 { latency } else { 2.0 }).collect();
        json!({
            "type": "links", "first": Vec::from_iter(0..second), "second": vec![second; second as usize],
            "latency_us": latencies, "bandwidth_mb_s": vec![1000; second as usize],
        })
    }));
    let slow = (latency > 4.0).then(
        || json!({"type": "slow", "node": name, "ranks": [1], "evidence": "(all its links)"}),
    );
    let metrics = json!({"latency_us": 2, "worst_latency_us": latency, "bandwidth_mb_s": 1000, "slow_findings": slow.iter().len()});
    lines.push(json!({"type": "table", "table": 1, "benchmark": "link_map", "pass": "other-node"}));
    lines.push(json!({"type": "row", "table": 1, "metrics": metrics}));
    lines.extend(slow);
    lines.push(json!({"type": "end", "status": "complete", "rows": 1}));
    lines
}

/// The record of a soak run with a round a minute, from each round's median. Round 3 stalls.
pub fn soak(medians: impl IntoIterator<Item = f64>) -> Vec<Value> {
    let mut lines = vec![record(0.0).remove(0)];
    for (round, median) in (1..).zip(medians) {
        let stalls = u32::from(round == 3);
        let metrics = json!({
            "latency_us": median, "p50_us": median, "unix_time_s": 1.8e9 + 60.0 * f64::from(round),
            "stalls": stalls, "stall_share_pct": 40 * stalls, "max_us": median + f64::from(5000 * stalls),
        });
        lines
            .push(json!({"type": "table", "table": round, "round": round, "benchmark": "latency"}));
        lines.push(json!({"type": "row", "table": round, "size": 8, "metrics": metrics}));
    }
    lines.push(json!({"type": "end", "status": "complete", "rows": lines.len() / 2}));
    lines
}

pub fn json_lines(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// The launcher's command, for tests that run the real benchmarks.
pub fn launcher() -> String {
    for program in ["osu", "strace-profile"] {
        assert!(
            Path::new(LAB).with_file_name(program).exists(),
            "this test needs {program}: run `cargo test --workspace`"
        );
    }
    std::env::var("OSU_TEST_MPIRUN").unwrap_or_else(|_| "mpirun".to_owned())
}

/// A path in this package, quoted for [`Scratch::lab`].
pub fn own(path: &str) -> String {
    quoted(&Path::new(env!("CARGO_MANIFEST_DIR")).join(path))
}

pub fn quoted(path: &Path) -> String {
    shell_words::quote(path.to_str().unwrap()).into_owned()
}

/// The tables that `parse` finds in `log`, as JSON, and how `--strict` ends.
pub fn parsed(log: &str) -> (Vec<Value>, Outcome) {
    let outcome = Scratch::new().lab_with_input("parse --strict --format jsonl", log);
    let tables = outcome.stdout.lines().map(serde_json::from_str);
    (tables.collect::<Result<_, _>>().unwrap(), outcome)
}

/// These fields of each table, joined by spaces. A field such as `rows/0/size` is a path.
pub fn fields(tables: &[Value], names: &str) -> Vec<String> {
    let of_table = |table: &Value| {
        let field = |name| match table.pointer(&format!("/{name}")) {
            Some(Value::String(text)) => text.clone(),
            None | Some(Value::Null) => "-".to_owned(),
            Some(other) => other.to_string(),
        };
        Vec::from_iter(names.split(' ').map(field)).join(" ")
    };
    tables.iter().map(of_table).collect()
}
