//! The answer, its reasons, and the one thing to try next.

use osu_model::cause;
use serde::Serialize;

use super::Findings;
use super::causes::Cause;
use super::curve::Curve;
use super::path::{BAD_SHARE_PCT, Path};
use crate::health::{NETWORK_FAULTS, is_among};
use crate::words;

/// Headers take up to a tenth of a link's rate, so a sound link gives more than this.
const GOOD_SHARE_PCT: f64 = 80.0;
/// Beyond this, the stated rate is not what limits the link.
const HIGHEST_SHARE_PCT: f64 = 120.0;
/// One pair of ranks rarely fills a link that is faster than this.
const PAIR_FILLS_MBIT_S: f64 = 10e3;
/// A size that takes this many times as long as a larger one casts doubt on the run.
const GRAVE_INVERSION: f64 = 2.0;
/// So does a p99 that is this many times the median, and this much longer.
const LONG_TAIL: (f64, f64) = (10.0, 100.0);

/// Beyond this impact on a median, a congestion test gives no all-clear.
const NOTABLE_IMPACT: f64 = 1.5;

/// From the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum Grade {
    Failed,
    Bad,
    Doubtful,
    Unknown,
    Good,
}

impl From<Grade> for &str {
    fn from(grade: Grade) -> Self {
        grade.words().0
    }
}

impl Grade {
    /// Its name, and its answer to "Is this good?".
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Failed => ("failed", "No"),
            Self::Bad => ("bad", "No"),
            Self::Doubtful => ("doubtful", "Doubtful"),
            Self::Unknown => ("unknown", "Cannot tell"),
            Self::Good => ("good", "Yes"),
        }
    }
}

#[derive(Serialize)]
pub struct Verdict {
    #[serde(rename = "verdict")]
    pub grade: Grade,
    /// Worst first.
    pub reasons: Vec<String>,
    pub next: String,
}

/// A grade, why it is given, and what to do about it.
struct Reason(Grade, String, Option<String>);

fn reason(grade: Grade, why: impl Into<String>, next: impl Into<String>) -> Reason {
    Reason(grade, why.into(), Some(next.into()))
}

impl Verdict {
    pub fn on(findings: &Findings) -> Self {
        let (paths, curves) = (&findings.paths, &findings.curves);
        let mut all = Vec::from_iter(failures(findings));
        all.extend(warnings(&findings.causes));
        all.extend(slow_links(findings));
        all.extend(unjudged_impact(findings));
        all.extend(paths.iter().flat_map(shares).min_by_key(|reason| reason.0));
        all.extend(paths.iter().filter_map(placement));
        all.extend(findings.drift.map(|slowdown| {
            let why = format!("the soak run became up to {slowdown:.2}× slower");
            let next = "see when it slowed down, with `osu-lab report`";
            reason(Grade::Doubtful, why, next)
        }));
        let hints = findings.algorithms.iter().filter(|hint| hint.matters);
        all.extend(hints.map(|hint| reason(Grade::Doubtful, hint.reason(), hint.remedy())));
        all.extend(long_tail(curves));
        all.extend(inversion(curves));
        let missing = paths.iter().flat_map(|path| &path.missing);
        all.extend(missing.map(|gap| reason(Grade::Unknown, gap.what, gap.remedy)));
        if !findings.notes.is_empty() {
            let next = "explain the file as the benchmark wrote it";
            all.push(reason(Grade::Unknown, "some lines could not be read", next));
        }
        all.sort_by_key(|reason| reason.0);

        let grade = all.first().map_or(Grade::Good, |reason| reason.0);
        if grade == Grade::Good {
            all.insert(0, no_fault(findings));
        }
        // A slow link or a low share may be the mere effect of such a cause.
        let root = findings.causes.iter().find(|cause| cause.slows_messages());
        let root = root
            .and_then(Cause::remedy)
            .filter(|_| grade != Grade::Failed);
        let next =
            (root.map(str::to_owned)).or_else(|| all.iter().find_map(|reason| reason.2.clone()));
        let mut reasons = Vec::new();
        // What is good is no reason for a verdict that is not.
        for Reason(_, why, _) in all
            .into_iter()
            .filter(|own| grade == own.0 || own.0 < Grade::Good)
        {
            if !reasons.contains(&why) {
                reasons.push(why);
            }
        }
        Self {
            grade,
            reasons,
            next: next.unwrap_or_default(),
        }
    }
}

fn failures(findings: &Findings) -> Option<Reason> {
    let why = match (findings.failures.len(), findings.launches) {
        (0, _) => return None,
        (_, ..=1) => "the run failed or is incomplete",
        _ => "not every run finished with the right data",
    };
    let next = "find out from the job's standard error why it failed, and run it again";
    Some(reason(Grade::Failed, why, next))
}

/// One reason for each grade that the causes have.
fn warnings(causes: &[Cause]) -> impl Iterator<Item = Reason> {
    let grade_of = |cause: &Cause| match cause.cause.as_str() {
        name if is_among(&NETWORK_FAULTS, name) => Grade::Bad,
        name if name == cause::NO_SHARED_MEMORY.name => Grade::Bad,
        name if name == cause::UNCLEAR_IMPACT.name => Grade::Unknown,
        _ if cause.is_harmless() => Grade::Good,
        _ => Grade::Doubtful,
    };
    let of_grade = move |grade| {
        let own = Vec::from_iter(causes.iter().filter(|cause| grade_of(cause) == grade));
        let worst = own.first()?;
        let also = if causes.iter().any(|cause| grade_of(cause) < grade) {
            "also "
        } else {
            ""
        };
        let names = words::some_of(own.iter().map(|cause| cause.cause.clone()), 3);
        let why = match names == cause::LOGGED.name {
            true => "the log holds a warning".to_owned(),
            false => format!("it {also}warned of {names}"),
        };
        let remedy = worst
            .remedy()
            .unwrap_or("remove the first cause, and run it again");
        Some(Reason(grade, why, Some(remedy.to_owned())))
    };
    [Grade::Bad, Grade::Doubtful, Grade::Unknown, Grade::Good]
        .into_iter()
        .filter_map(of_grade)
}

