//! Owned deep copies of the program's structures, by the layouts that are generated from `vk.xml`.
//!
//! Two things cannot be copied. The copy then points at the program's own memory, is good only
//! until the program's call returns, and says so by [`DeepCopy::borrows`]:
//!
//! - **A structure of an unknown type**, such as one newer than the layer. Its size is not known, so
//!   it and the rest of its chain stay the program's. It is never dropped or guessed at.
//! - **A pointer that `vk.xml` does not promise to be valid**, gives no length for, or puts in a union
//!   of structures without an `sType`.

#[cfg(test)]
mod tests;
mod writable;

use std::{
    ffi::{CStr, c_void},
    mem::MaybeUninit,
    ptr,
};

use ash::vk;
use bumpalo::Bump;
pub(crate) use writable::WritableChain;

use crate::{
    call::Pointer,
    chain::Link,
    generated::layouts::BY_TYPE,
    layout::{self, Layout, Length, Member},
};

/// `VkLayerDeviceCreateInfo`, which the loader adds and `vk.xml` lacks.
static LOADER_INFO: Layout = layout::structure(&[
    Member::Values(&layout::U32, 1),
    Member::Next,
    Member::Values(&layout::U32, 1),
    Member::Opaque,
]);

pub(crate) fn layout_of(s_type: vk::StructureType) -> Option<&'static Layout> {
    if s_type == vk::StructureType::LOADER_DEVICE_CREATE_INFO {
        return Some(&LOADER_INFO);
    }
    let position = BY_TYPE.binary_search_by_key(&s_type.as_raw(), |&(number, _)| number).ok()?;
    Some(BY_TYPE[position].1)
}

/// The memory of copies. They stay where they are until it is cleared or dropped.
#[derive(Default)]
pub(crate) struct DeepCopy {
    memory: Bump,
    borrows: bool,
}

/// A whole copy of a create info, to keep.
pub(crate) struct CreateInfo {
    pub(crate) first: Pointer,
    _copy: DeepCopy,
}

// SAFETY: the copy is only read.
unsafe impl Sync for CreateInfo {}

impl CreateInfo {
    /// `None` if some of it cannot be copied. `adjust` is as for [`DeepCopy::adjusted_chain`].
    pub(crate) unsafe fn new(info: Pointer, adjust: &impl Fn(*mut Link)) -> Option<Self> {
        let mut copy = DeepCopy::default();
        let first = Pointer(copy.adjusted_chain(info.0, adjust));
        (!copy.borrows()).then_some(Self { first, _copy: copy })
    }
}

impl DeepCopy {
    /// Whether a copy still points at the program's memory.
    pub(crate) fn borrows(&self) -> bool {
        self.borrows
    }

    /// Notes a pointer that was left as it is.
    pub(crate) fn borrow(&mut self) {
        self.borrows = true;
    }

    /// Ends all copies, and keeps memory for the next.
    pub(crate) fn clear(&mut self) {
        self.memory.reset();
        self.borrows = false;
    }

    fn owns(&self, address: *const c_void) -> bool {
        // SAFETY: nothing is allocated meanwhile, and the chunks are not read.
        let mut chunks = unsafe { self.memory.iter_allocated_chunks_raw() };
        chunks.any(|(start, size)| address.addr().wrapping_sub(start.addr()) < size)
    }

    /// Copies a valid structure that begins with `sType` and `pNext`, or null.
    pub(crate) unsafe fn chain(&mut self, first: *const c_void) -> *const c_void {
        self.adjusted_chain(first, &|_| {})
    }

    /// As [`chain`](Self::chain). `adjust` gets the copy of each structure that has an `sType`,
    /// before that one's pointers are followed.
    pub(crate) unsafe fn adjusted_chain(
        &mut self,
        first: *const c_void,
        adjust: &impl Fn(*mut Link),
    ) -> *const c_void {
        let Some(header) = first.cast::<vk::BaseInStructure<'_>>().as_ref() else { return first };
        match layout_of(header.s_type) {
            Some(layout) => self.adjusted_array(first, layout, 1, adjust),
            None => {
                self.borrows = true;
                first
            }
        }
    }

