//! Tells from a shared object's file which kind of MPI library it is.

use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use elf::ElfStream;
use elf::abi::{DT_SONAME, EM_AARCH64, EM_X86_64};
use elf::endian::AnyEndian;
use osu_model::library::{Mpi, Vendor};

/// Every name under which an MPI is installed, the versioned ones first.
const FILE_NAMES: [&str; 10] = [
    OPEN_MPI_SONAME,
    "libmpi.so.12",
    "libmpich.so.12",
    "libmpi.so.0",
    "libmpi.so.80",
    "libmpi.so.20",
    "libmpi.so",
    "libmpi_ibm.so",
    "libmpi_abi.so.1",
    "libmpi_abi.so.0",
];
const OPEN_MPI_SONAME: &str = "libmpi.so.40";
/// Those of MPICH before 3.1, and so before its ABI was fixed.
const OLD_MPICH_SONAMES: [&str; 2] = ["libmpich.so.10", "libmpich.so.3"];

/// Libraries that the same launchers can start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Family {
    OpenMpi4,
    OpenMpi5,
    /// With Intel MPI, MVAPICH and Cray's ABI layer.
    Mpich,
}

impl Family {
    /// Of a library that has said its name.
    pub fn of(library: &Mpi) -> Option<Self> {
        match library.vendor {
            Vendor::OpenMpi if library.version[0] < 5 => Some(Self::OpenMpi4),
            Vendor::OpenMpi => Some(Self::OpenMpi5),
            Vendor::Mpich | Vendor::Mvapich | Vendor::IntelMpi | Vendor::CrayMpich => {
                Some(Self::Mpich)
            }
            _ => None,
        }
    }

    /// The folder of the download that holds the build for its ABI.
    pub fn build(self) -> &'static str {
        match self {
            Self::OpenMpi4 | Self::OpenMpi5 => "openmpi",
            Self::Mpich => "mpich",
        }
    }
}

/// An MPI library's file.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Library {
    pub path: PathBuf,
    /// Or, if no build fits it, the name of its ABI.
    pub family: Result<Family, &'static str>,
}

impl Library {
    /// `None` for a file that this process could not load, or that is no MPI.
    pub fn inspect(path: &Path) -> Option<Self> {
        let mut file = ElfStream::<AnyEndian, _>::open_stream(File::open(path).ok()?).ok()?;
        let own_machine = match std::env::consts::ARCH {
            "x86_64" => EM_X86_64,
            "aarch64" => EM_AARCH64,
            _ => file.ehdr.e_machine,
        };
        if file.ehdr.e_machine != own_machine {
            return None;
        }
        let mut entries = file.dynamic().ok()??.into_iter();
        let soname = entries.find(|entry| entry.d_tag == DT_SONAME);
        let (symbols, names) = file.dynamic_symbol_table().ok()??;
        let soname = soname.and_then(|entry| names.get(entry.d_val() as usize).ok());
        let defined = symbols.iter().filter(|symbol| !symbol.is_undefined());
        let defined = Vec::from_iter(
            defined.filter_map(|symbol| names.get_raw(symbol.st_name as usize).ok()),
        );
        let has = |name: &str| defined.contains(&name.as_bytes());

        let family = match soname.unwrap_or_default() {
            _ if !has("MPI_Init") => return None,
            name if name.starts_with("libmpi_abi.") => Err("the standard ABI of MPI 5"),
            OPEN_MPI_SONAME if has("ompi_mpi_comm_self") => Ok(match has("MPI_Session_init") {
                true => Family::OpenMpi5,
                false => Family::OpenMpi4,
            }),
            _ if has("ompi_mpi_comm_self") => Err("an ABI of Open MPI other than that of 4 and 5"),
            name if OLD_MPICH_SONAMES.contains(&name) => Err("the ABI of MPICH before 3.1"),
            // MPICH's mpi.h gives this as the value of MPI_COMM_DUP_FN.
            _ if has("MPIR_Dup_fn") => Ok(Family::Mpich),
            _ => Err("an unknown ABI"),
        };
        let path = path.to_owned();
        Some(Self { path, family })
    }

    /// One library of each kind in a folder. Further names are links to it, or copies.
    pub(crate) fn all_in(folder: &Path) -> Vec<Self> {
        let mut seen = Vec::new();
        let is_new = |path: &PathBuf| match fs::canonicalize(path) {
            Ok(file) if !seen.contains(&file) => {
                seen.push(file);
                true
            }
            _ => false,
        };
        let paths = FILE_NAMES.iter().map(|name| folder.join(name));
        let paths = paths.filter(|path| path.exists()).filter(is_new);
        first_of_each_kind(paths.filter_map(|path| Self::inspect(&path)))
    }

    pub(crate) fn is_same_file(&self, other: &Self) -> bool {
        osu_model::files::are_one(&self.path, &other.path)
    }
}

/// As the dynamic linker would take the first with the name that it wants.
pub(crate) fn first_of_each_kind(libraries: impl Iterator<Item = Library>) -> Vec<Library> {
    let mut firsts: Vec<Library> = Vec::new();
    for library in libraries {
        if firsts.iter().all(|first| first.family != library.family) {
            firsts.push(library);
        }
    }
    firsts
}

impl fmt::Display for Library {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.family {
            Ok(Family::OpenMpi4) => "Open MPI 4",
            Ok(Family::OpenMpi5) => "Open MPI 5",
            Ok(Family::Mpich) => "MPICH's ABI",
            Err(abi) => abi,
        };
        write!(out, "{} ({kind})", self.path.display())
    }
}
