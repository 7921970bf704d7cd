//! How a Vulkan structure lies in memory, and where it points. Offsets follow C's rules on the
//! target, so the generated tables hold none.

use std::ffi::c_void;

use ash::vk::{self, DescriptorType as Type};

pub(crate) struct Layout {
    pub(crate) size: usize,
    align: usize,
    pub(crate) members: &'static [Member],
    /// Whether it holds a pointer, or a structure that does.
    pub(crate) has_pointers: bool,
    pub(crate) is_union: bool,
}

pub(crate) enum Member {
    /// So many numbers, handles or structures.
    Values(&'static Layout, usize),
    /// `pNext`.
    Next,
    /// A pointer to an array, which is valid unless it is null or empty.
    Pointer(&'static Layout, Length),
    /// The same, if the function says so of the structure; otherwise it may hold anything.
    PointerIf(&'static Layout, Length, unsafe fn(*const c_void) -> bool),
    /// A pointer to a C string.
    Text,
    /// A pointer whose target is not known, or that may hold anything where it is ignored.
    Opaque,
}

/// The number of elements behind a pointer.
pub(crate) enum Length {
    One,
    /// The member at this position holds it.
    In(usize),
}

pub(crate) static U8: Layout = scalar::<u8>();
#[allow(dead_code, reason = "a later vk.xml may need it")]
pub(crate) static U16: Layout = scalar::<u16>();
pub(crate) static U32: Layout = scalar::<u32>();
pub(crate) static U64: Layout = scalar::<u64>();
pub(crate) static USIZE: Layout = scalar::<usize>();
/// An element of an array of strings.
pub(crate) static TEXT: Layout = structure(&[Member::Text]);

/// These three take a `VkWriteDescriptorSet`.
pub(crate) unsafe fn writes_images(write: *const c_void) -> bool {
    matches!(
        descriptor_type(write),
        Type::SAMPLER
            | Type::COMBINED_IMAGE_SAMPLER
            | Type::SAMPLED_IMAGE
            | Type::STORAGE_IMAGE
            | Type::INPUT_ATTACHMENT
            | Type::SAMPLE_WEIGHT_IMAGE_QCOM
            | Type::BLOCK_MATCH_IMAGE_QCOM
    )
}

pub(crate) unsafe fn writes_buffers(write: *const c_void) -> bool {
    matches!(
        descriptor_type(write),
        Type::UNIFORM_BUFFER
            | Type::STORAGE_BUFFER
            | Type::UNIFORM_BUFFER_DYNAMIC
            | Type::STORAGE_BUFFER_DYNAMIC
    )
}

pub(crate) unsafe fn writes_texel_buffers(write: *const c_void) -> bool {
    matches!(descriptor_type(write), Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER)
}

unsafe fn descriptor_type(write: *const c_void) -> Type {
    (*write.cast::<vk::WriteDescriptorSet<'_>>()).descriptor_type
}

const fn scalar<T>() -> Layout {
    let (size, align) = (size_of::<T>(), align_of::<T>());
    Layout { size, align, members: &[], has_pointers: false, is_union: false }
}

pub(crate) const fn structure(members: &'static [Member]) -> Layout {
    lay_out(members, false)
}

pub(crate) const fn union(members: &'static [Member]) -> Layout {
    lay_out(members, true)
}

const fn lay_out(members: &'static [Member], is_union: bool) -> Layout {
    let mut layout = Layout { size: 0, align: 1, members, has_pointers: false, is_union };
    let mut index = 0;
    while index < members.len() {
        let (size, align) = members[index].size_and_align();
        let end = if is_union { size } else { layout.size.next_multiple_of(align) + size };
        layout.size = if end > layout.size { end } else { layout.size };
        layout.align = if align > layout.align { align } else { layout.align };
        layout.has_pointers |=
            !matches!(members[index], Member::Values(Layout { has_pointers: false, .. }, _));
        index += 1;
    }
    layout.size = layout.size.next_multiple_of(layout.align);
    layout
}

impl Member {
    pub(crate) const fn size_and_align(&self) -> (usize, usize) {
        match self {
            Self::Values(layout, count) => (layout.size * *count, layout.align),
            _ => (size_of::<usize>(), align_of::<usize>()),
        }
    }
}

impl Layout {
    /// Each member of a structure, after its offset.
    pub(crate) fn offsets(&self) -> impl Iterator<Item = (usize, &'static Member)> {
        self.members.iter().scan(0usize, |end, member| {
            let (size, align) = member.size_and_align();
            let offset = end.next_multiple_of(align);
            *end = offset + size;
            Some((offset, member))
        })
    }
}
