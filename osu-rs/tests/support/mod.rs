//! Launches the real programs under the real launcher: `$OSU_TEST_MPIRUN`, or `mpirun`.
// Each test program uses its own part of this module.
#![allow(dead_code)]

pub mod spy;
mod turn;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use osu_model::known_fault;
use osu_model::library::Mpi;
use osu_model::record::{
    End, Line, LinkMap, Links, Network, Observed, Row, Run, Skipped, Slow, Table,
};
use spy::Call;
use tempfile::TempDir;
#[allow(unused_imports)]
pub use turn::side_by_side;

pub const OSU: &str = env!("CARGO_BIN_EXE_osu");
/// A launch that takes this many seconds has hung.
const DEADLINE: &str = "120";
/// What a launcher needs in order to start any job here.
const PERMISSIONS: [(&str, &str); 4] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
];
/// What makes many short jobs quick and right on few cores.
const TUNING: &[(&str, &str)] = &[
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
    // Looking for fabrics is most of a short job's time, and PMIx's shared store a tenth.
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,vader"),
    ("PMIX_MCA_gds", "hash"),
    // Opening MPI_T takes Debian's Open MPI longer than such a job.
    ("OSU_NO_MPI_T", "1"),
    // Or mpirun waits two seconds after every failure.
    ("OMPI_MCA_odls_base_sigkill_timeout", "0"),
];

pub fn mpirun() -> String {
    std::env::var("OSU_TEST_MPIRUN").unwrap_or_else(|_| "mpirun".into())
}

static HELLO: LazyLock<Run> = LazyLock::new(|| osu("hello").record().run);
/// Whether the library has MPI 4's large counts, sessions and partitions.
pub static IS_MPI_4: LazyLock<bool> = LazyLock::new(|| HELLO.library.standard.as_str() >= "4");
pub static LIBRARY: LazyLock<Mpi> = LazyLock::new(|| Mpi::identify(&HELLO.library.name));

/// A job to launch. It runs in an empty folder of its own.
pub struct Job {
    /// The command before the launcher.
    outer: Vec<String>,
    launcher: Option<String>,
    is_tuned: bool,
    /// For each group of ranks: their number, the command before `osu`, and its arguments.
    groups: Vec<(u32, Vec<String>, String)>,
    variables: Vec<String>,
    folder: TempDir,
}

/// `osu ARGUMENTS` on two ranks. The arguments are split at spaces.
pub fn osu(arguments: &str) -> Job {
    let groups = vec![(2, Vec::new(), arguments.to_owned())];
    Job {
        outer: Vec::new(),
        launcher: Some(mpirun()),
        is_tuned: true,
        groups,
        variables: Vec::new(),
        folder: TempDir::new().unwrap(),
    }
}

fn shell(script: &str) -> Vec<String> {
    ["sh", "-c", script, "sh"].map(str::to_owned).into()
}

impl Job {
    /// Sets the number of ranks in the latest group.
    pub fn ranks(mut self, ranks: u32) -> Self {
        self.groups.last_mut().unwrap().0 = ranks;
        self
    }

    /// Adds a group of one rank with arguments of its own.
    pub fn and_rank(mut self, arguments: &str) -> Self {
        self.groups.push((1, Vec::new(), arguments.to_owned()));
        self
    }

    /// Starts the latest group's ranks through a shell script, in which `"$@"` is the program.
    pub fn through(mut self, script: &str) -> Self {
        self.groups.last_mut().unwrap().1 = shell(script);
        self
    }

    /// Starts the launcher through a shell script, in which `"$@"` is the launcher.
    pub fn inside(self, script: &str) -> Self {
        let outer = shell(script);
        Self { outer, ..self }
    }

    /// Leaves the MPI as a user has it: it chooses its own transports, and polls without yielding.
    pub fn untuned(self) -> Self {
        Self {
            is_tuned: false,
            ..self
        }
    }

    /// Another launcher, or none for a lone process.
    pub fn launcher(self, launcher: Option<&str>) -> Self {
        Self {
            launcher: launcher.map(str::to_owned),
            ..self
        }
    }

