//! The rows that a suite still has before it, and those of them that fit a time.

use super::forecast::{Forecast, Network};
use super::grade::{CORE, GRADES, Grading};
use super::outline::{Outline, Row};

/// What is about to run, and each later benchmark's core, must fit even if it takes this much longer.
const MARGIN: f64 = 1.25;
/// Later benchmarks' further rows count as this share of their forecast. While nothing has been
/// left out, a rough forecast must not cost a row that would have fitted. After that, a grade is
/// easier to keep than to gain, so that noise does not flip it from table to table.
const WHILE_WHOLE: f64 = 0.5;
const TO_KEEP: f64 = 0.9;
const TO_GAIN: f64 = 1.2;
/// If a grade of at most this many rows does not fit, and this share of the time would go unused,
/// cheaper grades after it may have the time. That of a larger grade goes to later tables.
const FEW_ROWS: f64 = 3.0;
const WASTE: f64 = 0.4;
/// A grade that no table has had is begun only while this share of all the time would go unused.
/// What the last tables made of less would differ from launch to launch.
const WORTH_A_GRADE: f64 = 0.15;
/// Further rows leave this many seconds over, against a stall in the last benchmarks' cores.
const CUSHION: f64 = 0.2;

struct Member {
    outline: Outline,
    grades: Vec<usize>,
}

/// All times are in seconds.
pub struct Agenda {
    forecast: Forecast,
    grading: Grading,
    current: Option<Member>,
    /// The first of its rows that has been neither measured nor passed over.
    next: usize,
    has_begun: bool,
    /// The most important first.
    later: Vec<Member>,
    has_left_out: bool,
    /// The first grade that did not fit last time, once something has been left out.
    limit: Option<usize>,
    highest_limit: Option<usize>,
    /// The most time that there has been.
    all_time: f64,
}

/// What fits of the benchmark under way.
#[derive(Debug, Default)]
pub struct Choice {
    pub rows: Vec<Row>,
    /// The time that is left over for each pass of each row that fits, later benchmarks' included.
    pub spare: f64,
}

/// The seconds and the passes of some rows.
#[derive(Clone, Copy, Default)]
struct Load {
    seconds: f64,
    passes: f64,
}

impl Load {
    fn add(&mut self, seconds: f64, passes: f64) {
        self.seconds += seconds;
        self.passes += passes;
    }
}

impl Agenda {
    pub fn new(network: Network, outlines: Vec<Outline>, trims_warmup: bool) -> Self {
        let iterations = outlines.first().map_or(0, |outline| outline.iterations);
        let mut agenda = Self {
            forecast: Forecast::new(network, iterations, trims_warmup),
            grading: Grading::new(network),
            current: None,
            next: 0,
            has_begun: false,
            later: Vec::new(),
            has_left_out: false,
            limit: None,
            highest_limit: None,
            all_time: 0.0,
        };
        agenda.later = outlines.into_iter().map(|one| agenda.graded(one)).collect();
        agenda.later.sort_by_key(|member| member.outline.place);
        agenda
    }

    fn graded(&self, outline: Outline) -> Member {
        let grades = self.grading.grades(&outline);
        Member { outline, grades }
    }

    /// Takes up the benchmark as it was foreseen. Gives false if it was not.
    pub fn turn_to(&mut self, name: &str) -> bool {
        let at = (self.later.iter()).position(|member| member.outline.name == name);
        self.current = at.map(|at| self.later.remove(at));
        (self.next, self.has_begun) = (0, false);
        at.is_some()
    }

    /// Replaces what was foreseen of the benchmark under way.
    pub fn revise(&mut self, outline: Outline) {
        self.current = Some(self.graded(outline));
    }

    pub fn later_benchmarks(&self) -> usize {
        self.later.len()
    }

    fn outline(&self) -> &Outline {
        &self.current.as_ref().expect("it has a turn").outline
    }

    /// The rows that are left of the benchmark under way.
    pub fn rows(&self) -> &[Row] {
        (self.current.as_ref()).map_or(&[], |member| &member.outline.rows[self.next..])
    }

    pub fn pass_over(&mut self, rows: usize) {
        self.next += rows;
        self.has_left_out |= rows > 0;
    }

    pub fn has_begun(&self) -> bool {
        self.has_begun
    }

    pub fn passes(&self) -> f64 {
        self.outline().passes
    }

    pub fn warmup(&self, row: &Row) -> u64 {
        self.forecast.current(self.outline()).warmup(row)
    }

    pub fn seconds(&self, row: &Row) -> f64 {
        self.forecast.current(self.outline()).row(row)
    }

    /// The first of [`Self::rows`] was measured with these warm-up and timed iterations.
    pub fn measured(&mut self, iterations: [u64; 2], seconds: f64) {
        let outline = &self.current.as_ref().expect("it has a turn").outline;
        (self.forecast).learn(outline, &outline.rows[self.next], iterations, seconds);
        (self.next, self.has_begun) = (self.next + 1, true);
    }

    pub fn finish(&mut self, set_up: f64) {
        if let Some(member) = self.current.take().filter(|_| self.has_begun) {
            self.forecast.finish(&member.outline, set_up);
        }
    }

    /// For all that is left.
    pub fn total(&self) -> f64 {
        let whole = |Member { outline, .. }: &Member| {
            self.forecast.set_up() + self.forecast.later(outline).rows(&outline.rows)
        };
        let current = self.rows().iter().map(|row| self.seconds(row));
        current.chain(self.later.iter().map(whole)).sum()
    }

