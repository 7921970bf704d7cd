//! A `pNext` chain of the program's that the layer may change for the length of one call.

use std::ffi::c_void;

use super::{DeepCopy, layout_of};
use crate::chain::links;

/// It is a copy up to the first unknown structure. The known ones after that cannot be taken out of
/// the program's chain, so they are changed in place, and put back when this is dropped.
pub(crate) struct WritableChain {
    pub(crate) first: *const c_void,
    _copy: DeepCopy,
    /// Each of the program's own structures, with what it held.
    originals: Vec<(*mut u8, Vec<u8>)>,
}

impl WritableChain {
    /// The chain must be valid for as long as this lives. It fails if one of the program's own
    /// structures is needed, and is read-only.
    pub(crate) unsafe fn new(first: *const c_void) -> Result<Self, String> {
        let mut copy = DeepCopy::default();
        let first = copy.chain(first);
        let mut originals = Vec::new();
        let borrowed = links(first).filter(|&link| copy.borrows() && !copy.owns(link.cast()));
        for (link, layout) in borrowed.filter_map(|link| Some((link, layout_of((*link).s_type)?))) {
            let regions = region::query_range(link, layout.size);
            if !regions.is_ok_and(|mut all| all.all(|one| one.is_ok_and(|one| one.is_writable()))) {
                return Err(format!(
                    "a structure of the program's ({:?}) is read-only, and follows one that is newer than gpa",
                    (*link).s_type
                ));
            }
            originals
                .push((link.cast(), std::slice::from_raw_parts(link.cast(), layout.size).to_vec()));
        }
        Ok(Self { first, _copy: copy, originals })
    }
}

impl Drop for WritableChain {
    fn drop(&mut self) {
        for (place, bytes) in &self.originals {
            // SAFETY: the structure is writable, has this size, and outlives the chain.
            unsafe { place.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        }
    }
}
