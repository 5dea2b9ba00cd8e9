//! Stands in for rsmpi's `build-probe-mpi`, through `[patch]` in the workspace manifest.
//!
//! With the original, Cargo keeps mpi-sys's bindings when `MPICC` or the loaded module changes,
//! and a mistyped `MPICC` falls back to some other MPI. Both give binaries for an MPI that nobody
//! asked for. This probe runs inside mpi-sys's build script, so it can tell Cargo what to watch.

use std::env;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

/// How to compile and link against an MPI.
#[derive(Debug)]
pub struct Library {
    /// The compiler wrapper, unless the library came from pkg-config.
    pub mpicc: Option<String>,
    pub libs: Vec<String>,
    pub lib_paths: Vec<PathBuf>,
    pub include_paths: Vec<PathBuf>,
    /// Empty unless pkg-config tells it.
    pub version: String,
}

/// Finds the MPI that `MPI_PKG_CONFIG`, `MPICC`, `CRAY_MPICH_DIR` or `PATH` names, in that order.
pub fn probe() -> Result<Library, Vec<Box<dyn Error>>> {
    let choice = ["MPI_PKG_CONFIG", "MPICC", "CRAY_MPICH_DIR"].map(watched_variable);
    let library = match choice {
        [Some(package), ..] => from_pkg_config(&package),
        [None, None, Some(cray)] => from_pkg_config(&format!("{cray}/lib/pkgconfig/mpich.pc")),
        [None, wrapper, _] => from_wrapper(wrapper.as_deref().unwrap_or("mpicc")),
    };
    let library = library.map_err(|error| vec![error])?;
    // An upgrade in place changes the header and nothing else that Cargo can see.
    for header in library
        .include_paths
        .iter()
        .map(|folder| folder.join("mpi.h"))
    {
        if header.exists() {
            println!("cargo:rerun-if-changed={}", header.display());
        }
    }
    Ok(library)
}

fn watched_variable(name: &str) -> Option<String> {
    println!("cargo:rerun-if-env-changed={name}");
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn from_pkg_config(package: &str) -> Result<Library, Box<dyn Error>> {
    let found = pkg_config::Config::new()
        .cargo_metadata(false)
        .probe(package)?;
    Ok(Library {
        mpicc: None,
        libs: found.libs,
        lib_paths: found.link_paths,
        include_paths: found.include_paths,
        version: found.version,
    })
}

fn from_wrapper(wrapper: &str) -> Result<Library, Box<dyn Error>> {
    if !Path::new(wrapper).is_absolute() {
        watched_variable("PATH");
    }
    let remedy = "load an MPI, or set MPICC to its C compiler wrapper";
    let ask = |question: &str| -> Result<Vec<String>, Box<dyn Error>> {
        let shown = Command::new(wrapper).arg(question).output();
        let shown = shown.map_err(|error| format!("cannot run `{wrapper}`: {error}; {remedy}"))?;
        let words = shell_words::split(&String::from_utf8_lossy(&shown.stdout))?;
        let names_library = words.iter().any(|word| word.starts_with("-l"));
        Ok(if shown.status.success() && names_library {
            words
        } else {
            Vec::new()
        })
    };
    let mut words = ask("-show")?;
    if words.is_empty() {
        // Cray's `cc` has no -show, and its modules decide what it links.
        watched_variable("LOADEDMODULES");
        words = ask("--cray-print-opts=all")?;
    }
    if words.is_empty() {
        return Err(format!("`{wrapper} -show` names no MPI library; {remedy}").into());
    }
    // Cray's puts each library inside a word such as `-Wl,--as-needed,-lmpi_cray,--no-as-needed`.
    let words = words
        .iter()
        .flat_map(|word| match word.strip_prefix("-Wl,") {
            Some(list) => Vec::from_iter(list.split(',')),
            None => vec![word.as_str()],
        });
    let values = |flag: &'static str| {
        words
            .clone()
            .filter_map(move |word| word.strip_prefix(flag))
    };
    Ok(Library {
        mpicc: Some(wrapper.to_owned()),
        libs: values("-l").map(str::to_owned).collect(),
        lib_paths: values("-L").map(PathBuf::from).collect(),
        include_paths: values("-I").map(PathBuf::from).collect(),
        version: String::new(),
    })
}
