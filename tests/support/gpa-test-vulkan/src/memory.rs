//! Memory, and buffers that commands know by their address.

use ash::vk::{self, BufferUsageFlags2KHR as Usage, MemoryPropertyFlags as Properties};

use crate::Rig;

/// A buffer that lasts as long as its rig.
#[derive(Clone, Copy)]
pub struct Addressable {
    /// The buffer.
    pub handle: vk::Buffer,
    /// Where it starts.
    pub address: vk::DeviceAddress,
    pub(crate) memory: vk::DeviceMemory,
}

impl Rig {
    /// Memory with these properties, which the caller frees.
    pub fn allocate(&self, needs: vk::MemoryRequirements, flags: Properties) -> vk::DeviceMemory {
        unsafe { self.device.allocate_memory(&self.allocation(needs, flags), None) }.unwrap()
    }

    /// The description of such memory.
    pub fn allocation(
        &self,
        needs: vk::MemoryRequirements,
        flags: Properties,
    ) -> vk::MemoryAllocateInfo<'static> {
        let all = unsafe {
            self.instance.handle.get_physical_device_memory_properties(self.instance.gpu)
        };
        let fits = |&index: &u32| {
            needs.memory_type_bits >> index & 1 == 1
                && all.memory_types[index as usize].property_flags.contains(flags)
        };
        vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index((0..all.memory_type_count).find(fits).unwrap())
    }

    /// A buffer that holds `bytes`. It needs `VK_KHR_maintenance5`.
    pub fn addressable(&self, usage: Usage, bytes: &[u8]) -> Addressable {
        let size = bytes.len() as u64;
        let needs = vk::MemoryRequirements { size, alignment: 1, memory_type_bits: u32::MAX };
        let (buffer, offset) = self.create_buffer(usage, needs, Properties::HOST_COHERENT);
        unsafe {
            let mapped = self.device.map_memory(buffer.memory, offset, size, Default::default());
            mapped.unwrap().cast::<u8>().copy_from(bytes.as_ptr(), bytes.len());
        }
        buffer
    }

    /// The same for the device to fill, in memory that meets `needs`.
    pub fn addressable_in(&self, usage: Usage, needs: vk::MemoryRequirements) -> Addressable {
        self.create_buffer(usage, needs, Properties::empty()).0
    }

    /// The buffer, and how far into it its address lies.
    fn create_buffer(
        &self,
        usage: Usage,
        needs: vk::MemoryRequirements,
        properties: Properties,
    ) -> (Addressable, u64) {
        // No limit of a device asks for more than 256.
        let (device, alignment) = (&self.device, needs.alignment.max(256));
        let mut usage = vk::BufferUsageFlags2CreateInfoKHR::default()
            .usage(usage | Usage::SHADER_DEVICE_ADDRESS);
        let info =
            vk::BufferCreateInfo::default().size(needs.size + alignment).push_next(&mut usage);
        let mut addressed =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        unsafe {
            let handle = device.create_buffer(&info, None).unwrap();
            let mut all_needs = device.get_buffer_memory_requirements(handle);
            all_needs.memory_type_bits &= needs.memory_type_bits;
            let info = self.allocation(all_needs, properties).push_next(&mut addressed);
            let memory = device.allocate_memory(&info, None).unwrap();
            device.bind_buffer_memory(handle, memory, 0).unwrap();
            let start = device
                .get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(handle));
            let buffer = Addressable { handle, address: start.next_multiple_of(alignment), memory };
            self.scene.lock().buffers.push(buffer);
            (buffer, buffer.address - start)
        }
    }
}
