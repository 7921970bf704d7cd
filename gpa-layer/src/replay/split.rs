//! Recording each draw of a multi-draw or an indirect draw by itself.
//!
//! One replay copies the arguments of indirect draws, so that every pass draws the same. Where a
//! shader reads `gl_DrawID`, a draw is an indirect one that follows as many empty ones as it had
//! draws before it.

use std::{
    collections::{BTreeMap, HashSet},
    ops::Range,
};

use ash::vk;

use super::{
    Gpu, Reason,
    memory::Location,
    scratch::{Buffer, Scratch},
    steps::Steps,
};
use crate::{call::Call, measure::SingleDraw, protocol::Job, state::Objects};

/// The most draws of a command that is split with empty draws, whose number grows with the square.
const MAX_NUMBERED_DRAWS: usize = 2048;

/// Turns on, as far as the device has them, the features that numbered draws need.
pub(crate) fn enable_features(
    supported: &vk::PhysicalDeviceFeatures,
    features: &mut vk::PhysicalDeviceFeatures,
) {
    features.multi_draw_indirect |= supported.multi_draw_indirect;
    features.draw_indirect_first_instance |= supported.draw_indirect_first_instance;
}

pub(super) fn is_wanted(job: &Job) -> bool {
    job.split_draws && !job.regions_only
}

pub(super) fn has_several_draws(call: &Call) -> bool {
    Indirect::of(call).is_some()
        || matches!(call, Call::DrawMultiEXT { .. } | Call::DrawMultiIndexedEXT { .. })
}

pub(super) fn applies_to(steps: &Steps<'_>) -> bool {
    steps.commands(0).any(|(_, command)| has_several_draws(&command.call))
}

/// Where an indirect draw's arguments lie.
#[derive(Clone, Copy)]
struct Indirect {
    /// A draw of its kind.
    empty: SingleDraw,
    buffer: vk::Buffer,
    offset: u64,
    stride: u32,
    most: u32,
    count: Option<(vk::Buffer, u64)>,
}

fn words(draw: &mut SingleDraw) -> &mut [u32] {
    match draw {
        SingleDraw::Vertices(words) => words,
        SingleDraw::Indexed(words) => words,
        SingleDraw::Meshes(words) => words,
    }
}

impl Indirect {
    fn of(call: &Call) -> Option<Self> {
        use Call::*;
        let empty = match call {
            DrawIndirect { .. } | DrawIndirectCount { .. } => SingleDraw::Vertices([0; 4]),
            DrawIndexedIndirect { .. } | DrawIndexedIndirectCount { .. } => {
                SingleDraw::Indexed([0; 5])
            }
            _ => SingleDraw::Meshes([0; 3]),
        };
        match *call {
            DrawIndirect { buffer, offset, drawCount: most, stride }
            | DrawIndexedIndirect { buffer, offset, drawCount: most, stride }
            | DrawMeshTasksIndirectEXT { buffer, offset, drawCount: most, stride } => {
                Some(Self { empty, buffer, offset, stride, most, count: None })
            }
            DrawIndirectCount {
                buffer,
                offset,
                countBuffer,
                countBufferOffset,
                maxDrawCount: most,
                stride,
            }
            | DrawIndexedIndirectCount {
                buffer,
                offset,
                countBuffer,
                countBufferOffset,
                maxDrawCount: most,
                stride,
            }
            | DrawMeshTasksIndirectCountEXT {
                buffer,
                offset,
                countBuffer,
                countBufferOffset,
                maxDrawCount: most,
                stride,
            } => Some(Self {
                empty,
                buffer,
                offset,
                stride,
                most,
                count: Some((countBuffer, countBufferOffset)),
            }),
            _ => None,
        }
    }

    fn size_of_one(mut self) -> u64 {
        4 * words(&mut self.empty).len() as u64
    }

    fn size(&self) -> u64 {
        self.most
            .checked_sub(1)
            .map_or(0, |last| u64::from(last) * u64::from(self.stride) + self.size_of_one())
    }
}

/// The draws of one command.
#[derive(Default)]
pub(super) struct Draws {
    pub(super) all: Vec<SingleDraw>,
    is_numbered: bool,
    /// If they are numbered: the buffer with each after its empty draws, and where the first lies.
    numbered: Option<(vk::Buffer, u64)>,
}

