//! Buffers, images and the memory that they lie in.

use std::{collections::BTreeSet, ops::Range};

use ash::vk::{self, Handle};

use super::{Details, Objects, image::Image};

/// Where a resource's bytes are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Backing {
    /// It has not been bound, or its memory has been freed.
    #[default]
    None,
    Memory(vk::DeviceMemory, Range<u64>),
    /// In a swapchain, in several planes, or in sparse blocks.
    Elsewhere,
}

#[derive(Clone)]
pub(crate) struct Buffer {
    pub(crate) size: u64,
    /// The low bits of its usage.
    pub(crate) usage: vk::BufferUsageFlags,
    pub(crate) is_concurrent: bool,
    pub(crate) is_protected: bool,
    pub(crate) backing: Backing,
    /// Its device address, once the program has asked for that.
    pub(crate) address: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Resource {
    Buffer(vk::Buffer),
    Image(vk::Image),
}

pub(crate) struct Memory {
    pub(crate) size: u64,
    pub(crate) type_index: u32,
    pub(crate) is_mapped: bool,
    /// Whether it was imported or can be exported, so that others may write it.
    pub(crate) is_external: bool,
    pub(crate) bound: BTreeSet<Resource>,
}

impl Objects {
    pub(crate) fn buffer<T>(
        &self,
        handle: vk::Buffer,
        act: impl FnOnce(&mut Buffer) -> T,
    ) -> Option<T> {
        self.change(handle, |details| match details {
            Details::Buffer(buffer) => Some(act(buffer)),
            _ => None,
        })
    }

    pub(crate) fn image<T>(
        &self,
        handle: vk::Image,
        act: impl FnOnce(&mut Image) -> T,
    ) -> Option<T> {
        self.change(handle, |details| match details {
            Details::Image(image) => Some(act(image)),
            _ => None,
        })
    }

    pub(crate) fn memory<T>(
        &self,
        handle: vk::DeviceMemory,
        act: impl FnOnce(&mut Memory) -> T,
    ) -> Option<T> {
        self.change(handle, |details| match details {
            Details::Memory(memory) => Some(act(memory)),
            _ => None,
        })
    }

    /// An image view's image, and its part of that.
    pub(crate) fn view(
        &self,
        view: vk::ImageView,
    ) -> Option<(vk::Image, vk::ImageSubresourceRange)> {
        self.get(view, |details| match *details {
            Details::ImageView { image, range } => Some((image, range)),
            _ => None,
        })
    }

    /// The bytes behind a buffer view or an acceleration structure: buffer, offset and size.
    pub(crate) fn buffer_part(&self, handle: impl Handle) -> Option<(vk::Buffer, u64, u64)> {
        self.get(handle, |details| match *details {
            Details::BufferPart { buffer, offset, size } => Some((buffer, offset, size)),
            _ => None,
        })
    }

    pub(crate) fn backing(&self, resource: Resource) -> Option<Backing> {
        match resource {
            Resource::Buffer(buffer) => self.buffer(buffer, |buffer| buffer.backing.clone()),
            Resource::Image(image) => self.image(image, |image| image.backing.clone()),
        }
    }

    pub(crate) fn bind(&self, resource: Resource, backing: Backing) {
        if let Backing::Memory(memory, _) = backing {
            self.memory(memory, |memory| memory.bound.insert(resource));
        }
        match resource {
            Resource::Buffer(buffer) => self.buffer(buffer, |buffer| buffer.backing = backing),
            Resource::Image(image) => self.image(image, |image| image.backing = backing),
        };
    }

    /// The other resources that lie in these bytes of a memory, each with all of its own.
    pub(crate) fn overlapping(
        &self,
        own: Resource,
        memory: vk::DeviceMemory,
        bytes: &Range<u64>,
    ) -> Vec<(Resource, Range<u64>)> {
        let bound = self.memory(memory, |memory| memory.bound.clone()).unwrap_or_default();
        let others = bound.into_iter().filter(|&other| other != own);
        let overlap = |other| match self.backing(other)? {
            Backing::Memory(_, its) if its.start < bytes.end && bytes.start < its.end => {
                Some((other, its))
            }
            _ => None,
        };
        others.filter_map(overlap).collect()
    }

    /// Follows the removal of an object, which memory and its resources know of each other.
    pub(super) fn unbind(&self, handle: u64, removed: &Details) {
        let (resource, backing) = match removed {
            Details::Buffer(buffer) => {
                (Resource::Buffer(Handle::from_raw(handle)), &buffer.backing)
            }
            Details::Image(image) => (Resource::Image(Handle::from_raw(handle)), &image.backing),
            Details::Memory(memory) => {
                return memory
                    .bound
                    .iter()
                    .for_each(|&resource| self.bind(resource, Backing::None));
            }
            _ => return,
        };
        if let Backing::Memory(memory, _) = *backing {
            self.memory(memory, |memory| memory.bound.remove(&resource));
        }
    }
}
