//! Which MPI library a name stands for, and its version.

use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Vendor {
    OpenMpi,
    Mpich,
    Mvapich,
    IntelMpi,
    CrayMpich,
    Other,
}

impl Vendor {
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenMpi => "Open MPI",
            Self::Mpich => "MPICH",
            Self::Mvapich => "MVAPICH",
            Self::IntelMpi => "Intel MPI",
            Self::CrayMpich => "Cray MPICH",
            Self::Other => "another MPI",
        }
    }
}

/// Major, minor and patch number. A number that the library does not state is 0.
pub type Version = [u32; 3];

/// An MPI library. `Display` gives its name as a record has it, such as `Open MPI 4.1.4`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mpi {
    pub vendor: Vendor,
    pub version: Version,
    name: String,
}

/// The words that stand before each vendor's version. Cray's hold MPICH's, so they come first.
const SIGNATURES: [(&str, Vendor); 6] = [
    ("Open MPI ", Vendor::OpenMpi),
    ("CRAY MPICH version ", Vendor::CrayMpich),
    ("MPICH ", Vendor::Mpich),
    ("MVAPICH2 ", Vendor::Mvapich),
    ("MVAPICH ", Vendor::Mvapich),
    ("Intel(R) MPI Library ", Vendor::IntelMpi),
];

impl Mpi {
    /// Reads what `MPI_Get_library_version` says, or a name from a record.
    pub fn identify(text: &str) -> Self {
        // Open MPI's text goes on after a comma and ends in NUL; MPICH's has many lines.
        let first = text.split(['\n', '\0', ',']).next().unwrap_or_default();
        let mut words: Vec<_> = first.split_whitespace().collect();
        words.retain(|word| !["Version:", "Version", ":"].contains(word));
        let name = words.join(" ").replace("Open MPI v", "Open MPI ");
        let signed = |&(signature, vendor)| Some((vendor, name.split_once::<&str>(signature)?.1));
        let (vendor, rest) = (SIGNATURES.iter().find_map(signed)).unwrap_or((Vendor::Other, ""));
        let dotted = rest.split(|letter: char| letter != '.' && !letter.is_ascii_digit());
        let mut numbers = dotted.take(1).flat_map(|numbers| numbers.split('.'));
        let version = [(); 3].map(|()| numbers.next().and_then(|n| n.parse().ok()).unwrap_or(0));
        Self {
            vendor,
            version,
            name,
        }
    }

    pub fn is(&self, vendor: Vendor, major: u32) -> bool {
        (self.vendor, self.version[0]) == (vendor, major)
    }
}

impl fmt::Display for Mpi {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_vendors_text_gives_its_name_and_version() {
        #[rustfmt::skip]
        let texts = [
            ("Open MPI v4.1.4, package: Debian OpenMPI, ident: 4.1.4\0", "Open MPI 4.1.4", Vendor::OpenMpi, [4, 1, 4]),
            ("MPICH Version:\t4.0.2\nMPICH Release date:\tThu Apr  7\n", "MPICH 4.0.2", Vendor::Mpich, [4, 0, 2]),
            ("MPICH Version:      4.1rc2\n", "MPICH 4.1rc2", Vendor::Mpich, [4, 1, 0]),
            ("MVAPICH Version:        4.0\n", "MVAPICH 4.0", Vendor::Mvapich, [4, 0, 0]),
            ("MVAPICH2 Version      :\t2.3.7\n", "MVAPICH2 2.3.7", Vendor::Mvapich, [2, 3, 7]),
            ("Intel(R) MPI Library 2021.18 for Linux* OS\n", "Intel(R) MPI Library 2021.18 for Linux* OS", Vendor::IntelMpi, [2021, 18, 0]),
            ("MPI VERSION    : CRAY MPICH version 8.1.28.2 (ANL base 3.4a2)\n", "MPI VERSION CRAY MPICH version 8.1.28.2 (ANL base 3.4a2)", Vendor::CrayMpich, [8, 1, 28]),
            ("Some MPI 4.0", "Some MPI 4.0", Vendor::Other, [0, 0, 0]),
        ];
        for (text, name, vendor, version) in texts {
            let mpi = Mpi::identify(text);
            assert_eq!(
                (&*mpi.to_string(), mpi.vendor, mpi.version),
                (name, vendor, version)
            );
            assert_eq!(Mpi::identify(name), mpi);
        }
    }
}
