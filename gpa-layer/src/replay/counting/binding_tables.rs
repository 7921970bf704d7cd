//! Copies of shader binding tables, with the handles of an instrumented ray-tracing pipeline.
//!
//! The GPU may write a table, so one more replay reads each just before it is used.

use std::collections::HashMap;

use ash::vk::{self, Handle, StridedDeviceAddressRegionKHR as Region};

use super::Functions;
use crate::{
    call::{Call, Pointer},
    replay::{
        Gpu, Reason,
        gpu::failed,
        memory::Location,
        scratch::{Buffer, Scratch},
    },
    state::{Details, Objects},
};

/// The tables of one command: for rays, misses, hits and callables.
pub(super) struct BindingTables {
    /// Where each lies in `buffer`, on the device.
    regions: [Region; 4],
    /// For each that is not empty, its buffer of the program's, and its stride.
    sources: Vec<(vk::Buffer, vk::BufferCopy, u64)>,
    buffer: Buffer,
    /// The handle of each group of the instrumented pipeline, by that of the program's.
    handles: HashMap<Vec<u8>, Vec<u8>>,
}

/// Those of a command that traces rays.
pub(super) fn tables_of(call: &mut Call) -> Option<[&mut Pointer; 4]> {
    match call {
        Call::TraceRaysKHR {
            pRaygenShaderBindingTable: a,
            pMissShaderBindingTable: b,
            pHitShaderBindingTable: c,
            pCallableShaderBindingTable: d,
            ..
        }
        | Call::TraceRaysIndirectKHR {
            pRaygenShaderBindingTable: a,
            pMissShaderBindingTable: b,
            pHitShaderBindingTable: c,
            pCallableShaderBindingTable: d,
            ..
        } => Some([a, b, c, d]),
        _ => None,
    }
}

/// The buffer that has the most of a table, with the table's offset there and the bytes that it has.
fn find_buffer(objects: &Objects, table: Region) -> Option<(vk::Buffer, u64, u64)> {
    let holders = objects.find_all(|handle, details| {
        let Details::Buffer(buffer) = details else { return None };
        let offset = table
            .device_address
            .checked_sub(buffer.address?)
            .filter(|&offset| offset < buffer.size)?;
        Some((vk::Buffer::from_raw(handle), offset, table.size.min(buffer.size - offset)))
    });
    holders.into_iter().max_by_key(|&(.., size)| size)
}

impl BindingTables {
    /// `pipelines` are the program's and the instrumented one.
    pub(super) unsafe fn new(
        (functions, objects): (&Functions, &Objects),
        scratch: &mut Scratch<'_>,
        tables: [&mut Pointer; 4],
        pipelines: [vk::Pipeline; 2],
    ) -> Result<Self, Reason> {
        let (mut regions, (handle_size, alignment)) =
            (tables.map(|table| *table.get::<Region>()), functions.group_handles);
        let size = regions.iter().map(|region| region.size + region.stride + alignment).sum();
        let usage = vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR
            | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        let buffer = scratch.buffer(size, Location::Host, usage)?;
        let (start, mut sources) = (functions.address(buffer.handle), Vec::new());
        let mut end = start;
        for region in
            regions.iter_mut().filter(|region| region.size > 0 && region.device_address != 0)
        {
            let (source, src_offset, size) = find_buffer(objects, *region)
                .ok_or("its shader binding table lies in no known buffer")?;
            region.device_address = end.next_multiple_of(alignment);
            end = region.device_address + region.size;
            sources.push((
                source,
                vk::BufferCopy { src_offset, dst_offset: region.device_address - start, size },
                region.stride,
            ));
        }
        let groups =
            objects.shaders(pipelines[0]).recipe.map_or(0, |recipe| recipe.shader_groups());
        let [own, replaced] = pipelines.map(|pipeline| {
            let all = functions.rays.get_ray_tracing_shader_group_handles(
                pipeline,
                0,
                groups,
                groups as usize * handle_size,
            );
            all.map_err(failed("vkGetRayTracingShaderGroupHandlesKHR"))
        });
        let handles = own?
            .chunks(handle_size)
            .map(Vec::from)
            .zip(replaced?.chunks(handle_size).map(Vec::from))
            .collect();
        Ok(Self { regions, sources, buffer, handles })
    }

    /// Precedes the command in the replay that reads them.
    pub(super) unsafe fn copy(&self, gpu: &Gpu, handle: vk::CommandBuffer) {
        gpu.barrier(handle, &[], &[]);
        self.sources.iter().for_each(|&(source, region, _)| {
            gpu.device.cmd_copy_buffer(handle, source, self.buffer.handle, &[region])
        });
        gpu.barrier(handle, &[], &[]);
    }

    /// Follows that replay.
    pub(super) unsafe fn replace_handles(&self) {
        let (_, bytes, _) = self.buffer.words().align_to_mut::<u8>();
        let size = self.handles.keys().next().map_or(0, Vec::len);
        for &(_, region, stride) in &self.sources {
            let table = &mut bytes[region.dst_offset as usize..][..region.size as usize];
            let records = table.chunks_mut(if stride == 0 { usize::MAX } else { stride as usize });
            for handle in records.filter_map(|record| record.get_mut(..size)) {
                self.handles.get(handle).inspect(|replaced| handle.copy_from_slice(replaced));
            }
        }
    }

    /// The command with these tables.
    pub(super) fn put_in(&self, mut call: Call) -> Call {
        tables_of(&mut call)
            .into_iter()
            .flatten()
            .zip(&self.regions)
            .for_each(|(table, own)| *table = Pointer::to(own));
        call
    }
}
