//! What two sequences have in common.

use gix_imara_diff::{Algorithm, Diff, InternedInput};

/// The positions in `old` and `new` of a longest common subsequence, or of a long one where that
/// would be slow to find.
pub(crate) fn common_subsequence(
    old: impl Iterator<Item = u64>,
    new: impl Iterator<Item = u64>,
) -> Vec<(usize, usize)> {
    let mut input = InternedInput::default();
    input.update_before(old);
    input.update_after(new);
    let diff = Diff::compute(Algorithm::Myers, &input);
    let stayed = (0..input.before.len()).filter(|&at| !diff.is_removed(at as u32));
    stayed.zip((0..input.after.len()).filter(|&at| !diff.is_added(at as u32))).collect()
}
