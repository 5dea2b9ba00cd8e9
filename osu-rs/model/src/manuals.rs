//! Shell completions and man pages, made from a command line's own description.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{Command, Subcommand};
use clap_complete::Shell;

/// The commands by which a program describes itself.
#[derive(Debug, Subcommand)]
#[non_exhaustive]
pub enum Manual {
    /// Print the completions for a shell
    Completions { shell: Shell },
    /// Write the man pages to a folder, such as /usr/local/share/man/man1
    ManPages {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

impl Manual {
    pub fn produce(&self, program: Command) -> io::Result<()> {
        match self {
            Self::Completions { shell } => {
                let name = program.get_name().to_owned();
                io::stdout().write_all(completions(&name, program, *shell).as_bytes())
            }
            Self::ManPages { folder } => write_pages(program.get_name(), &program, folder),
        }
    }
}

pub fn completions(name: &str, mut command: Command, shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, name, &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// Writes `NAME.1`, and `NAME-COMMAND.1` for each command below it.
pub fn write_pages(name: &str, command: &Command, folder: &Path) -> io::Result<()> {
    let named = command.clone().display_name(name).bin_name(name);
    let source = concat!("osu-rs ", env!("CARGO_PKG_VERSION"));
    let mut page = Vec::new();
    clap_mangen::Man::new(named.disable_help_subcommand(true))
        .source(source)
        .render(&mut page)?;
    let path = folder.join(format!("{name}.1"));
    let written = fs::create_dir_all(folder).and_then(|()| fs::write(&path, page));
    written.map_err(|error| {
        let message = format!("cannot write {}: {error}", path.display());
        io::Error::new(error.kind(), message)
    })?;
    (command.get_subcommands())
        .try_for_each(|below| write_pages(&format!("{name}-{}", below.get_name()), below, folder))
}
