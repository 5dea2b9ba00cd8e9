//! Follows the marks, to say which phase a thread is in.

use osu_model::phase::Mark;
use rustc_hash::FxHashMap;

use crate::tally::Stage;

/// More live threads than this are not followed, which bounds memory.
pub const MAX_THREADS: usize = 1 << 16;

/// A phase at one size, in one pass.
pub struct Place {
    pub phase: Stage,
    pub size: Option<u64>,
    pub pass: Option<u32>,
    iterations: Option<u64>,
}

/// Places are named by their index; 0 is `init`.
pub struct Phases {
    places: Vec<Place>,
    index: FxHashMap<(Stage, Option<u64>, Option<u32>), usize>,
    /// Each live thread that has made a mark, and where it is. A rank has one; a trace of a whole
    /// `mpirun` has several.
    markers: Vec<(u32, usize)>,
    parents: FxHashMap<u32, u32>,
    pub marks: u64,
}

impl Default for Phases {
    fn default() -> Self {
        let mut phases = Self {
            places: Vec::new(),
            index: FxHashMap::default(),
            markers: Vec::new(),
            parents: FxHashMap::default(),
            marks: 0,
        };
        let init = phases.place(Stage::Init, None, None);
        phases.places[init].iterations = None;
        phases
    }
}

impl Phases {
    fn place(&mut self, phase: Stage, size: Option<u64>, pass: Option<u32>) -> usize {
        *self.index.entry((phase, size, pass)).or_insert_with(|| {
            self.places.push(Place {
                phase,
                size,
                pass,
                iterations: Some(0),
            });
            self.places.len() - 1
        })
    }

    fn marker(&self, thread: u32) -> Option<usize> {
        // On standard error strace drops the PID column while only one thread lives.
        let same = |&(id, _): &(u32, usize)| id == thread || id == 0 || thread == 0;
        self.markers.iter().position(same)
    }

    pub fn mark(&mut self, thread: u32, mark: Mark) {
        self.marks += 1;
        let index = self.place(mark.phase.into(), mark.size, mark.pass);
        let sum = &mut self.places[index].iterations;
        *sum = sum.zip(mark.iterations).and_then(|(a, b)| a.checked_add(b));
        match self.marker(thread) {
            Some(at) => self.markers[at] = (thread, index),
            None => self.markers.push((thread, index)),
        }
    }

    /// A thread follows its nearest marking ancestor, or else the oldest marker.
    pub fn current(&self, thread: u32) -> usize {
        if self.markers.len() > 1 {
            let lineage = std::iter::successors(Some(thread), |id| self.parents.get(id).copied());
            if let Some(at) = lineage.take(16).find_map(|id| self.marker(id)) {
                return self.markers[at].1;
            }
        }
        self.markers.first().map_or(0, |&(_, place)| place)
    }

    pub fn spawned(&mut self, parent: u32, child: u32) {
        if self.parents.len() < MAX_THREADS {
            self.parents.insert(child, parent);
        }
    }

    /// After a marking program has ended, the next one in the same script starts in `init`.
    pub fn exited(&mut self, thread: u32) {
        self.parents.remove(&thread);
        let ended = |&(id, _): &(u32, usize)| id == thread || thread == 0;
        if let Some(at) = self.markers.iter().position(ended) {
            let (_, place) = self.markers.remove(at);
            self.places[place].iterations = None;
        }
    }

    pub fn places(&self) -> &[Place] {
        &self.places
    }

    /// A stretch that no later mark closed may not have run all the iterations it announced.
    pub fn iterations(&self, index: usize) -> Option<u64> {
        let open = self.markers.iter().any(|&(_, place)| place == index);
        self.places[index].iterations.filter(|_| !open)
    }
}
