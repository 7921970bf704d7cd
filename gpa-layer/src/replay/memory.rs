//! Device memory for what replay saves. It is kept from one batch to the next, until the frame ends.

use ash::vk::{self, MemoryPropertyFlags as Property};

use super::{Gpu, Reason};
use crate::state::{Details, Objects};

const MIB: u64 = 1 << 20;
const SMALLEST_BLOCK: u64 = 16 * MIB;
/// So much may be taken of any heap, since some drivers state less than they give.
const ALWAYS_ALLOWED: u64 = 256 * MIB;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Location {
    Device,
    /// Mapped and coherent.
    Host,
}

struct Block {
    memory: vk::DeviceMemory,
    type_index: u32,
    size: u64,
    used: u64,
    /// The address of its mapping, or 0.
    mapping: usize,
}

pub(super) struct Allocation {
    pub(super) memory: vk::DeviceMemory,
    pub(super) offset: u64,
    pub(super) address: usize,
}

#[derive(Default)]
pub(super) struct Blocks(Vec<Block>);

impl Blocks {
    pub(super) unsafe fn allocate(
        &mut self,
        (gpu, objects): (&Gpu, &Objects),
        needs: vk::MemoryRequirements,
        location: Location,
    ) -> Result<Allocation, Reason> {
        let too_large = || "what it may write does not fit in memory a second time".to_owned();
        let type_index =
            memory_type(gpu, needs.memory_type_bits, location).ok_or_else(too_large)?;
        // Buffers and images lie side by side.
        let alignment = needs.alignment.max(gpu.limits.buffer_image_granularity).max(8);
        let has_room = |block: &Block| {
            block.type_index == type_index
                && block.used.next_multiple_of(alignment).saturating_add(needs.size) <= block.size
        };
        let block = match self.0.iter().position(has_room) {
            Some(position) => &mut self.0[position],
            None => {
                let block =
                    self.new_block((gpu, objects), type_index, needs.size.max(SMALLEST_BLOCK));
                self.0.push_mut(block.ok_or_else(too_large)?)
            }
        };
        if location == Location::Host && block.mapping == 0 {
            let mapping =
                gpu.device.map_memory(block.memory, 0, vk::WHOLE_SIZE, Default::default());
            block.mapping = mapping.map_err(|_| too_large())?.expose_provenance();
        }
        let offset = block.used.next_multiple_of(alignment);
        block.used = offset + needs.size;
        Ok(Allocation { memory: block.memory, offset, address: block.mapping + offset as usize })
    }

    /// It leaves a quarter of what the program does not use of the heap, for the program to grow.
    unsafe fn new_block(
        &mut self,
        (gpu, objects): (&Gpu, &Objects),
        type_index: u32,
        size: u64,
    ) -> Option<Block> {
        let heap_of = |index: u32| {
            gpu.memory.memory_types.get(index as usize).map(|one| one.heap_index as usize)
        };
        let heap = heap_of(type_index)?;
        let too_small =
            self.0.extract_if(.., |block| block.used == 0 && block.type_index == type_index);
        too_small.for_each(|block| gpu.device.free_memory(block.memory, None));
        let of_program = objects.find_all(|_, details| match details {
            Details::Memory(memory) if heap_of(memory.type_index) == Some(heap) => {
                Some(memory.size)
            }
            _ => None,
        });
        let free = gpu.memory.memory_heaps[heap].size.saturating_sub(of_program.into_iter().sum());
        let own: u64 = self
            .0
            .iter()
            .filter(|one| heap_of(one.type_index) == Some(heap))
            .map(|one| one.size)
            .sum();
        if own.saturating_add(size) > ALWAYS_ALLOWED.max(free / 4 * 3) {
            return None;
        }
        let mut info =
            vk::MemoryAllocateInfo::default().allocation_size(size).memory_type_index(type_index);
        let mut addressed =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        if gpu.counting.is_some() {
            info = info.push_next(&mut addressed);
        }
        let memory = gpu.device.allocate_memory(&info, None).ok()?;
        Some(Block { memory, type_index, size, used: 0, mapping: 0 })
    }

    /// Follows the destruction of all that lay in them.
    pub(super) fn reset(&mut self) {
        self.0.iter_mut().for_each(|block| block.used = 0);
    }

    pub(super) unsafe fn free(&mut self, gpu: &Gpu) {
        self.0.drain(..).for_each(|block| gpu.device.free_memory(block.memory, None));
    }

    /// For memory that the GPU may still use.
    pub(super) fn leak(&mut self) {
        self.0.clear();
    }
}

fn memory_type(gpu: &Gpu, allowed: u32, location: Location) -> Option<u32> {
    let (needed, preferred) = match location {
        Location::Device => (Property::empty(), Property::DEVICE_LOCAL),
        Location::Host => (Property::HOST_VISIBLE | Property::HOST_COHERENT, Property::HOST_CACHED),
    };
    let ordinary = Property::DEVICE_LOCAL
        | Property::HOST_VISIBLE
        | Property::HOST_COHERENT
        | Property::HOST_CACHED;
    let all = (0u32..)
        .zip(gpu.memory.memory_types_as_slice())
        .map(|(index, one)| (index, one.property_flags));
    let usable = all.filter(|&(index, flags)| {
        allowed >> index & 1 == 1 && flags.contains(needed) && ordinary.contains(flags)
    });
    usable.min_by_key(|(_, flags)| !flags.contains(preferred)).map(|(index, _)| index)
}
