//! The buffers of a run: when they are mapped, and when they are written.

use std::rc::Rc;

use super::rotation::pool_len;
use crate::data::{Datatype, Init};
use crate::ranks::{abort, progress};
use crate::sys::{Buffer, Mapping, Pages};

/// The bytes that an operation needs on one rank.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Layout {
    pub send: usize,
    pub receive: usize,
}

impl Layout {
    pub fn both(len: usize) -> Self {
        Self {
            send: len,
            receive: len,
        }
    }

    pub fn sides(self) -> [usize; 2] {
        [self.send, self.receive]
    }
}

#[derive(Clone)]
pub struct Buffers {
    pub send: Buffer,
    pub receive: Buffer,
}

impl Buffers {
    /// Buffers that share nothing with the measured ones.
    pub fn apart(layout: Layout, pages: Pages) -> Self {
        // No huge pages were set aside for them.
        let pages = if matches!(pages, Pages::Gpu(_)) {
            pages
        } else {
            Pages::Default
        };
        let [send, receive] = layout.sides().map(|len| Buffer::new(&map(len, pages), len));
        Self { send, receive }
    }
}

fn map(len: usize, pages: Pages) -> Rc<Mapping> {
    Mapping::new(len, pages)
        .unwrap_or_else(|error| abort(format_args!("cannot map a buffer of {len} bytes: {error}")))
}

/// How long a mapping serves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    Run,
    Size,
    Iteration,
}

/// How buffers are made.
#[derive(Debug, Clone, Copy)]
pub struct Policy {
    pub lifetime: Lifetime,
    pub pages: Pages,
    /// With `--cold-cache`, the bytes to rotate through.
    pub cold_span: Option<usize>,
    /// Whether contents are written before each size, or once for a table.
    pub fill_each_size: bool,
    /// Whether any rank has managed memory, whose pages an iteration may move.
    pub is_managed: bool,
}

impl Policy {
    /// Host memory that is mapped and filled once.
    pub const PLAIN: Self = Self {
        lifetime: Lifetime::Run,
        pages: Pages::Default,
        cold_span: None,
        fill_each_size: false,
        is_managed: false,
    };

    /// Whether buffers are seen to between iterations, which therefore run one by one.
    pub fn is_stepwise(&self) -> bool {
        self.lifetime == Lifetime::Iteration || self.is_managed
    }

    /// The bytes to map for a buffer of `len`.
    pub fn mapping_len(&self, len: usize) -> usize {
        match self.cold_span {
            Some(span) if len > 0 => pool_len(len, span),
            _ => len,
        }
    }
}

/// The send and receive mappings.
pub struct Stock {
    pub policy: Policy,
    sides: [Side; 2],
}

struct Side {
    mapping: Option<Rc<Mapping>>,
    init: Init,
    datatype: Datatype,
    seed: u64,
}

impl Stock {
    pub fn new(policy: Policy, rank: u32) -> Self {
        let seed = |side: u64| u64::from(rank) * 2 + side;
        let side = |side| Side {
            mapping: None,
            init: Init::Untouched,
            datatype: Datatype::Char,
            seed: seed(side),
        };
        Self {
            policy,
            sides: [0, 1].map(side),
        }
    }

    /// Makes ready for a sweep whose largest size needs `largest`.
    pub fn begin(&mut self, contents: [Init; 2], datatype: Datatype, largest: Layout) {
        let policy = self.policy;
        for ((side, init), len) in self.sides.iter_mut().zip(contents).zip(largest.sides()) {
            (side.init, side.datatype) = (init, datatype);
            if policy.lifetime != Lifetime::Run {
                continue;
            }
            let len = policy.mapping_len(len);
            // An earlier sweep has written the pages, whatever they started as.
            if init == Init::Untouched
                || side
                    .mapping
                    .as_ref()
                    .is_none_or(|mapping| mapping.len() < len)
            {
                side.remap(len, policy.pages);
            }
            if !policy.fill_each_size {
                side.fill(len);
            }
        }
    }

    /// The buffers for one size or, if they are to be fresh, one iteration. Drop the last first.
    pub fn take(&mut self, layout: Layout) -> Buffers {
        let policy = self.policy;
        let take = |side: &mut Side, len: usize| {
            if policy.lifetime != Lifetime::Run {
                side.remap(policy.mapping_len(len), policy.pages);
            }
            if policy.cold_span.is_some() {
                // Writing the whole pool also pushes the last size's lines out of the cache.
                side.fill(side.mapping().len());
            } else if policy.lifetime != Lifetime::Run || policy.fill_each_size {
                side.fill(len);
            }
            Buffer::new(side.mapping(), len)
        };
        let [send, receive] = &mut self.sides;
        Buffers {
            send: take(send, layout.send),
            receive: take(receive, layout.receive),
        }
    }
}

impl Side {
    fn mapping(&self) -> &Rc<Mapping> {
        self.mapping.as_ref().expect("a sweep has begun")
    }

    fn remap(&mut self, len: usize, pages: Pages) {
        // Unmaps first, so that the two never take memory together.
        self.mapping = None;
        self.mapping = Some(map(len, pages));
    }

    fn fill(&self, len: usize) {
        let Self {
            init,
            datatype,
            seed,
            ..
        } = *self;
        // On a GPU, even handing the bytes out writes them.
        if init != Init::Untouched {
            self.mapping()
                .with_bytes(0..len, |bytes| init.apply(bytes, datatype, seed));
        }
        progress::tick();
    }
}
