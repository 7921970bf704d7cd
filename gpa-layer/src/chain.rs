//! Reading the program's `pNext` chains and arrays.

use std::ffi::{CStr, c_void};

use ash::vk;

pub(crate) type Link = vk::BaseOutStructure<'static>;

/// The structures of a valid chain.
pub(crate) unsafe fn links(first: *const c_void) -> impl Iterator<Item = *mut Link> {
    let present = |link: *mut Link| Some(link).filter(|link| !link.is_null());
    std::iter::successors(present(first.cast_mut().cast()), move |&link| present((*link).p_next))
}

pub(crate) unsafe fn find<'a, T: vk::TaggedStructure>(first: *const c_void) -> Option<&'a T> {
    links(first).find(|&link| (*link).s_type == T::STRUCTURE_TYPE).map(|link| &*link.cast())
}

/// A writable structure, if it is of this type.
pub(crate) unsafe fn cast<'a, T: vk::TaggedStructure>(link: *mut Link) -> Option<&'a mut T> {
    ((*link).s_type == T::STRUCTURE_TYPE).then(|| &mut *link.cast())
}

/// As [`find`], in a writable chain.
pub(crate) unsafe fn find_mut<'a, T: vk::TaggedStructure>(
    first: *const c_void,
) -> Option<&'a mut T> {
    links(first).find_map(|link| cast(link))
}

/// As [`array`], for a writable one.
pub(crate) unsafe fn array_mut<'a, T>(first: *const T, count: u32) -> &'a mut [T] {
    match array(first, count).len() {
        0 => &mut [],
        length => std::slice::from_raw_parts_mut(first.cast_mut(), length),
    }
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

pub(crate) unsafe fn is_enabled(info: &vk::DeviceCreateInfo<'_>, extension: &CStr) -> bool {
    let names = array(info.pp_enabled_extension_names, info.enabled_extension_count);
    names.iter().any(|&name| CStr::from_ptr(name) == extension)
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