    /// Sets a variable for the ranks only.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push(format!("{name}={value}"));
        self
    }

    /// Preloads the interposer with one of its variables set.
    pub fn spy(self, name: &str, value: &str) -> Self {
        self.env("LD_PRELOAD", spy::LIBRARY.to_str().unwrap())
            .env(name, value)
    }

    /// Tells the ranks of a last-level cache of 256 KiB. `--cold-cache` warms up over a lap of twice
    /// that, which with a real cache is tens of thousands of iterations.
    pub fn with_small_cache(self) -> Self {
        let processors = std::fs::read_to_string("/sys/devices/system/cpu/online").unwrap();
        let last = processors.trim().rsplit(['-', ',']).next().unwrap();
        let cores = last.parse::<u32>().unwrap() + 1;
        let machine = format!("l3:1(size={}) core:{cores} pu:1", 256 << 10);
        self.env("HWLOC_THISSYSTEM", "1")
            .env("HWLOC_SYNTHETIC", &machine)
    }

    /// Logs every rank's calls, for [`Finished::calls`].
    pub fn logged(self) -> Self {
        self.spy("SPY_LOG", ".")
    }

    /// Puts a file in the job's folder.
    pub fn file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        std::fs::write(self.folder.path().join(name), contents).unwrap();
        self
    }

    pub fn run(self) -> Finished {
        let mut command = Command::new("timeout");
        command.args(["-k", "5", DEADLINE]).args(&self.outer);
        command.args(
            self.launcher
                .iter()
                .flat_map(|words| words.split_whitespace()),
        );
        let yielding = (self.is_tuned).then(|| format!("LD_PRELOAD={}", spy::YIELD.display()));
        for (index, (ranks, wrapper, arguments)) in self.groups.iter().enumerate() {
            if self.launcher.is_some() {
                command
                    .args((index > 0).then_some(":"))
                    .args(["-n", &ranks.to_string()]);
            }
            command
                .args(wrapper)
                .arg("env")
                .args(&yielding)
                .args(&self.variables)
                .arg(OSU)
                .args(arguments.split_whitespace());
        }
        // Two of Open MPI's launchers can remove each other's folders in a temporary folder.
        let temporary = TempDir::new().unwrap();
        command
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .env("TMPDIR", temporary.path())
            .envs(PERMISSIONS);
        if self.is_tuned {
            command.envs(TUNING.iter().copied());
            command.envs(known_fault::ALL.iter().filter_map(|fault| fault.setting));
        }
        let output = turn::take(|| command.output().unwrap());
        let finished = Finished {
            status: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            command: format!("{command:?}"),
            folder: self.folder,
        };
        assert!(
            output.status.code().is_some_and(|status| status != 124),
            "hung: {finished}"
        );
        finished
    }

    /// Runs it, and demands success.
    pub fn ok(self) -> Finished {
        let finished = self.run();
        assert_eq!(finished.status, 0, "{finished}");
        finished
    }

    /// Runs it with `--format jsonl`, demands success, and gives the record.
    pub fn record(mut self) -> Record {
        self.groups
            .iter_mut()
            .for_each(|group| group.2 += " --format jsonl");
        Record::parse(&self.ok().stdout)
    }
}

pub struct Finished {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    command: String,
    folder: TempDir,
}

impl Finished {
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Everything that the interposer logged on a rank.
    pub fn log(&self, rank: u32) -> Vec<Call> {
        spy::read_log(&self.path(&rank.to_string()))
    }

    /// A rank's measured calls.
    pub fn calls(&self, rank: u32) -> Vec<Call> {
        self.log(rank)
            .into_iter()
            .filter(Call::is_measured)
            .collect()
    }

    /// A rank's measured calls as text, each followed by a space: `Barrier Send:8 Recv:8 `.
    pub fn sequence(&self, rank: u32) -> String {
        self.calls(rank)
            .iter()
            .map(|call| format!("{call} "))
            .collect()
    }

    /// The cells of the table's rows.
    pub fn rows(&self) -> Vec<Vec<&str>> {
        let is_row = |line: &&str| {
            line.trim_start()
                .starts_with(|first: char| first.is_ascii_digit())
        };
        self.stdout
            .lines()
            .filter(is_row)
            .map(|line| line.split_whitespace().collect())
            .collect()
    }

    pub fn sizes(&self) -> Vec<u64> {
        self.rows()
            .iter()
            .map(|row| row[0].parse().unwrap())
            .collect()
    }

