//! Buffers of words.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use gpa_vulkan::ash::{
    Device,
    vk::{self, BufferUsageFlags as Usage, MemoryPropertyFlags as Properties},
};

use super::{Descriptor, Objects};
use crate::subject::bytes;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Memory {
    Mapped,
    Unmapped,
}

pub(crate) struct Buffer {
    pub(crate) handle: vk::Buffer,
    pub(crate) size: u64,
    /// Empty if it is not mapped. It is valid as long as the buffer.
    pub(crate) words: &'static [AtomicU32],
}

/// Arbitrary words, whose bytes leave room for blending.
pub(crate) fn noise(seed: u32, words: usize) -> Vec<u32> {
    let word =
        |index: u32| (index + seed * 4099).wrapping_mul(0x9e37_79b9).rotate_left(9) & 0x7f7f_7f7f;
    (1..=words as u32).map(word).collect()
}

impl Buffer {
    pub(crate) fn range(&self, offset: u64, range: u64) -> Descriptor {
        Descriptor { buffer: vk::DescriptorBufferInfo { buffer: self.handle, offset, range } }
    }

    pub(crate) fn whole(&self) -> Descriptor {
        self.range(0, vk::WHOLE_SIZE)
    }
}

impl Objects<'_> {
    pub(crate) fn allocate(&self, needs: vk::MemoryRequirements, kind: Memory) -> vk::DeviceMemory {
        let properties = match kind {
            Memory::Mapped => Properties::HOST_VISIBLE | Properties::HOST_COHERENT,
            Memory::Unmapped => Properties::DEVICE_LOCAL,
        };
        let mut addressed =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let mut info = self.rig.allocation(needs, properties);
        if self.usage.contains(Usage::SHADER_DEVICE_ADDRESS) {
            info = info.push_next(&mut addressed);
        }
        self.keep(unsafe { self.device.allocate_memory(&info, None) }, Device::free_memory)
    }

    pub(crate) fn map(
        &self,
        memory: vk::DeviceMemory,
        offset: u64,
        size: u64,
    ) -> &'static [AtomicU32] {
        unsafe {
            let start = self.device.map_memory(memory, offset, size, Default::default()).unwrap();
            std::slice::from_raw_parts(start.cast(), size as usize / 4)
        }
    }

    /// A buffer without memory. All `families` share it, if there are any.
    pub(crate) fn unbound_buffer(&self, size: u64, families: &[u32]) -> vk::Buffer {
        let usage = Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST
            | Usage::STORAGE_BUFFER
            | Usage::STORAGE_TEXEL_BUFFER
            | Usage::INDEX_BUFFER
            | Usage::INDIRECT_BUFFER;
        let mut info = vk::BufferCreateInfo::default().size(size).usage(usage | self.usage);
        if !families.is_empty() {
            info = info.sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(families);
        }
        self.keep(unsafe { self.device.create_buffer(&info, None) }, Device::destroy_buffer)
    }

    pub(crate) fn buffer(&self, kind: Memory, contents: &[u32]) -> Buffer {
        self.shared_buffer(kind, contents, &[])
    }

    /// As a suballocated buffer does, it lies at an offset in its memory.
    pub(crate) fn shared_buffer(&self, kind: Memory, contents: &[u32], families: &[u32]) -> Buffer {
        let (device, size) = (self.device, 4 * contents.len() as u64);
        let (handle, mut words) = (self.unbound_buffer(size, families), &[][..]);
        let needs = unsafe { device.get_buffer_memory_requirements(handle) };
        let offset = needs.alignment.max(1024);
        let memory = self.allocate(needs.size(needs.size + offset), kind);
        unsafe { device.bind_buffer_memory(handle, memory, offset) }.unwrap();
        if kind == Memory::Mapped {
            words = self.map(memory, offset, size);
            words.iter().zip(contents).for_each(|(word, &value)| word.store(value, Relaxed));
        } else {
            self.run(|commands| unsafe {
                device.cmd_update_buffer(commands, handle, 0, &bytes(contents))
            });
        }
        Buffer { handle, size, words }
    }

    pub(crate) fn address(&self, buffer: &Buffer) -> vk::DeviceAddress {
        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer.handle);
        unsafe { self.device.get_buffer_device_address(&info) }
    }

    pub(crate) fn texels(&self, buffer: &Buffer, offset: u64, range: u64) -> Descriptor {
        let info = vk::BufferViewCreateInfo::default().format(vk::Format::R32_UINT);
        let info = info.buffer(buffer.handle).offset(offset).range(range);
        let created = unsafe { self.device.create_buffer_view(&info, None) };
        Descriptor { texels: self.keep(created, Device::destroy_buffer_view) }
    }

    pub(crate) fn read(&self, buffer: &Buffer) -> Vec<u32> {
        if !buffer.words.is_empty() {
            return buffer.words.iter().map(|word| word.load(Relaxed)).collect();
        }
        let copy = self.buffer(Memory::Mapped, &vec![0; buffer.size as usize / 4]);
        let region = [vk::BufferCopy::default().size(buffer.size)];
        self.run(|commands| unsafe {
            self.device.cmd_copy_buffer(commands, buffer.handle, copy.handle, &region)
        });
        self.read(&copy)
    }
}
