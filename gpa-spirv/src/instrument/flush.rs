//! The code that adds an invocation's tallies to the counters in memory.

use crate::builder::Builder;
use spirv::{Decoration, GroupOperation, Op, Scope, StorageClass};

use super::tallies::{Tallies, Word};

/// The atomics of this many words are all started before the result of any is needed.
const BATCH: usize = 4;
/// The bits of an unlimited tally that are added across the subgroup, where they cannot overflow.
/// An invocation that has counted further adds the rest itself.
const SUMMED_BITS: u32 = 0xffff;

pub(super) struct Flush {
    /// Where in the builder's declarations the low and high word of the address go.
    pub(super) address_words: [usize; 2],
    address: u32,
    buffer_pointer: u32,
    word_pointer: u32,
    scope: u32,
    sums_subgroup: bool,
}

impl Flush {
    pub(super) fn new(builder: &mut Builder<'_>, scope: Scope, sums_subgroup: bool) -> Self {
        let (uint, class) = (builder.uint, StorageClass::PhysicalStorageBuffer);
        let array = builder.new_type(Op::TypeRuntimeArray, &[uint]);
        let buffer = builder.new_type(Op::TypeStruct, &[array]);
        builder.decorate(Op::Decorate, &[array, Decoration::ArrayStride as u32, 4]);
        builder.decorate(Op::Decorate, &[buffer, Decoration::Block as u32]);
        builder.decorate(Op::MemberDecorate, &[buffer, 0, Decoration::Offset as u32, 0]);
        let pair = builder.unique_type(Op::TypeVector, &[uint, 2]);
        let halves = [(); 2]
            .map(|()| (builder.declare(Op::Constant, uint, &[0]), builder.declarations.len() - 1));
        Self {
            address_words: halves.map(|(_, word)| word),
            address: builder.declare(Op::ConstantComposite, pair, &halves.map(|(id, _)| id)),
            buffer_pointer: builder.pointer_type(class, buffer),
            word_pointer: builder.pointer_type(class, uint),
            scope: builder.constant(scope as u32),
            sums_subgroup,
        }
    }

    /// Writes the code, which no helper invocation may run: one could be elected, and its atomics
    /// have no effect.
    pub(super) fn write(&self, builder: &mut Builder<'_>, tallies: &Tallies) {
        let buffer = builder.value(Op::Bitcast, self.buffer_pointer, &[self.address]);
        for words in tallies.words.chunks(BATCH) {
            // Each batch elects anew, since the subgroup need not meet again after a branch.
            let is_elected = self
                .sums_subgroup
                .then(|| builder.subgroup(Op::GroupNonUniformElect, builder.bool, &[]));
            let shares: Vec<_> =
                words.iter().map(|word| share(builder, word, is_elected)).collect();
            let all = shares[1..]
                .iter()
                .fold(shares[0], |all, &share| builder.integer(Op::BitwiseOr, &[all, share]));
            let has_any = builder.is_not_zero(all);
            builder.when(has_any, |builder| self.add(builder, buffer, words, &shares));
        }
        // The invocation may go on after reporting an intersection.
        tallies.clear(builder);
    }

    fn add(&self, builder: &mut Builder<'_>, buffer: u32, words: &[Word], shares: &[u32]) {
        let (zero, one) = (builder.constant(0), builder.constant(1));
        let mut additions = Vec::new();
        for (word, &share) in words.iter().zip(shares) {
            for field in &word.fields {
                let shift = builder.constant(field.shift);
                let shifted = builder.integer(Op::ShiftRightLogical, &[share, shift]);
                let amount = builder.mask(shifted, u32::MAX >> (u32::BITS - field.width));
                let is_needed = builder.is_not_zero(amount);
                let (before, [added, skipped]) = builder
                    .when(is_needed, |it| self.atomic_add(it, buffer, 2 * field.counter, amount));
                let before = builder.integer(Op::Phi, &[before, added, zero, skipped]);
                additions.push((field.counter, before, amount));
            }
        }
        let (mut carries, mut any) = (Vec::new(), zero);
        for (counter, before, amount) in additions {
            let after = builder.integer(Op::IAdd, &[before, amount]);
            let has_wrapped = builder.boolean(Op::ULessThan, &[after, amount]);
            let carry = builder.zero_unless(has_wrapped, one);
            any = builder.integer(Op::BitwiseOr, &[any, carry]);
            carries.push((counter, carry));
        }
        let has_any = builder.is_not_zero(any);
        builder.when(has_any, |builder| {
            for (counter, carry) in carries {
                self.atomic_add(builder, buffer, 2 * counter + 1, carry);
            }
        });
    }

    fn atomic_add(&self, builder: &mut Builder<'_>, buffer: u32, index: u32, amount: u32) -> u32 {
        let (member, index, relaxed) =
            (builder.constant(0), builder.constant(index), builder.constant(0));
        let pointer = builder.value(Op::AccessChain, self.word_pointer, &[buffer, member, index]);
        builder.integer(Op::AtomicIAdd, &[pointer, self.scope, relaxed, amount])
    }
}

/// What this invocation must add for a word: its own tallies, or its subgroup's if it is elected.
fn share(builder: &mut Builder<'_>, word: &Word, is_elected: Option<u32>) -> u32 {
    let own = builder.integer(Op::Load, &[word.variable]);
    let Some(is_elected) = is_elected else { return own };
    let sum = |builder: &mut Builder<'_>, value| {
        let operands = [GroupOperation::Reduce as u32, value];
        let sum = builder.subgroup(Op::GroupNonUniformIAdd, builder.uint, &operands);
        builder.zero_unless(is_elected, sum)
    };
    if word.fields.iter().all(|field| field.width < u32::BITS) {
        return sum(builder, own);
    }
    let (low, high) = (builder.mask(own, SUMMED_BITS), builder.mask(own, !SUMMED_BITS));
    let low = sum(builder, low);
    builder.integer(Op::IAdd, &[low, high])
}