    /// Demands exactly one line on standard error that starts with `start` and holds every phrase.
    #[track_caller]
    fn says_once(&self, start: &str, phrases: &[&str]) {
        let matches = |line: &&str| {
            line.starts_with(start) && phrases.iter().all(|phrase| line.contains(phrase))
        };
        assert_eq!(
            self.stderr.lines().filter(matches).count(),
            1,
            "wanted {start} {phrases:?} once: {self}"
        );
    }

    #[track_caller]
    pub fn warns(&self, phrases: &[&str]) {
        self.says_once("# warning: ", phrases);
    }

    /// Demands a non-zero exit with one error, which holds every phrase.
    #[track_caller]
    pub fn fails(&self, phrases: &[&str]) {
        assert_ne!(self.status, 0, "{self}");
        self.says_once("osu: error: ", &[]);
        self.says_once("osu: error: ", phrases);
    }

    /// Like [`fails`](Self::fails), with this status and before any output.
    #[track_caller]
    pub fn refuses(&self, status: i32, phrases: &[&str]) {
        self.fails(phrases);
        assert_eq!((self.status, self.stdout.as_str()), (status, ""), "{self}");
    }
}

impl std::fmt::Display for Finished {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self {
            command,
            status,
            stdout,
            stderr,
            ..
        } = self;
        write!(
            out,
            "{command}\nstatus {status}\n--- stdout\n{stdout}--- stderr\n{stderr}"
        )
    }
}

/// A record's lines, by kind.
#[derive(Debug, Default)]
pub struct Record {
    pub run: Run,
    pub tables: Vec<Table>,
    pub rows: Vec<Row>,
    pub observed: Vec<Observed>,
    pub warnings: Vec<osu_model::record::Warning>,
    pub skipped: Vec<Skipped>,
    pub map: Option<LinkMap>,
    pub links: Vec<Links>,
    pub link_sizes: Vec<u32>,
    pub link_outcome: osu_model::record::LinkOutcome,
    pub slow: Vec<Slow>,
    pub hosts: Vec<Network>,
    pub settings: BTreeMap<String, String>,
    pub end: Option<End>,
}

impl Record {
    pub fn parse(text: &str) -> Self {
        let mut record = Self::default();
        for line in text.lines() {
            assert_eq!(record.end, None, "a line after the end: {line}");
            match Line::from_json(line).unwrap_or_else(|error| panic!("{error}: {line}")) {
                Line::Run(run) => record.run = *run,
                Line::Table(table) => record.tables.push(table),
                Line::Row(row) => record.rows.push(row),
                Line::Observed(observed) => record.observed.push(observed),
                Line::Warning(warning) => record.warnings.push(warning),
                Line::Skipped(skipped) => record.skipped.push(skipped),
                Line::LinkMap(map) => record.map = Some(map),
                Line::Links(links) => record.links.push(links),
                Line::Slow(slow) => record.slow.push(slow),
                Line::LinkSizes(sizes) => record.link_sizes.extend(sizes.bandwidth_bytes),
                Line::LinkOutcome(outcome) => record.link_outcome = outcome,
                Line::Network(host) => record.hosts.push(host),
                Line::LibrarySettings(line) => record.settings = line.settings,
                Line::End(end) => record.end = Some(end),
                _ => panic!("unknown line: {line}"),
            }
        }
        record
    }

    /// Each table's benchmark.
    pub fn benchmarks(&self) -> Vec<&str> {
        self.tables
            .iter()
            .map(|table| table.benchmark.as_str())
            .collect()
    }

    /// What the library or the machine chose under this name.
    pub fn fact(&self, name: &str) -> Option<&str> {
        let mut lines = self.observed.iter();
        lines.find_map(|line| Some(line.facts.get(name)?.as_str()))
    }

    pub fn has_warning(&self, cause: osu_model::cause::Cause) -> bool {
        (self.warnings.iter()).any(|warning| warning.cause == cause.name)
    }

    /// One metric of every row.
    pub fn column(&self, metric: &str) -> Vec<f64> {
        self.rows.iter().map(|row| row.metrics[metric]).collect()
    }
}

/// Demands these figures, but for the rounding of floating point.
#[track_caller]
pub fn assert_metrics(row: &Row, expected: &[(&str, f64)]) {
    for &(name, value) in expected {
        let found = row
            .metric(name)
            .unwrap_or_else(|| panic!("no {name} in {:?}", row.metrics));
        assert!(
            (found - value).abs() <= 1e-7 * value.abs(),
            "{name} is {found}, not {value}"
        );
    }
}
