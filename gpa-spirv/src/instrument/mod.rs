//! Makes an entry point count how often its blocks run, and reads those counts.

mod divergence;
mod flow;
mod flush;
mod probes;
mod rewrite;
mod tallies;

use flow::Flow;
use probes::Probes;

use crate::{
    BlockCount, EntryPoint, Error, Work,
    cost::Costs,
    shader::{Parsed, Part, Shader},
    work::Amounts,
};

/// What the added code may use, and what else it should do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// The stage has basic and vote subgroup operations, and SPIR-V 1.3 is allowed. Divergence is
    /// counted only then.
    pub subgroup_vote: bool,
    /// The stage has basic and arithmetic subgroup operations, and SPIR-V 1.3 is allowed. A subgroup
    /// then adds to each counter once, instead of once for each invocation.
    pub subgroup_arithmetic: bool,
    /// Other stages ignore this.
    pub fragment: FragmentMode,
}

/// How a fragment shader keeps the early tests that writing to counters would cost it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FragmentMode {
    /// Adds no execution mode.
    #[default]
    AsGiven,
    /// Adds `EarlyFragmentTests`.
    EarlyTests,
    /// Adds `EarlyFragmentTests`, and discards each fragment once its counts are written. That
    /// discard is not counted.
    CountOnly,
}

/// A module that counts, and the key to its counters.
///
/// The methods that read counters take the difference between two copies of them. Missing counters
/// are taken as 0, and so is a result that counters from no real run make negative.
#[derive(Clone, Debug)]
pub struct Instrumented {
    code: Vec<u32>,
    address_words: [usize; 2],
    flow: Flow,
    /// The parts whose divergence is counted, by the counters after those of `flow`.
    voting: Vec<usize>,
    /// Each part's label and offset.
    parts: Vec<(u32, u32)>,
    /// What a count on each counter adds to the work, modulo 2⁶⁴.
    weights: Vec<Amounts>,
    counts_divergence: bool,
}

/// Instruments one entry point, and removes the others.
///
/// The result needs `bufferDeviceAddress`, and stores and atomics in its stage. A device with
/// `vulkanMemoryModel` also needs `vulkanMemoryModelDeviceScope`, for modules of the older model.
/// It uses no further descriptor or push constant, and its specialization constants can still be set.
pub fn instrument(
    code: &[u32],
    entry: &EntryPoint,
    options: Options,
) -> Result<Instrumented, Error> {
    let parsed = Parsed::new(code)?;
    let shader = Shader::new(&parsed, entry)?;
    let Shader { functions, parts, values, .. } = &shader;
    let flow = Flow::new(functions, parts);
    let mut voting: Vec<_> =
        (0..parts.len()).filter(|&at| divergence::can_diverge(&parts[at], values)).collect();
    let can_vote = |&at: &usize| options.subgroup_vote && !parts[at].in_callback;
    let counts_divergence = voting.iter().all(can_vote);
    voting.retain(can_vote);
    let options = Options { subgroup_vote: !voting.is_empty(), ..options };

    let scope = rewrite::atomic_scope(&shader)?;
    let probes = Probes::new(&shader, options, scope, &flow.counted, &voting)?;
    let (code, address_words) = rewrite::rewrite(&shader, options, probes)?;

    let costs = Costs::new(&shader);
    let work = |part: &Part<'_>| part.instructions.iter().map(|&it| costs.of(it)).sum::<Work>();
    let mut weights = flow.weights(parts.iter().map(|part| work(part).amounts()).collect());
    let divergent = Work { divergent_branches: 1, ..Work::default() };
    weights.extend(voting.iter().map(|_| divergent.amounts()));
    let parts = parts.iter().map(|part| (part.label, part.offset)).collect();
    Ok(Instrumented { code, address_words, flow, voting, parts, weights, counts_divergence })
}

impl Instrumented {
    /// How many little-endian `u64` it adds to.
    pub fn counters(&self) -> usize {
        self.weights.len()
    }

    /// The module, adding to the counters at this device address, which is a multiple of 8.
    pub fn code(&self, address: u64) -> Vec<u32> {
        let (mut code, [low, high]) = (self.code.clone(), self.address_words);
        (code[low], code[high]) = (address as u32, (address >> 32) as u32);
        code
    }

    /// The counts of all blocks that the entry point can reach, always in the same order.
    pub fn blocks(&self, counters: &[u64]) -> Vec<BlockCount> {
        let block = |(&(label, offset), executions)| BlockCount {
            label,
            offset,
            executions: at_least_zero(executions),
            divergent: 0,
        };
        let mut blocks: Vec<_> =
            self.parts.iter().zip(self.flow.solve(counters)).map(block).collect();
        for (&part, &count) in self.voting.iter().zip(counters.iter().skip(self.flow.counted.len()))
        {
            blocks[part].divergent = at_least_zero(count);
        }
        blocks
    }

    /// The work of all blocks together. It allocates nothing.
    pub fn work(&self, counters: &[u64]) -> Work {
        let mut sums = Amounts::default();
        for (weights, &count) in self.weights.iter().zip(counters).filter(|&(_, &count)| count != 0)
        {
            for (sum, weight) in sums.iter_mut().zip(weights) {
                *sum = sum.wrapping_add(weight.wrapping_mul(count));
            }
        }
        Work::from_amounts(sums.map(at_least_zero))
    }

    /// False if a branch could diverge and there was no subgroup vote to count that with. The
    /// functions that a cooperative-matrix instruction calls may not vote.
    pub fn counts_divergence(&self) -> bool {
        self.counts_divergence
    }
}

fn at_least_zero(wrapped: u64) -> u64 {
    (wrapped as i64).max(0) as u64
}