pub(super) struct Split {
    /// By the position of the command.
    draws: BTreeMap<usize, Draws>,
    /// Those that are indirect, each with the place of its count in `arguments`, which its draws follow.
    indirect: BTreeMap<usize, (Indirect, u64)>,
    arguments: Option<Buffer>,
}

impl Split {
    pub(super) unsafe fn new(
        steps: &Steps<'_>,
        objects: &Objects,
        numbered: &HashSet<usize>,
        scratch: &mut Scratch<'_>,
    ) -> Result<Self, Reason> {
        let (mut draws, mut indirect, mut size) = (BTreeMap::new(), BTreeMap::new(), 0);
        for (position, command) in
            steps.commands(0).filter(|(_, command)| has_several_draws(&command.call))
        {
            let (all, is_numbered) = (direct_draws(&command.call), numbered.contains(&position));
            draws.insert(position, Draws { all, is_numbered, numbered: None });
            let Some(mut one) = Indirect::of(&command.call) else { continue };
            // The most that a count allows may lie beyond the buffer.
            let room = objects
                .buffer(one.buffer, |buffer| buffer.size)
                .unwrap_or(0)
                .checked_sub(one.offset + one.size_of_one());
            let fitting = room.map_or(0, |room| {
                room.checked_div(one.stride.into()).map_or(u64::MAX, |more| more + 1)
            });
            one.most = fitting.min(one.most.into()) as u32;
            indirect.insert(position, (one, size));
            size += 4 + one.size().next_multiple_of(4);
        }
        let arguments = (size > 0)
            .then(|| scratch.buffer(size, Location::Host, Default::default()))
            .transpose()?;
        Ok(Self { draws, indirect, arguments })
    }

    pub(super) fn needs_arguments(&self) -> bool {
        self.arguments.is_some()
    }

    /// Copies the arguments of the draws at these positions, whose render pass has just ended.
    pub(super) unsafe fn copy_arguments(
        &self,
        gpu: &Gpu,
        handle: vk::CommandBuffer,
        positions: Range<usize>,
    ) {
        let Some(target) = self.arguments else { return };
        let copy = |(buffer, src_offset), dst_offset, size| {
            gpu.device.cmd_copy_buffer(
                handle,
                buffer,
                target.handle,
                &[vk::BufferCopy { src_offset, dst_offset, size }],
            );
        };
        gpu.barrier(handle, &[], &[]);
        for (_, &(one, place)) in
            self.indirect.range(positions).filter(|(_, (one, _))| one.most > 0)
        {
            one.count.inspect(|&count| copy(count, place, 4));
            copy((one.buffer, one.offset), place + 4, one.size());
        }
        gpu.barrier(handle, &[], &[]);
    }

    /// Follows the replay that copied them. It returns a warning if a command stays whole.
    pub(super) unsafe fn prepare(
        &mut self,
        scratch: &mut Scratch<'_>,
    ) -> Result<Option<String>, Reason> {
        let arguments = self.arguments.map_or(&[][..], |buffer| buffer.words());
        for (position, &(one, place)) in &self.indirect {
            let own = &arguments[(place / 4) as usize..];
            let draw = |index: u32| {
                let (mut draw, first) = (one.empty, 1 + index as usize * (one.stride / 4) as usize);
                words(&mut draw)
                    .iter_mut()
                    .zip(&own[first..])
                    .for_each(|(word, read)| *word = *read);
                draw
            };
            let count = one.count.map_or(one.most, |_| own[0].min(one.most));
            self.draws.entry(*position).or_default().all = (0..count).map(draw).collect();
        }
        let most = if scratch.gpu.can_number_draws() { MAX_NUMBERED_DRAWS } else { 1 };
        let too_many =
            self.draws.extract_if(.., |_, one| one.is_numbered && one.all.len() > most).count();
        self.draws.retain(|_, one| !one.all.is_empty());
        self.upload_numbered(scratch)?;
        Ok((too_many > 0).then(|| {
            format!("a command of more than {most} draws whose shaders read gl_DrawID is not split")
        }))
    }

