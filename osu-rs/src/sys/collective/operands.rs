//! A collective's memory, counts and displacements on one rank.

use std::ffi::{c_int, c_void};
use std::rc::Rc;

use mpi::ffi::{MPI_Aint, MPI_Datatype};

use super::{Arguments, Blocks, Flow, Geometry, Nature, Table};
use crate::sys::{Buffer, Comm, Graph, Message, OSU_IN_PLACE, Type};

/// What operands are made from.
pub struct Parts {
    pub comm: Comm,
    /// For a neighborhood collective.
    pub graph: Option<Rc<Graph>>,
    /// The send buffer and the receive buffer.
    pub buffers: [Buffer; 2],
    /// Elements in a block.
    pub count: usize,
    pub element: Type,
    pub in_place: bool,
    pub root: u32,
}

impl Geometry {
    pub fn new(comm: Comm, graph: Option<&Graph>, count: usize, in_place: bool) -> Self {
        let ranks = comm.size() as usize;
        Self {
            rank: comm.rank() as usize,
            ranks,
            sources: graph.map_or(ranks, |graph| graph.sources().len()),
            destinations: graph.map_or(ranks, |graph| graph.destinations().len()),
            count,
            in_place,
        }
    }
}

/// An input or output.
enum End {
    Absent,
    Given(Message),
    InPlace(Message),
}

impl End {
    #[inline(always)]
    fn address(&self) -> *mut c_void {
        match self {
            Self::Given(message) => message.address(),
            Self::InPlace(_) => OSU_IN_PLACE,
            Self::Absent => std::ptr::null_mut(),
        }
    }

    fn message(&self) -> Option<&Message> {
        match self {
            Self::Given(message) | Self::InPlace(message) => Some(message),
            Self::Absent => None,
        }
    }
}

pub struct Operands {
    pub flow: Flow,
    geometry: Geometry,
    parts: Parts,
    /// The input and the output.
    ends: [End; 2],
}

/// Counts and displacements. Every block has the same count, so both sides share the arrays.
pub(super) struct Numbers<N> {
    count: N,
    counts: Vec<N>,
    starts: Vec<N>,
    addresses: Vec<MPI_Aint>,
    elements: Vec<MPI_Datatype>,
}

impl Operands {
    pub(super) fn new(flow: Flow, mut parts: Parts) -> Self {
        // Blocks are counted for the graph's peers, and the call must count them likewise.
        assert_eq!(parts.graph.is_some(), flow.nature == Nature::Neighbors);
        assert!(!parts.in_place || flow.works_in_place());
        let geometry = Geometry::new(
            parts.comm,
            parts.graph.as_deref(),
            parts.count,
            parts.in_place,
        );
        parts.comm = parts.graph.as_ref().map_or(parts.comm, |graph| graph.comm);
        let root = parts.root;
        let mut operands = Self {
            flow,
            geometry,
            parts,
            ends: [End::Absent, End::Absent],
        };
        operands.set_root(root);
        operands
    }

    /// The buffers must be large enough for this rank's new part.
    pub(super) fn set_root(&mut self, root: u32) {
        assert!(root < self.parts.comm.size(), "no such root");
        self.parts.root = root;
        let Parts {
            buffers,
            element,
            comm,
            ..
        } = &self.parts;
        self.ends = self
            .flow
            .places(&self.geometry, comm.rank() == root)
            .map(|place| {
                let Some(place) = place else {
                    return End::Absent;
                };
                let message = Message::new(
                    &buffers[place.side],
                    place.first * element.extent,
                    place.elements,
                    element,
                );
                if place.in_place {
                    End::InPlace(message)
                } else {
                    End::Given(message)
                }
            });
    }

    pub fn root(&self) -> u32 {
        self.parts.root
    }

    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    pub fn graph(&self) -> Option<&Graph> {
        self.parts.graph.as_deref()
    }

    pub fn input(&self) -> Option<&Message> {
        self.ends[0].message()
    }

    pub fn output(&self) -> Option<&Message> {
        self.ends[1].message()
    }

    pub(super) fn buffers(&self) -> Vec<Buffer> {
        self.parts.buffers.to_vec()
    }

    pub(super) fn largest_number(&self, peers: usize) -> usize {
        self.flow
            .largest_number(self.parts.count, self.parts.element.extent, peers)
    }

    pub(super) fn numbers<N: TryFrom<usize> + Copy>(&self) -> Numbers<N> {
        let Self {
            flow,
            geometry,
            parts: Parts { count, element, .. },
            ..
        } = self;
        let number = |value: usize| {
            N::try_from(value)
                .ok()
                .expect("the width fits the largest number")
        };
        let peers = |wanted: &[Table]| match wanted.contains(&flow.table) {
            true => 0..geometry.sources.max(geometry.destinations),
            false => 0..0,
        };
        let count_of = |peer| match flow.output {
            Blocks::Share | Blocks::EqualShare => number(geometry.share(flow.output, peer).1),
            _ => number(*count),
        };
        let unit = if flow.table == Table::Bytes {
            element.extent
        } else {
            1
        };
        Numbers {
            count: count_of(0),
            counts: peers(&[
                Table::Elements,
                Table::Bytes,
                Table::Addresses,
                Table::Shares,
            ])
            .map(count_of)
            .collect(),
            starts: peers(&[Table::Elements, Table::Bytes])
                .map(|peer| number(peer * count * unit))
                .collect(),
            addresses: peers(&[Table::Addresses])
                .map(|peer| (peer * count * element.extent) as MPI_Aint)
                .collect(),
            elements: peers(&[Table::Bytes, Table::Addresses])
                .map(|_| element.raw)
                .collect(),
        }
    }

    /// Inlining leaves only the loads that a call needs.
    #[inline(always)]
    pub(super) fn arguments<N: Copy>(&self, numbers: &Numbers<N>) -> Arguments<N> {
        Arguments {
            input: self.ends[0].address(),
            output: self.ends[1].address(),
            count: numbers.count,
            element: self.parts.element.raw,
            counts: numbers.counts.as_ptr(),
            starts: numbers.starts.as_ptr(),
            addresses: numbers.addresses.as_ptr(),
            elements: numbers.elements.as_ptr(),
            root: self.parts.root as c_int,
            comm: self.parts.comm.raw,
        }
    }
}
