//! The lines of IMB that are no rows.

/// A comment that IMB prints.
pub enum Sign<'a> {
    /// `part` is such as `MPI-1 part (GPU)`.
    Banner {
        version: &'a str,
        part: &'a str,
    },
    Command(&'a str),
    Minimum(u64),
    Maximum(u64),
    OwnSizes,
    Datatype(&'a str),
    ReductionType(&'a str),
    Title(&'a str),
    Ranks {
        ranks: u32,
        groups: Option<u32>,
    },
    Mode(&'a str),
    End,
}

impl<'a> Sign<'a> {
    pub fn parse(comment: &'a str) -> Option<Self> {
        let mut words = comment.split_ascii_whitespace();
        let value = || comment.split_once(':')?.1.split_ascii_whitespace().next();
        Some(match words.next()? {
            // `Intel(R) MPI Benchmarks 2019 Update 5, MPI-1 part`, `Intel (R) MPI Benchmark Suite V3.2, …`
            "Intel(R)" | "Intel" => {
                let (name, part) = comment.split_once("(R) MPI Benchmark")?.1.split_once(',')?;
                let version = name.strip_prefix("s ").or(name.strip_prefix(" Suite "))?;
                Self::Banner {
                    version: version.trim(),
                    part,
                }
            }
            "Minimum" if words.next()? == "message" => Self::Minimum(value()?.parse().ok()?),
            "Maximum" if words.next()? == "message" => Self::Maximum(value()?.parse().ok()?),
            "Message" if comment.ends_with("lengths were user defined") => Self::OwnSizes,
            "MPI_Datatype" if comment.contains("for reductions") => Self::ReductionType(value()?),
            "MPI_Datatype" => Self::Datatype(value()?),
            "Benchmarking" => {
                let name = words.next()?;
                let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
                // IMB-P2P adds its grid: `Stencil2D (2 x 4)`.
                let is_alone = words.next().is_none_or(|word| word.starts_with('('));
                (is_alone && name.chars().all(is_name)).then_some(Self::Title(name))?
            }
            "#processes" => Self::Ranks {
                ranks: words.nth(1)?.trim_end_matches(';').parse().ok()?,
                groups: None,
            },
            // `( 2 groups of 4 processes each running simultaneous )`
            "(" if comment.contains(" groups of ") => Self::Ranks {
                groups: Some(words.next()?.parse().ok()?),
                ranks: words.nth(2)?.parse().ok()?,
            },
            "MODE:" => Self::Mode(words.next().filter(|mode| mode.ends_with("AGGREGATE"))?),
            "All" if comment.starts_with("All processes entering MPI_Finalize") => Self::End,
            program if program.rsplit('/').next()?.starts_with("IMB-") => Self::Command(comment),
            _ => return None,
        })
    }
}

/// Whether it is a rule, or a note under a title.
pub fn is_filler(comment: &str) -> bool {
    comment.bytes().all(|byte| byte == b'-')
        || comment.starts_with("Group ")
        || comment.ends_with("waiting in MPI_Barrier)")
}

/// Whether it is a fact about the system, or a name in the list of benchmarks.
pub fn is_of_heading(comment: &str) -> bool {
    const STARTS: [&str; 8] = [
        "Date ", "Machine ", "System ", "Release ", "Version ", "MPI", "Calling ", "List ",
    ];
    !comment.contains(' ') || STARTS.iter().any(|start| comment.starts_with(start))
}

/// What Intel MPI prints under `I_MPI_DEBUG=4`, before any output of the program.
pub enum Startup<'a> {
    Version(&'a str),
    Provider(&'a str),
    Place { rank: u32, host: &'a str },
}

impl<'a> Startup<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        const MARK: &str = "MPI startup(): ";
        let text = line.contains(MARK).then(|| line.rsplit_once(MARK))??.1;
        if let Some(provider) = text.strip_prefix("libfabric provider: ") {
            return Some(Self::Provider(provider.trim()));
        }
        if let Some(version) = text.strip_prefix("Intel(R) MPI Library, Version ") {
            return Some(Self::Version(version.split(" Build").next()?.trim()));
        }
        // Under `Rank Pid Node name Pin cpu`. The table of GPUs has no process ids.
        let mut cells = text.split_ascii_whitespace();
        let rank = cells.next()?.parse().ok()?;
        cells.next()?.parse::<u32>().ok()?;
        let host = cells.next().filter(|host| !host.starts_with('{'))?;
        Some(Self::Place { rank, host })
    }
}
