//! Reading the program's `pNext` chains and arrays.

use std::ffi::c_void;

use ash::vk;

type Link = vk::BaseOutStructure<'static>;

/// The structures of a valid chain.
pub(crate) unsafe fn links(first: *const c_void) -> impl Iterator<Item = *mut Link> {
    let present = |link: *mut Link| Some(link).filter(|link| !link.is_null());
    std::iter::successors(present(first.cast_mut().cast()), move |&link| present((*link).p_next))
}

pub(crate) unsafe fn find<'a, T: vk::TaggedStructure>(first: *const c_void) -> Option<&'a T> {
    links(first).find(|&link| (*link).s_type == T::STRUCTURE_TYPE).map(|link| &*link.cast())
}

/// The pointer of an empty array may be anything. That of an optional one may be null.
#[inline]
pub(crate) unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    if count == 0 || first.is_null() {
        &[]
    } else {
        std::slice::from_raw_parts(first, count as usize)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_empty_array_may_have_a_misaligned_pointer() {
        // SAFETY: nothing is read.
        let empty = unsafe { super::array(std::ptr::without_provenance::<u64>(3), 0) };
        assert!(empty.is_empty() && empty.as_ptr().is_aligned());
    }
}