    /// Copies `count` valid elements. With none, or a null pointer, the copy is null.
    #[inline]
    pub(crate) unsafe fn array(
        &mut self,
        first: *const c_void,
        layout: &Layout,
        count: usize,
    ) -> *const c_void {
        self.adjusted_array(first, layout, count, &|_| {})
    }

    #[inline]
    unsafe fn adjusted_array(
        &mut self,
        first: *const c_void,
        layout: &Layout,
        count: usize,
        adjust: &impl Fn(*mut Link),
    ) -> *const c_void {
        if first.is_null() || count == 0 {
            return ptr::null();
        }
        let size = layout.size * count;
        let words =
            self.memory.alloc_slice_fill_copy(size.div_ceil(8), MaybeUninit::<u64>::uninit());
        let copy: *mut c_void = words.as_mut_ptr().cast();
        copy.copy_from_nonoverlapping(first, size);
        if layout.has_pointers {
            self.follow_pointers(copy, layout, count, adjust);
        }
        copy
    }

    /// Makes the pointers in these copied elements point at copies too.
    unsafe fn follow_pointers(
        &mut self,
        first: *mut c_void,
        layout: &Layout,
        count: usize,
        adjust: &impl Fn(*mut Link),
    ) {
        if !layout.has_pointers {
            return;
        }
        for element in (0..count).map(|index| first.add(index * layout.size)) {
            let Some(layout) = layout.in_use_at(element) else { return self.borrow() };
            if let [_, Member::Next, ..] = layout.members {
                adjust(element.cast());
            }
            for (offset, member) in layout.offsets() {
                let pointer = element.add(offset).cast::<*const c_void>();
                match member {
                    Member::Values(inner, count) => {
                        self.follow_pointers(pointer.cast(), inner, *count, adjust)
                    }
                    Member::Next => *pointer = self.adjusted_chain(*pointer, adjust),
                    Member::Pointer(target, length) => {
                        *pointer = self.adjusted_array(
                            *pointer,
                            target,
                            length.read(element, layout),
                            adjust,
                        );
                    }
                    Member::PointerIf(target, length, is_valid) => {
                        let count =
                            if is_valid(element) { length.read(element, layout) } else { 0 };
                        *pointer = self.adjusted_array(*pointer, target, count, adjust);
                    }
                    _ if (*pointer).is_null() => {}
                    Member::Text => {
                        let bytes = CStr::from_ptr((*pointer).cast()).count_bytes() + 1;
                        *pointer = self.array(*pointer, &layout::U8, bytes);
                    }
                    Member::Opaque => self.borrows = true,
                }
            }
        }
    }
}

impl Layout {
    /// Itself; of a union, the member that `value` holds, if an `sType` tells that.
    unsafe fn in_use_at(&self, value: *const c_void) -> Option<&Self> {
        let is_tagged = |member: &Member| {
            matches!(member, Member::Values(Self { members: [_, Member::Next, ..], .. }, 1))
        };
        match self.is_union {
            false => Some(self),
            true if self.members.iter().all(is_tagged) => {
                layout_of(value.cast::<vk::StructureType>().read())
                    .filter(|one| one.size <= self.size)
            }
            true => None,
        }
    }
}

impl Length {
    /// Its value in the `structure` that has the pointer.
    unsafe fn read(&self, structure: *const c_void, layout: &Layout) -> usize {
        let Self::In(position) = self else { return 1 };
        layout.offsets().nth(*position).map_or(0, |(offset, member)| {
            let place = structure.add(offset);
            match member.size_and_align().0 {
                1 => place.cast::<u8>().read().into(),
                2 => place.cast::<u16>().read().into(),
                4 => place.cast::<u32>().read() as usize,
                _ => place.cast::<u64>().read() as usize,
            }
        })
    }
}
