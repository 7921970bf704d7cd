//! What is counted.

use std::{
    array,
    iter::Sum,
    ops::{Add, AddAssign},
};

/// How often a block ran. Counts with the same `label` and `offset` add up.
///
/// A block in which an invocation can end or be demoted has a further count for what follows each
/// such instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlockCount {
    /// The block's id in the original module.
    pub label: u32,
    /// How many of the instructions after the label come before those counted here. It is 0 for a
    /// block's first count, which is mostly its only one.
    pub offset: u32,
    /// How often an invocation got here.
    pub executions: u64,
    /// How often the invocation's subgroup then went several ways at the end of the block.
    pub divergent: u64,
}

/// What shaders did, without their helper invocations. Sums saturate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// Arithmetic, logic, comparisons and conversions, once per component.
    pub alu_ops: u64,
    /// Sines, powers, logarithms, roots and the like, once per component. They are not in `alu_ops`.
    pub transcendental_ops: u64,
    /// Image samples, gathers, fetches and reads.
    pub texture_samples: u64,
    /// Bytes loaded from storage buffers and device addresses.
    pub buffer_bytes_read: u64,
    /// Bytes stored to them.
    pub buffer_bytes_written: u64,
    /// Atomic instructions on any memory.
    pub atomic_ops: u64,
    /// Conditional branches and switches.
    pub branches: u64,
    /// Those of them at which the invocation's subgroup went several ways.
    pub divergent_branches: u64,
    /// Fragments that were killed, terminated or demoted.
    pub discards: u64,
    /// Texels stored to images and texel buffers.
    pub image_writes: u64,
}

/// The fields of a [`Work`], in order.
pub(crate) type Amounts = [u64; 10];

impl Work {
    /// One number to rank by. It is a rough guide, and no measurement: arithmetic and branches
    /// weigh 1, as does a byte; a transcendental weighs 4; a sample, an image write or an atomic weighs 16.
    pub fn weight(self) -> u64 {
        let weighted = self.amounts().into_iter().zip([1, 4, 16, 1, 1, 16, 1, 1, 1, 16]);
        weighted.fold(0, |sum, (amount, weight)| sum.saturating_add(amount.saturating_mul(weight)))
    }

    pub(crate) fn times(self, executions: u64) -> Self {
        Self::from_amounts(self.amounts().map(|amount| amount.saturating_mul(executions)))
    }

    pub(crate) fn amounts(self) -> Amounts {
        [
            self.alu_ops,
            self.transcendental_ops,
            self.texture_samples,
            self.buffer_bytes_read,
            self.buffer_bytes_written,
            self.atomic_ops,
            self.branches,
            self.divergent_branches,
            self.discards,
            self.image_writes,
        ]
    }

    pub(crate) fn from_amounts(amounts: Amounts) -> Self {
        Self {
            alu_ops: amounts[0],
            transcendental_ops: amounts[1],
            texture_samples: amounts[2],
            buffer_bytes_read: amounts[3],
            buffer_bytes_written: amounts[4],
            atomic_ops: amounts[5],
            branches: amounts[6],
            divergent_branches: amounts[7],
            discards: amounts[8],
            image_writes: amounts[9],
        }
    }
}

impl Add for Work {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (own, other) = (self.amounts(), other.amounts());
        Self::from_amounts(array::from_fn(|at| own[at].saturating_add(other[at])))
    }
}

impl AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Work {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Add::add)
    }
}