fn slow_links(findings: &Findings) -> Option<Reason> {
    let next =
        "check the cable, port and load of what the map names first, and map the links again";
    let why = "the link map found slow or suspect links";
    (!findings.slow_links.is_empty()).then(|| reason(Grade::Bad, why, next))
}

/// A CSV file has the impacts of a congestion test, but not the warnings that judge them.
fn unjudged_impact(findings: &Findings) -> Option<Reason> {
    let judgements = [cause::CONGESTION, cause::UNCLEAR_IMPACT];
    let is_judged = (findings.causes.iter()).any(|cause| is_among(&judgements, &cause.cause));
    let worst = findings
        .impacts
        .iter()
        .map(|one| one.impact_p50)
        .reduce(f64::max)?;
    let why = format!("the victims took up to {worst:.1}× as long under load");
    let next = "explain the record of the congestion test, which tells the network from busy CPUs";
    (!is_judged && worst > NOTABLE_IMPACT).then(|| reason(Grade::Doubtful, why, next))
}

fn shares(path: &Path) -> impl Iterator<Item = Reason> {
    let of_other = path.lowest_table.iter().map(|other| {
        let (title, share) = (&other.title, other.share.median_pct);
        let why = format!("{title} reached only {share:.0}% of the line rate");
        let next = format!("try another transport or protocol of the library for {title}");
        reason(Grade::Doubtful, why, next)
    });
    best_share(path).into_iter().chain(of_other)
}

fn best_share(path: &Path) -> Option<Reason> {
    let reach = path.line_rate.as_ref()?;
    let (share, title) = (reach.share.lowest_pct, &reach.title);
    let is_fast = |rate: f64| rate > PAIR_FILLS_MBIT_S;
    let may_lack_ranks = path.ranks == Some(2)
        && (path.devices.iter()).any(|device| device.rate_mbit_s.is_some_and(is_fast));
    let reached = |only| format!("{title} reached {only}{share:.0}% of the line rate");
    Some(match share {
        HIGHEST_SHARE_PCT.. => reason(
            Grade::Unknown,
            reached("") + ", so that rate is not the link's",
            "hold the peak against the rate that you were promised; 1 Gbit/s is 125 MB/s",
        ),
        GOOD_SHARE_PCT.. => Reason(Grade::Good, reached(""), None),
        _ if may_lack_ranks => reason(
            Grade::Doubtful,
            reached("only "),
            "run `osu mbw_mr` with several ranks on each of the two nodes, since one pair rarely fills so fast a link",
        ),
        _ => reason(
            if share < BAD_SHARE_PCT {
                Grade::Bad
            } else {
                Grade::Doubtful
            },
            reached("only "),
            "run `osu link-map` on more nodes, to see whether one host or every link is slow",
        ),
    })
}

fn placement(path: &Path) -> Option<Reason> {
    let next = "put the ranks on different nodes, and pass --expect-nodes to be sure of it";
    match path.hosts_on_one_node.is_empty() {
        _ if !path.is_on_one_node() => None,
        true => Some(Reason(
            Grade::Good,
            "all ranks were on one node, so no network was tested".into(),
            None,
        )),
        false => Some(reason(
            Grade::Doubtful,
            "its hosts are on one node, so no network was tested",
            next,
        )),
    }
}

fn long_tail(curves: &[Curve]) -> Option<Reason> {
    let is_long = |curve: &&Curve| {
        let mut tail = curve.tail.iter();
        curve.stalls.is_some()
            || tail.any(|p99| {
                p99.factor >= LONG_TAIL.0 && p99.p50_us * (p99.factor - 1.0) >= LONG_TAIL.1
            })
    };
    let why = format!("{} has a long tail", curves.iter().find(is_long)?.title);
    let next =
        "run it again on idle nodes, with each rank bound to a core, to see whether the tail stays";
    Some(reason(Grade::Doubtful, why, next))
}

fn inversion(curves: &[Curve]) -> Option<Reason> {
    let all = curves
        .iter()
        .flat_map(|curve| curve.slower_than_larger.iter().map(move |one| (curve, one)));
    let (curve, worst) = all.max_by(|a, b| a.1.factor.total_cmp(&b.1.factor))?;
    let size = words::size(worst.size);
    let why = format!("{} is slower at {size} than at a larger size", curve.title);
    let next = match curve.launches {
        1 => format!(
            "launch {} a few more times and explain them together, to see whether {size} stays slow",
            curve.benchmark
        ),
        _ => format!(
            "try another protocol or algorithm of the library for {} at {size}",
            curve.benchmark
        ),
    };
    (worst.factor >= GRAVE_INVERSION).then(|| reason(Grade::Doubtful, why, next))
}

fn no_fault(findings: &Findings) -> Reason {
    let next = match findings.paths.iter().all(Path::is_on_one_node) {
        true => "run osu-bw on two nodes with one rank each, to test the network",
        false => "keep these results as the baseline for `osu-lab check --baseline`",
    };
    reason(Grade::Good, "no fault was found", next)
}
