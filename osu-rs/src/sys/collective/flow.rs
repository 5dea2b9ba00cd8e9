//! What a collective reads and writes on each rank, and where that lies.

/// One rank's input or output. A block is a message of the table's size.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Blocks {
    Nothing,
    One,
    OneAtRoot,
    OneElsewhere,
    /// One for each rank, or in a graph for each neighbour.
    PerPeer,
    PerPeerAtRoot,
    /// This rank's part of one block. The lowest ranks get an element of the remainder each.
    Share,
    /// The same, with the remainder left out.
    EqualShare,
}

/// The arrays that a call takes, besides its counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Table {
    Absent,
    /// Displacements in elements.
    Elements,
    /// Displacements in bytes, and types.
    Bytes,
    /// Displacements as `MPI_Aint`, and types.
    Addresses,
    /// The counts of [`Blocks::Share`].
    Shares,
}

/// What happens between input and output.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    Copies,
    Sums,
    /// It copies along the edges of a graph.
    Neighbors,
}

#[derive(Debug, Clone, Copy)]
pub struct Flow {
    pub nature: Nature,
    pub input: Blocks,
    pub output: Blocks,
    pub table: Table,
}

/// One rank's view of one size.
#[derive(Debug, Clone, Copy)]
pub struct Geometry {
    pub rank: usize,
    pub ranks: usize,
    pub sources: usize,
    pub destinations: usize,
    /// Elements in a block.
    pub count: usize,
    pub in_place: bool,
}

impl Geometry {
    /// The first element and the length of a rank's [`Blocks::Share`] or [`Blocks::EqualShare`].
    pub fn share(&self, blocks: Blocks, rank: usize) -> (usize, usize) {
        let each = self.count / self.ranks;
        let left = if blocks == Blocks::Share {
            self.count % self.ranks
        } else {
            0
        };
        (
            rank * each + rank.min(left),
            each + usize::from(rank < left),
        )
    }

    fn elements(&self, blocks: Blocks, peers: usize, is_root: bool) -> Option<usize> {
        let all = self.count.saturating_mul(peers);
        match blocks {
            Blocks::Nothing => None,
            Blocks::One => Some(self.count),
            Blocks::OneAtRoot => is_root.then_some(self.count),
            Blocks::OneElsewhere => (!is_root).then_some(self.count),
            Blocks::PerPeer => Some(all),
            Blocks::PerPeerAtRoot => is_root.then_some(all),
            Blocks::Share | Blocks::EqualShare => Some(self.share(blocks, self.rank).1),
        }
    }
}

impl Blocks {
    pub const fn is_at_root(self) -> bool {
        matches!(self, Self::OneAtRoot | Self::PerPeerAtRoot)
    }

    pub fn is_per_peer(self) -> bool {
        matches!(self, Self::PerPeer | Self::PerPeerAtRoot)
    }
}

/// Where an input or output lies, in elements.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    /// 0 for the send buffer, 1 for the receive buffer.
    pub side: usize,
    pub first: usize,
    pub elements: usize,
    /// Whether the call gets `MPI_IN_PLACE` for it.
    pub in_place: bool,
}

impl Flow {
    pub const fn is_rooted(&self) -> bool {
        self.input.is_at_root() || self.output.is_at_root()
    }

    /// Whether the call takes `MPI_IN_PLACE`.
    pub fn works_in_place(&self) -> bool {
        self.nature != Nature::Neighbors
            && ![Blocks::Nothing, Blocks::OneElsewhere].contains(&self.output)
    }

    /// The input and the output.
    pub(super) fn places(&self, geometry: &Geometry, is_root: bool) -> [Option<Place>; 2] {
        let place = |side, blocks, peers| {
            let elements = geometry.elements(blocks, peers, is_root)?;
            Some(Place {
                side,
                first: 0,
                elements,
                in_place: false,
            })
        };
        let mut places = [
            place(0, self.input, geometry.destinations),
            place(1, self.output, geometry.sources),
        ];
        if let ([Some(input), Some(output)], true) = (&mut places, geometry.in_place) {
            // A scatter leaves the root's block where it is. All others read from their output.
            let moved = if self.input == Blocks::PerPeerAtRoot {
                output
            } else {
                input
            };
            (moved.side, moved.in_place) = (1 - moved.side, true);
            if self.input.is_per_peer() != self.output.is_per_peer() {
                moved.first = geometry.rank.saturating_mul(geometry.count);
            }
        }
        places
    }

    /// The elements that the send and receive buffers need.
    pub fn elements(&self, geometry: &Geometry, is_root: bool) -> [usize; 2] {
        let mut needed = [0; 2];
        for place in self.places(geometry, is_root).into_iter().flatten() {
            needed[place.side] = needed[place.side].max(place.first.saturating_add(place.elements));
        }
        needed
    }

    /// The largest count or displacement that the call takes, for blocks of `count` elements.
    pub fn largest_number(&self, count: usize, extent: usize, peers: usize) -> usize {
        let last_start = count.saturating_mul(peers.saturating_sub(1));
        match self.table {
            Table::Elements => count.max(last_start),
            Table::Bytes => count.max(last_start.saturating_mul(extent)),
            Table::Absent | Table::Addresses | Table::Shares => count,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn displacements_do_not_wrap_on_huge_jobs() {
        let flow = |table| Flow {
            nature: Nature::Copies,
            input: Blocks::One,
            output: Blocks::PerPeerAtRoot,
            table,
        };
        let largest = |table, ranks| flow(table).largest_number(1 << 20, 4, ranks);
        assert_eq!(largest(Table::Elements, 2048), (1 << 31) - (1 << 20));
        assert_eq!(largest(Table::Elements, 2049), 1 << 31);
        assert_eq!(largest(Table::Elements, 4097), 1 << 32);
        assert_eq!(largest(Table::Bytes, 513), 1 << 31);
        assert_eq!(largest(Table::Absent, 4097), 1 << 20);
        let geometry = Geometry {
            rank: 0,
            ranks: 4096,
            sources: 4096,
            destinations: 4096,
            count: 1 << 20,
            in_place: false,
        };
        assert_eq!(
            flow(Table::Absent).elements(&geometry, true),
            [1 << 20, 1 << 32]
        );
        assert_eq!(flow(Table::Absent).elements(&geometry, false), [1 << 20, 0]);
    }
}
