//! A launch of two ranks, each behind its own shell commands.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use osu_model::record::{Line, Row, Run, Warning};

use crate::cgroup::Cgroup;

pub struct Job {
    /// What each rank's shell does first.
    setup: [Vec<String>; 2],
    /// The commands that each rank runs under, outermost first.
    wrappers: [Vec<String>; 2],
    cpus: [String; 2],
    /// The command that the launcher runs under.
    outer: Vec<String>,
    /// Shields the ranks from the machine's other work, which would be a cause of its own.
    shield: Option<Cgroup>,
    _one_at_a_time: MutexGuard<'static, ()>,
}

/// Two CPUs that this process may use, on different cores.
pub fn two_cpus() -> [String; 2] {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let list = status
        .lines()
        .find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    let mut cpus = list.unwrap().trim().split(',').flat_map(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        first.parse::<u32>().unwrap()..=last.parse().unwrap()
    });
    let core = |cpu| {
        let siblings = format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list");
        std::fs::read_to_string(siblings).unwrap()
    };
    let first = cpus.next().unwrap();
    let second = cpus.find(|&cpu| core(cpu) != core(first));
    [first, second.expect("these tests need two cores")].map(|cpu| cpu.to_string())
}

impl Job {
    /// Each rank on a core of its own.
    pub fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        Self {
            _one_at_a_time: TURN.lock().unwrap_or_else(PoisonError::into_inner),
            setup: Default::default(),
            wrappers: Default::default(),
            cpus: two_cpus(),
            outer: Vec::new(),
            shield: Cgroup::try_new("cpu").ok().map(Cgroup::favoured),
        }
    }

    pub fn cgroup(&self) -> &Cgroup {
        self.shield.as_ref().expect("cannot make a cpu cgroup")
    }

    /// The shell command that gives another process the ranks' share of the CPU.
    pub fn join(&self) -> String {
        self.shield.as_ref().map_or(":".to_owned(), Cgroup::enter)
    }

    pub fn on_cpus(&mut self, cpus: [&str; 2]) -> &mut Self {
        self.cpus = cpus.map(str::to_owned);
        self
    }

    pub fn setup(&mut self, ranks: &[usize], command: &str) -> &mut Self {
        (ranks.iter()).for_each(|&rank| self.setup[rank].push(command.to_owned()));
        self
    }

    pub fn under(&mut self, ranks: &[usize], wrapper: &str) -> &mut Self {
        (ranks.iter()).for_each(|&rank| self.wrappers[rank].push(wrapper.to_owned()));
        self
    }

    /// Runs `command` in new namespaces, and the rank after it.
    pub fn unshared(&mut self, ranks: &[usize], flags: &str, command: &str) -> &mut Self {
        let script = format!("{command} && exec \\\"\\$@\\\"");
        self.under(ranks, &format!("unshare {flags} sh -c \"{script}\" sh"))
    }

    /// Gives the whole job a mount of its own.
    pub fn with_mount(&mut self, arguments: &str) -> &mut Self {
        let script = format!("mount {arguments} && exec \"$@\"");
        self.outer = ["unshare", "--mount", "sh", "-c", &script, "sh"]
            .map(str::to_owned)
            .into();
        self
    }

    /// See `disturb.c`.
    pub fn disturb(&mut self, ranks: &[usize], action: &str, amount: u32, every: u32) -> &mut Self {
        let settings = format!("DISTURB={action} DISTURB_AMOUNT={amount} DISTURB_EVERY={every}");
        let library = disturber().display();
        self.under(ranks, &format!("env LD_PRELOAD='{library}' {settings}"))
    }

    pub fn launch(&self, arguments: &str) -> Output {
        let script = |rank: usize| {
            let mut lines = self.setup[rank].clone();
            if !lines.iter().any(|line| line.contains("cgroup.procs")) {
                lines.push(self.join());
            }
            let (cpus, wrappers) = (&self.cpus[rank], self.wrappers[rank].join(" "));
            lines.push(format!("exec taskset -c {cpus} {wrappers} \"$@\""));
            lines.join("\n")
        };
        let script = format!(
            "if [ \"${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}}\" = 0 ]; then\n{}\nelse\n{}\nfi",
            script(0),
            script(1)
        );
        let launcher = std::env::var("OSU_TEST_MPIRUN").unwrap_or("mpirun".into());
        Command::new("timeout")
            .args(["-k", "5", "120"])
            .args(&self.outer)
            .args(launcher.split_whitespace())
            .args([
                "-n",
                "2",
                "sh",
                "-ec",
                &script,
                "sh",
                env!("CARGO_BIN_EXE_osu"),
            ])
            .args(arguments.split(' '))
            .env("OMPI_ALLOW_RUN_AS_ROOT", "1")
            .env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
            .env("OMPI_MCA_btl_tcp_if_include", "lo")
            .output()
            .unwrap()
    }

    /// Launches `osu ARGUMENTS`, which must succeed.
    pub fn run(&self, arguments: &str) -> Record {
        let output = self.launch(&format!("{arguments} --format jsonl"));
        let mut record = Record {
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            text: String::from_utf8(output.stdout).unwrap(),
            ..Record::default()
        };
        assert!(output.status.success(), "{}", record.stderr);
        // UCX prints its own notices on standard output.
        for line in record.text.lines().filter(|line| line.starts_with('{')) {
            match Line::from_json(line).unwrap() {
                Line::Run(run) => record.run = *run,
                Line::Row(row) => record.rows.push(row),
                Line::Warning(warning) => record.warnings.push(warning),
                _ => {}
            }
        }
        print!("{}", record.stderr);
        record
    }
}

fn disturber() -> &'static Path {
    static LIBRARY: OnceLock<PathBuf> = OnceLock::new();
    LIBRARY.get_or_init(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
        // Renamed into place, since a runner may give each test a process of its own.
        let draft = folder.join(format!("disturb-{}.so", std::process::id()));
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/causes/disturb.c");
        let compiler = option_env!("OSU_BUILD_MPICC").unwrap_or("mpicc");
        let status = Command::new(compiler)
            .args(["-shared", "-fPIC", "-Wall", "-Werror", source, "-o"])
            .arg(&draft)
            .status();
        assert!(status.unwrap().success());
        let library = folder.join("disturb.so");
        std::fs::rename(draft, &library).unwrap();
        library
    })
}

#[derive(Default)]
pub struct Record {
    pub run: Run,
    pub rows: Vec<Row>,
    pub warnings: Vec<Warning>,
    pub text: String,
    stderr: String,
}

impl Record {
    /// Asserts that the job gave exactly one warning of this cause, in the record and on standard
    /// error, and that it holds these phrases.
    #[track_caller]
    pub fn assert_warns(&self, cause: &str, phrases: &[&str]) {
        let found = Vec::from_iter(self.warnings.iter().filter(|w| w.cause == cause));
        let [Warning { message, .. }] = found[..] else {
            panic!("not one {cause} warning in:\n{}", self.text);
        };
        let line = format!("# warning: {message}\n");
        assert_eq!(self.stderr.matches(&line).count(), 1, "{}", self.stderr);
        for phrase in phrases {
            assert!(message.contains(phrase), "no {phrase:?} in: {message}");
        }
    }

    #[track_caller]
    pub fn assert_silent_on(&self, causes: &[&str]) {
        let found = self.warnings.iter().find(|w| causes.contains(&&*w.cause));
        assert_eq!(found, None, "{}", self.text);
    }

    pub fn total(&self, metric: &str) -> f64 {
        self.rows
            .iter()
            .map(|row| row.metric(metric).unwrap())
            .sum()
    }
}
