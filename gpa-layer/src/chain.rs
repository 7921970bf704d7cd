//! Walking and copying the program's `pNext` chains and arrays.

use std::{
    ffi::c_void,
    io::{Read, Write},
    os::fd::AsRawFd,
    ptr,
};

use ash::vk;

type Link = vk::BaseOutStructure<'static>;

/// More than any structure that extends `VkDeviceCreateInfo`.
const LARGEST_STRUCTURE: usize = 1024;
/// No page is smaller, so memory is readable or not in such pieces.
const PAGE: usize = 4096;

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

/// A writable copy of a chain, which may lie in read-only memory.
pub(crate) struct ChainCopy(Vec<[u64; LARGEST_STRUCTURE / 8]>);

impl ChainCopy {
    /// Structures newer than this layer have no known size. So each is copied with what follows
    /// it, through a pipe: the kernel stops at unreadable memory, where a load would crash.
    pub(crate) unsafe fn new(first: *const c_void) -> std::io::Result<Self> {
        let (mut reader, mut writer) = std::io::pipe()?;
        let mut copies = Vec::new();
        for link in links(first) {
            let in_page = LARGEST_STRUCTURE.min(PAGE - link.addr() % PAGE);
            let mut written = 0;
            for (offset, length) in [(0, in_page), (in_page, LARGEST_STRUCTURE - in_page)] {
                let start = link.cast::<c_void>().wrapping_byte_add(offset);
                written += libc::write(writer.as_raw_fd(), start, length).max(0) as usize;
            }
            if written < in_page {
                return Err(std::io::Error::last_os_error());
            }
            writer.write_all(&[0; LARGEST_STRUCTURE][written..])?;
            let mut bytes = [0u8; LARGEST_STRUCTURE];
            reader.read_exact(&mut bytes)?;
            copies.push(bytes.as_ptr().cast::<[u64; LARGEST_STRUCTURE / 8]>().read_unaligned());
        }
        Ok(Self(copies))
    }

    /// Links the copies, and returns the first.
    pub(crate) unsafe fn link(&mut self) -> *const c_void {
        let copies = self.0.iter_mut().rev().map(|copy| copy.as_mut_ptr().cast::<Link>());
        let first = copies.fold(ptr::null_mut(), |next, copy| {
            (*copy).p_next = next;
            copy
        });
        first.cast_const().cast()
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
