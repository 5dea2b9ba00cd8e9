//! Rounds of disjoint pairs, by the circle method of round-robin tournaments.

/// Who meets whom, among members that are counted from 0.
#[derive(Debug, Clone, Copy)]
pub struct Schedule {
    members: u32,
    rounds: u32,
}

impl Schedule {
    /// Every pair once, or with `most_rounds` an evenly spread sample of the rounds.
    pub fn new(members: u32, most_rounds: Option<u32>) -> Self {
        let all = Self::circle(members);
        Self {
            members,
            rounds: most_rounds.map_or(all, |most| most.min(all)),
        }
    }

    /// The seats round the circle, which is also the number of all rounds. It is odd: with an even
    /// number of members, the last sits in the middle.
    fn circle(members: u32) -> u32 {
        members.saturating_sub(1) | 1
    }

    pub fn rounds(&self) -> u32 {
        self.rounds
    }

    pub fn is_sampled(&self) -> bool {
        self.rounds < Self::circle(self.members)
    }

    pub fn pairs(&self) -> usize {
        self.rounds as usize * (self.members / 2) as usize
    }

    /// `None` for the member that rests, when their number is odd.
    pub fn partner(&self, round: u32, member: u32) -> Option<u32> {
        let circle = u64::from(Self::circle(self.members));
        let axis = u64::from(round) * circle / u64::from(self.rounds);
        let partner = match u64::from(member) {
            middle if middle == circle => axis,
            seat if seat == axis => circle,
            seat => (2 * axis + circle - seat) % circle,
        };
        Some(partner as u32).filter(|partner| *partner < self.members)
    }
}
