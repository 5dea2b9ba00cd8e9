//! The completions and man pages of `osu`, and of each benchmark's own program.

use std::io;
use std::path::Path;

use clap::Command;
use clap_complete::Shell;
use osu_model::manuals;

use super::links::spellings;
use super::request;
use crate::benchmarks;
use crate::job::Subject;

/// Each benchmark's name, and its command line.
fn benchmarks() -> impl Iterator<Item = (&'static str, Command)> {
    benchmarks::all().map(|benchmark| {
        let command = request::accepted(Subject::Benchmark(benchmark));
        (benchmark.spec().entry.name, command)
    })
}

pub fn completions(osu: Command, shell: Shell) -> String {
    let osu = osu.subcommands(benchmarks().map(|(name, command)| command.name(name)));
    let mut script = manuals::completions("osu", osu, shell);
    // zsh loads one file for each command.
    for (name, command) in benchmarks().filter(|_| shell != Shell::Zsh) {
        script.extend(spellings(name).map(|it| manuals::completions(&it, command.clone(), shell)));
    }
    script
}

pub fn write_pages(osu: Command, folder: &Path) -> io::Result<()> {
    manuals::write_pages("osu", &osu, folder)?;
    benchmarks().try_for_each(|(name, command)| {
        (spellings(name).iter()).try_for_each(|name| manuals::write_pages(name, &command, folder))
    })
}
