//! The private variables in which an invocation counts until it ends.

use crate::builder::Builder;
use spirv::{Op, StorageClass};

/// Vulkan's limit.
const LARGEST_SUBGROUP: u64 = 128;

/// The bits of a variable that hold one counter's tally.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub(super) counter: u32,
    pub(super) shift: u32,
    pub(super) width: u32,
}

pub(super) struct Word {
    pub(super) variable: u32,
    pub(super) fields: Vec<Field>,
}

pub(super) struct Tallies {
    pub(super) words: Vec<Word>,
    /// The variable and shift of each counter.
    places: Vec<(u32, u32)>,
}

impl Tallies {
    /// Takes the most that one invocation can add to each counter.
    ///
    /// Tallies with a low limit share a word, which saves registers. Each has room for a whole
    /// subgroup's sum, so that one subgroup addition serves them all.
    pub(super) fn new(
        builder: &mut Builder<'_>,
        limits: impl Iterator<Item = Option<u32>>,
    ) -> Self {
        let pointer = builder.pointer_type(StorageClass::Private, builder.uint);
        let (mut words, mut places) = (Vec::<Word>::new(), Vec::new());
        // The shared word that is being filled, and how many of its bits are taken.
        let mut shared = (0, u32::BITS);
        for (counter, limit) in (0..).zip(limits) {
            let needed =
                limit.map(|limit| (u64::from(limit.max(1)) * LARGEST_SUBGROUP).ilog2() + 1);
            let width = needed.filter(|&width| width <= 16).unwrap_or(u32::BITS);
            let (word, shift) =
                if shared.1 + width <= u32::BITS { shared } else { (words.len(), 0) };
            if word == words.len() {
                let variable = builder.variable(pointer, StorageClass::Private);
                words.push(Word { variable, fields: Vec::new() });
            }
            if width < u32::BITS {
                shared = (word, shift + width);
            }
            words[word].fields.push(Field { counter, shift, width });
            places.push((words[word].variable, shift));
        }
        Self { words, places }
    }

    pub(super) fn clear(&self, builder: &mut Builder<'_>) {
        let zero = builder.constant(0);
        self.words.iter().for_each(|word| builder.emit(Op::Store, &[word.variable, zero]));
    }

    /// Adds 1, if there is no condition or it holds.
    pub(super) fn count(&self, builder: &mut Builder<'_>, counter: usize, condition: Option<u32>) {
        let (variable, shift) = self.places[counter];
        let one = builder.constant(1 << shift);
        let amount = condition.map_or(one, |condition| builder.zero_unless(condition, one));
        let before = builder.integer(Op::Load, &[variable]);
        let after = builder.integer(Op::IAdd, &[before, amount]);
        builder.emit(Op::Store, &[variable, after]);
    }
}
