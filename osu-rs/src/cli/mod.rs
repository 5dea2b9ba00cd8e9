//! The `osu` command: picks a benchmark by program name or first argument.

mod arguments;
mod links;
mod manuals;
mod request;
mod resolve;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::failure::Failure;
use crate::job::{self, Subject};
use crate::{benchmarks, doctor, output};

/// The OSU MPI Micro-Benchmarks, with distributions and causes
#[derive(Parser)]
#[command(
    name = "osu",
    version,
    override_usage = "mpirun -n 2 osu <BENCHMARK> [OPTIONS]\n       osu <COMMAND>",
    after_help = "`osu BENCHMARK --help` lists a benchmark's options."
)]
struct Osu {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print the benchmarks' names, one a line
    List,
    /// Say which MPI, launchers, devices and limits there are, and what would go wrong in a job
    Doctor,
    /// Put osu-NAME and osu_NAME for every benchmark in a folder
    InstallLinks {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Lay out OMB's libexec/osu-micro-benchmarks/mpi tree below DIR instead
        #[arg(long)]
        libexec: bool,
    },
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages to a folder, such as /usr/local/share/man/man1
    ManPages {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    #[command(external_subcommand)]
    Benchmark(Vec<OsString>),
}

/// `osu` as its help shows it. [`request::parse`] parses the cluster checks, like the benchmarks.
fn described() -> clap::Command {
    let describe =
        |check: Subject| request::accepted(check).name(check.spec().entry.name.replace('_', "-"));
    Osu::command().subcommands(Subject::CLUSTER_CHECKS.map(describe))
}

fn run_named(name: &str, arguments: &[OsString]) -> u8 {
    let unknown = || format!("there is no benchmark named '{name}'; `osu list` names them all");
    let subject = Subject::find(name).ok_or_else(unknown);
    job::run(subject.and_then(|subject| request::parse(subject, arguments)))
}

/// Runs the benchmark `name` with this process's arguments, and gives the exit status.
pub fn run_benchmark(name: &str) -> u8 {
    run_named(name, &Vec::from_iter(env::args_os().skip(1)))
}

/// Runs `osu`, and gives the exit status.
pub fn run() -> u8 {
    let words: Vec<_> = env::args_os().collect();
    let program = words.first().and_then(|path| Path::new(path).file_name());
    if program.is_some_and(|name| name == links::GET_LOCAL_RANK) {
        return job::conclude(Err(links::run_with_local_rank(&words[1..])), true);
    }
    let names = [program, words.get(1).map(OsString::as_os_str)];
    for (place, name) in names.into_iter().enumerate() {
        if let Some(subject) = name.and_then(|name| Subject::find(name.to_str()?)) {
            return job::run(request::parse(subject, &words[place + 1..]));
        }
    }
    let parsed =
        (described().try_get_matches()).and_then(|matches| Osu::from_arg_matches(&matches));
    let outcome = match parsed.map(|osu| osu.command) {
        Ok(Command::Benchmark(words)) => {
            return run_named(&words[0].to_string_lossy(), &words[1..]);
        }
        Ok(Command::List) => output::print(
            &benchmarks::all()
                .flat_map(|benchmark| [benchmark.spec().entry.name, "\n"])
                .collect::<String>(),
        ),
        Ok(Command::Doctor) => doctor::run(),
        Ok(Command::InstallLinks { folder, libexec }) => {
            links::install(&folder, libexec).map_err(Failure::Run)
        }
        Ok(Command::Completions { shell }) => {
            output::print(&manuals::completions(described(), shell))
        }
        Ok(Command::ManPages { folder }) => (manuals::write_pages(described(), &folder))
            .map_err(|error| Failure::Run(error.to_string())),
        Err(help) if !help.use_stderr() => output::print(&help.render().to_string()),
        Err(_) if words.len() < 2 => {
            return job::run(Err("name a benchmark or a command (see --help)".into()));
        }
        Err(error) => return job::run(Err(request::one_line(&error))),
    };
    job::conclude(outcome, true)
}