    unsafe fn upload_numbered(&mut self, scratch: &mut Scratch<'_>) -> Result<(), Reason> {
        let mut all: Vec<_> =
            self.draws.values_mut().filter(|one| one.is_numbered && one.all.len() > 1).collect();
        let size_of = |one: &mut Draws| {
            (2 * one.all.len() * (one.all.len() + 1) * words(&mut one.all[0]).len()) as u64
        };
        let size = all.iter_mut().map(|one| size_of(one)).sum();
        if size == 0 {
            return Ok(());
        }
        let source = scratch.buffer(size, Location::Host, Default::default())?;
        let target =
            scratch.buffer(size, Location::Device, vk::BufferUsageFlags::INDIRECT_BUFFER)?.handle;
        let (table, mut end) = (source.words(), 0);
        table.fill(0);
        for one in all {
            one.numbered = Some((target, 4 * end as u64));
            for (draws, draw) in (1..).zip(one.all.iter_mut().map(words)) {
                end += draws * draw.len();
                table[end - draw.len()..end].copy_from_slice(draw);
            }
        }
        let device = &scratch.gpu.device;
        scratch.run_once(|handle| {
            device.cmd_copy_buffer(
                handle,
                source.handle,
                target,
                &[vk::BufferCopy::default().size(size)],
            )
        })
    }

    /// Those of the command at a position, if it is split.
    pub(super) fn draws(&self, position: usize) -> Option<&Draws> {
        self.draws.get(&position)
    }
}

/// Those of a multi-draw.
unsafe fn direct_draws(call: &Call) -> Vec<SingleDraw> {
    match *call {
        Call::DrawMultiEXT { drawCount, pVertexInfo, instanceCount, firstInstance, stride } => {
            let draw = |[first, count]: [u32; 2]| {
                SingleDraw::Vertices([count, instanceCount, first, firstInstance])
            };
            (0..drawCount).map(|index| draw(pVertexInfo.strided(index, stride))).collect()
        }
        Call::DrawMultiIndexedEXT {
            drawCount,
            pIndexInfo,
            instanceCount,
            firstInstance,
            stride,
            pVertexOffset,
        } => {
            let shared = pVertexOffset.array::<u32>(1).first().copied();
            let draw = |[first, count, offset]: [u32; 3]| {
                SingleDraw::Indexed([
                    count,
                    instanceCount,
                    first,
                    shared.unwrap_or(offset),
                    firstInstance,
                ])
            };
            (0..drawCount).map(|index| draw(pIndexInfo.strided(index, stride))).collect()
        }
        _ => Vec::new(),
    }
}

impl Draws {
    pub(super) unsafe fn record(&self, gpu: &Gpu, handle: vk::CommandBuffer, index: u32) {
        let (mut draw, device) = (self.all[index as usize], &gpu.device);
        let (size, count) = (4 * words(&mut draw).len() as u32, index + 1);
        let before = u64::from(size) * u64::from(index) * u64::from(count) / 2;
        match (draw, self.numbered.map(|(buffer, first)| (buffer, first + before))) {
            (SingleDraw::Vertices(_), Some((buffer, offset))) => {
                device.cmd_draw_indirect(handle, buffer, offset, count, size)
            }
            (SingleDraw::Indexed(_), Some((buffer, offset))) => {
                device.cmd_draw_indexed_indirect(handle, buffer, offset, count, size)
            }
            (SingleDraw::Meshes(_), Some((buffer, offset))) => {
                gpu.record(
                    handle,
                    Call::DrawMeshTasksIndirectEXT {
                        buffer,
                        offset,
                        drawCount: count,
                        stride: size,
                    },
                );
            }
            (SingleDraw::Vertices([count, instances, first, instance]), None) => {
                device.cmd_draw(handle, count, instances, first, instance)
            }
            (SingleDraw::Indexed([count, instances, first, offset, instance]), None) => {
                device.cmd_draw_indexed(handle, count, instances, first, offset as i32, instance);
            }
            (SingleDraw::Meshes([x, y, z]), None) => {
                gpu.record(
                    handle,
                    Call::DrawMeshTasksEXT { groupCountX: x, groupCountY: y, groupCountZ: z },
                );
            }
        }
    }
}
