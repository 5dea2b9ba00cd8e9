//! Shell completions and man pages, made from the command line's own description.

use std::fs;
use std::path::Path;

use clap::Command;
use clap_complete::Shell;

use super::links::spellings;
use super::request;
use crate::benchmarks;
use crate::job::Subject;

/// `osu`, with every benchmark as a subcommand.
fn with_benchmarks(osu: Command) -> Command {
    osu.subcommands(benchmarks::all().map(|benchmark| {
        request::accepted(Subject::Benchmark(benchmark)).name(benchmark.spec().entry.name)
    }))
}

/// For `osu`, and for both spellings of each benchmark's own program.
pub fn completions(osu: Command, shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut with_benchmarks(osu), "osu", &mut script);
    // zsh loads one file for each command.
    for benchmark in benchmarks::all().filter(|_| shell != Shell::Zsh) {
        for name in spellings(benchmark.spec().entry.name) {
            clap_complete::generate(
                shell,
                &mut request::accepted(Subject::Benchmark(benchmark)),
                name,
                &mut script,
            );
        }
    }
    String::from_utf8_lossy(&script).into_owned()
}

/// Writes `osu.1`, a page for each command, and one for both spellings of each benchmark.
pub fn write_pages(osu: Command, folder: &Path) -> Result<(), String> {
    let failed = |path: &Path, error| format!("cannot write {}: {error}", path.display());
    fs::create_dir_all(folder).map_err(|error| failed(folder, error))?;
    let write = |name: &str, command: Command| {
        let mut page = Vec::new();
        let source = concat!("osu-rs ", env!("CARGO_PKG_VERSION"));
        let manual =
            clap_mangen::Man::new(command.display_name(name).bin_name(name)).source(source);
        let path = folder.join(format!("{name}.1"));
        manual
            .render(&mut page)
            .and_then(|()| fs::write(&path, page))
            .map_err(|error| failed(&path, error))
    };
    osu.get_subcommands()
        .try_for_each(|command| write(&format!("osu-{}", command.get_name()), command.clone()))?;
    write("osu", osu.disable_help_subcommand(true))?;
    benchmarks::all().try_for_each(|benchmark| {
        spellings(benchmark.spec().entry.name)
            .iter()
            .try_for_each(|name| write(name, request::accepted(Subject::Benchmark(benchmark))))
    })
}