    /// Pays for each benchmark's core, the most important first, and then for one grade after another.
    pub fn choose(&mut self, time: f64) -> Choice {
        let current = self.current.as_ref().expect("it has a turn");
        let (rates, passes) = (self.forecast.current(&current.outline), self.passes());
        let own = self.rows().iter().zip(&current.grades[self.next..]);
        let own = own.map(|(row, grade)| (*row, *grade, MARGIN * rates.row(row)));
        let own = Vec::from_iter(own.filter(|(.., seconds)| *seconds <= time));
        let mut all_could_fit = own.len() == self.rows().len();
        let mut own_loads = [Load::default(); GRADES];
        for (_, grade, seconds) in &own {
            own_loads[*grade].add(*seconds, passes);
        }

        // A benchmark that has begun is finished before any other.
        let place = current.outline.place;
        let is_before = |member: &Member| !self.has_begun && member.outline.place < place;
        let (before, after) = self.later.split_at(self.later.partition_point(is_before));
        let (mut paid, mut later_loads) = (Load::default(), [Load::default(); GRADES]);
        for member in before {
            all_could_fit &= self.admit(member, time, &mut paid, &mut later_loads);
        }
        let can_begin = own
            .first()
            .is_some_and(|(row, ..)| row.table + row.index == 0);
        let core_fits = can_begin && paid.seconds + own_loads[CORE].seconds <= time;
        if !self.has_begun && !core_fits {
            self.has_left_out = true;
            return Choice::default();
        }
        paid.add(own_loads[CORE].seconds, own_loads[CORE].passes);
        for member in after {
            all_could_fit &= self.admit(member, time, &mut paid, &mut later_loads);
        }

        let time = time - if self.later.is_empty() { 0.0 } else { CUSHION };
        let fits = self.buy_grades(time, &mut paid, [&own_loads, &later_loads], all_could_fit);
        let chosen = own.into_iter().filter(|(_, grade, _)| fits[*grade]);
        Choice {
            rows: chosen.map(|(row, ..)| row).collect(),
            spare: (time - paid.seconds).max(0.0) / paid.passes.max(1.0),
        }
    }

    /// Gives which grades fit, once the cores are `paid` for.
    fn buy_grades(
        &mut self,
        time: f64,
        paid: &mut Load,
        [own_loads, later_loads]: [&[Load]; 2],
        all_could_fit: bool,
    ) -> [bool; GRADES] {
        let further = |loads: &[Load]| loads[CORE + 1..].iter().map(|load| load.seconds).sum();
        let [own_further, later_further]: [f64; 2] = [own_loads, later_loads].map(further);
        let hoped = paid.seconds + own_further + WHILE_WHOLE * later_further;
        let stays_whole = !self.has_left_out && all_could_fit && hoped <= time;
        self.all_time = self.all_time.max(time);
        let mut fits = [true; GRADES];
        let (mut limit, mut later, mut is_lumpy) = (None, 0.0, true);
        for grade in CORE + 1..GRADES {
            let mut load = own_loads[grade];
            load.add(later_loads[grade].seconds, later_loads[grade].passes);
            let is_gain = self.limit.is_some_and(|limit| grade >= limit);
            let doubt = if is_gain { TO_GAIN } else { TO_KEEP } - 1.0;
            let later_too = later + later_loads[grade].seconds;
            let unused = time - paid.seconds;
            let is_new = self.highest_limit.is_some_and(|highest| grade >= highest);
            let is_wanted = (limit.is_none() || is_lumpy && unused > WASTE * time)
                && (!is_new || unused > WORTH_A_GRADE * self.all_time);
            let needed = paid.seconds + load.seconds + doubt * later_too;
            fits[grade] = stays_whole || is_wanted && needed <= time;
            if fits[grade] {
                paid.add(load.seconds, load.passes);
                later = later_too;
            } else if load.passes > 0.0 {
                limit.get_or_insert(grade);
                is_lumpy &= load.passes <= FEW_ROWS * self.passes();
            }
        }
        self.limit = self.has_left_out.then(|| limit.unwrap_or(GRADES));
        self.highest_limit = self.highest_limit.max(self.limit);
        fits
    }

    /// Pays for a later benchmark's core if it fits, and then adds its other rows to the `loads`.
    /// Gives whether each row could fit.
    fn admit(&self, member: &Member, time: f64, paid: &mut Load, loads: &mut [Load]) -> bool {
        let Member { outline, grades } = member;
        let rates = self.forecast.later(outline);
        let rows = || outline.rows.iter().zip(grades.iter().copied());
        let mut core = Load::default();
        core.add(self.forecast.set_up(), 0.0);
        for (row, _) in rows().filter(|(_, grade)| *grade == CORE) {
            core.add(rates.row(row), outline.passes);
        }
        if paid.seconds + MARGIN * core.seconds > time {
            return false;
        }
        paid.add(MARGIN * core.seconds, core.passes);
        let mut each_fits = true;
        for (row, grade) in rows().filter(|(_, grade)| *grade != CORE) {
            match rates.row(row) {
                seconds if seconds * WHILE_WHOLE > time => each_fits = false,
                seconds => loads[grade].add(seconds, outline.passes),
            }
        }
        each_fits
    }
}

#[cfg(test)]
mod tests;
