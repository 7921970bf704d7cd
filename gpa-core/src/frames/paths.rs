//! A value for each label path, found without hashing while frames repeat their order.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

/// A path's index. It is used again once the path is forgotten.
pub(super) type PathId = usize;

pub(super) struct Path<T> {
    pub(super) parent: Option<PathId>,
    pub(super) label: Box<str>,
    /// How many earlier siblings have the same label.
    pub(super) occurrence: u32,
    /// The first sibling with this label.
    first: PathId,
    /// In that first sibling, how many with its label the frame `seen` has had so far.
    same_label_count: u32,
    /// The path that followed it last time.
    next: PathId,
    /// The last frame that had it. No path outlasts its parent or the first sibling with its label.
    seen: u64,
    pub(super) value: T,
}

pub(super) struct Paths<T> {
    slots: Vec<Option<Path<T>>>,
    free: Vec<PathId>,
    by_hash: HashMap<u64, PathId>,
    hasher: RandomState,
    previous: PathId,
}

impl<T> Paths<T> {
    pub(super) fn new() -> Self {
        let (by_hash, hasher) = Default::default();
        Self { slots: Vec::new(), free: Vec::new(), by_hash, hasher, previous: 0 }
    }

    pub(super) fn get(&self, id: PathId) -> Option<&Path<T>> {
        self.slots.get(id)?.as_ref()
    }

    pub(super) fn get_mut(&mut self, id: PathId) -> Option<&mut Path<T>> {
        self.slots.get_mut(id)?.as_mut()
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.slots.iter_mut().flatten().map(|path| &mut path.value)
    }

    /// Of siblings with this label, the first.
    pub(super) fn find(&self, parent: Option<PathId>, label: &str) -> Option<PathId> {
        self.by_hash.get(&self.hasher.hash_one((parent, label, 0u32))).copied()
    }

    /// The path of the next sample of `frame`. If it is new, it gets a `fresh` value.
    #[inline]
    pub(super) fn visit(
        &mut self,
        frame: u64,
        parent: Option<PathId>,
        label: &str,
        fresh: impl Fn() -> T,
    ) -> PathId {
        let guess = self.get(self.previous).map_or(0, |previous| previous.next);
        let same_label =
            self.get(guess).filter(|path| path.parent == parent && *path.label == *label);
        let same_label = same_label.map(|path| (path.first, path.occurrence));
        let first = match same_label {
            Some((first, _)) => first,
            None => self.find_or_add(parent, label, None, &fresh),
        };
        let occurrence = self.get_mut(first).map_or(0, |first| {
            let earlier = if first.seen == frame { first.same_label_count } else { 0 };
            first.same_label_count = earlier + 1;
            earlier
        });
        let id = match occurrence {
            0 => first,
            _ if same_label == Some((first, occurrence)) => guess,
            _ => self.find_or_add(parent, label, Some((first, occurrence)), &fresh),
        };
        self.get_mut(id).into_iter().for_each(|path| path.seen = frame);
        let previous = std::mem::replace(&mut self.previous, id);
        self.get_mut(previous).into_iter().for_each(|previous| previous.next = id);
        id
    }

    /// `later` has the first sibling with this label and the occurrence, unless this is the first.
    fn find_or_add(
        &mut self,
        parent: Option<PathId>,
        label: &str,
        later: Option<(PathId, u32)>,
        fresh: impl Fn() -> T,
    ) -> PathId {
        let occurrence = later.map_or(0, |(_, occurrence)| occurrence);
        *self.by_hash.entry(self.hasher.hash_one((parent, label, occurrence))).or_insert_with(
            || {
                let id = self.free.pop().unwrap_or_else(|| {
                    self.slots.push(None);
                    self.slots.len() - 1
                });
                self.slots[id] = Some(Path {
                    parent,
                    label: label.into(),
                    occurrence,
                    first: later.map_or(id, |(first, _)| first),
                    same_label_count: 0,
                    next: 0,
                    seen: 0,
                    value: fresh(),
                });
                id
            },
        )
    }

    /// Forgets the paths that no frame from `oldest` on has had.
    pub(super) fn forget_before(&mut self, oldest: u64) {
        for (id, slot) in self.slots.iter_mut().enumerate() {
            if let Some(path) = slot.take_if(|path| path.seen < oldest) {
                let hash = self.hasher.hash_one((path.parent, &*path.label, path.occurrence));
                self.by_hash.remove(&hash);
                self.free.push(id);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        /// Each sample is a label, and whether it is a child of the one before.
        #[test]
        fn a_guess_never_gives_another_samples_path(
            frames in prop::collection::vec(prop::collection::vec(("[abc]", any::<bool>()), 0..8), 1..12),
        ) {
            let mut paths = Paths::new();
            let mut last_seen: HashMap<String, u64> = HashMap::new();
            for (frame, samples) in (1u64..).zip(frames) {
                let mut same_label_count: HashMap<String, u32> = HashMap::new();
                let mut before: Option<(PathId, String)> = None;
                for (label, nested) in samples {
                    let (parent, above) = before.filter(|_| nested).unzip();
                    let stem = format!("{}/{label}", above.unwrap_or_default());
                    let name = format!("{stem}{}", same_label_count.entry(stem.clone()).and_modify(|n| *n += 1).or_default());
                    let id = paths.visit(frame, parent, &label, || None);
                    let held = paths.get_mut(id).unwrap().value.replace(name.clone());
                    let kept = last_seen.insert(name.clone(), frame).is_some_and(|seen| seen + 2 >= frame);
                    prop_assert_eq!(held, kept.then(|| name.clone()));
                    before = Some((id, name));
                }
                paths.forget_before(frame - 1);
            }
        }
    }
}
