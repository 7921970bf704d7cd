//! Which pass of the plan a frame measures.

/// Rounds that each hold every pass once. With a fixed order, work that recurs in step with it
/// would only ever meet one pass, so each round starts at a pseudo-random one.
pub(super) struct Rotation {
    passes: u64,
    turns: u64,
}

impl Rotation {
    pub(super) fn new(passes: usize) -> Self {
        Self { passes: passes.max(1) as u64, turns: 0 }
    }

    /// The pass whose turn it is. The first round is in the plan's order.
    pub(super) fn due(&self) -> usize {
        let start = scramble(self.turns / self.passes) % self.passes;
        ((start + self.turns % self.passes) % self.passes) as usize
    }

    pub(super) fn advance(&mut self) {
        self.turns += 1;
    }
}

/// The n-th number of SplitMix64, which gives 0 for 0.
fn scramble(n: u64) -> u64 {
    let mixed = n.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_round_has_every_pass_and_every_pass_meets_every_phase_of_any_period() {
        for passes in 1..=6 {
            let mut rotation = Rotation::new(passes);
            let turn = |_| (rotation.due(), rotation.advance()).0;
            let order: Vec<usize> = (0..passes * 64 * 100).map(turn).collect();
            assert!(
                order.chunks(passes).all(|round| (0..passes).all(|pass| round.contains(&pass)))
            );
            for (period, phase) in
                (1..=64).flat_map(|period| (0..period).map(move |at| (period, at)))
            {
                let mut met = vec![0; passes];
                order[phase..]
                    .iter()
                    .step_by(period)
                    .take(100 * passes)
                    .for_each(|&pass| met[pass] += 1);
                assert!(met.iter().all(|&times| times >= 50), "{period}, {phase}: {met:?}");
            }
        }
    }
}
