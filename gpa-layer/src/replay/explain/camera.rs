//! The replay that takes pictures: of each render pass's target, its overdraw, the pixels of its costliest
//! draws, and what is presented.
//!
//! Each draw runs twice. The first time it notes its fragments in a grid, and draws nothing.

use std::{collections::HashMap, sync::Arc};

use ash::vk;
use gpa_core::Picture;
use gpa_spirv::Grid;

use super::{
    Cache, Explanation,
    cache::{Change, GRID_SIDE},
    encode::{self, Cells},
    readback::Readback,
    targets::{Surface, Targets},
};
use crate::{
    measure::{BindPoint, RowDetails},
    replay::{
        Gpu, Reason,
        memory::Location,
        scratch::{Buffer, Scratch},
        shader_plan::LastSet,
        steps::Steps,
        variant::{Bound, Variant, in_parallel},
    },
};

/// The longest side of what is presented or holds a costly draw, and of other targets.
const LARGE: u32 = 960;
const SMALL: u32 = 320;
/// How many of a batch's render passes without a costly draw get pictures: its last ones.
const MOST_SMALL: usize = 48;
const HEADER_BYTES: u64 = 4 * Grid::WORDS as u64;

struct Pass {
    grid: Grid,
    area: [u32; 2],
    cells: Buffer,
    target: Option<Readback>,
    /// The commands that have a mark of their own, by its bit.
    marked: Vec<usize>,
}

struct Draw {
    own: Bound,
    variant: Arc<Variant>,
    /// If it has a mark, what notes its hidden fragments too.
    untested: Option<Arc<Variant>>,
    last_set: LastSet,
    render_pass: usize,
}

pub(crate) struct Camera {
    grid: vk::Buffer,
    /// These two have an entry for each of the batch's.
    render_passes: Vec<Option<Pass>>,
    commands: Vec<Option<Draw>>,
    presented: Option<Readback>,
}

impl Pass {
    unsafe fn new(
        targets: &Targets,
        side: u32,
        marked: Vec<usize>,
        scratch: &mut Scratch<'_>,
    ) -> Result<Self, Reason> {
        let vk::Rect2D { offset, extent } = targets.area;
        let area = [extent.width, extent.height].map(|side| side.max(1));
        let shift = area[0].max(area[1]).div_ceil(side.min(GRID_SIDE)).next_power_of_two().ilog2();
        let grid = Grid {
            origin: [offset.x as u32, offset.y as u32],
            size: area.map(|side| side.div_ceil(1 << shift)),
            shift,
            marks: 0,
        };
        let cells = scratch.buffer(cell_bytes(grid), Location::Host, Default::default())?;
        let mut surfaces = targets.to_show().into_iter();
        let target = surfaces
            .find_map(|surface| Readback::new(surface, targets.area, side, scratch).transpose())
            .transpose()?;
        Ok(Self { grid, area, cells, target, marked })
    }
}

fn cell_bytes(grid: Grid) -> u64 {
    4 * Grid::CELL_WORDS as u64 * u64::from(grid.size[0] * grid.size[1])
}

impl Camera {
    pub(super) unsafe fn new(
        explanation: &Explanation<'_>,
        presented: Option<vk::Image>,
        cache: &mut Cache,
        scratch: &mut Scratch<'_>,
    ) -> Result<Self, Reason> {
        let (context, count) = (explanation.context, explanation.render_passes.len());
        let objects = &*context.profiler.device.objects;
        if !context.gpu.families[context.family as usize]
            .queue_flags
            .contains(vk::QueueFlags::GRAPHICS)
        {
            return Err("its queue cannot scale images".into());
        }
        let (grid, address) = cache.grid(context)?;
        let draw = |at: usize| {
            explanation.commands[at].as_ref().ok().filter(|one| one.point == BindPoint::Graphics)
        };
        let mut render_passes = Vec::new();
        for (index, pass) in explanation.render_passes.iter().enumerate() {
            let chosen = explanation
                .chosen
                .iter()
                .copied()
                .filter(|&at| draw(at).is_some_and(|one| one.render_pass == Some(index)));
            let (side, is_wanted) = if chosen.clone().next().is_some() {
                (LARGE, true)
            } else {
                (SMALL, index + MOST_SMALL >= count)
            };
            // The mark cannot change inside a render pass.
            let marked =
                chosen.take(if pass.stays_whole { 0 } else { u32::BITS as usize }).collect();
            let begin = context.steps.at(Some(pass.position as u32)).filter(|_| is_wanted);
            render_passes.push(
                begin
                    .map(|begin| {
                        Pass::new(&Targets::of(&begin.call, objects), side, marked, scratch)
                    })
                    .transpose()?,
            );
        }
        let shown = |at| {
            draw(at).and_then(|one| {
                Some((one, one.render_pass.filter(|&pass| render_passes[pass].is_some())?))
            })
        };
        let all = 0..explanation.commands.len();
        let wanted = all
            .clone()
            .filter_map(shown)
            .map(|(one, _)| (&one.bound, Change::Coverage { address, is_tested: true }));
        let mut variants = cache.variants(context, wanted.collect())?.into_iter();
        let marked = Vec::from_iter(
            render_passes
                .iter()
                .flatten()
                .flat_map(|pass| &pass.marked)
                .filter_map(|&at| Some((at, draw(at)?))),
        );
        let wanted = marked
            .iter()
            .map(|(_, one)| (&one.bound, Change::Coverage { address, is_tested: false }));
        let untested = cache.variants(context, wanted.collect())?;
        let mut untested: HashMap<_, _> = marked.iter().map(|&(at, _)| at).zip(untested).collect();
        let commands = all.map(|at| {
            let (one, render_pass) = shown(at)?;
            Some(Draw {
                own: one.bound.clone(),
                variant: variants.next()?.ok()?,
                untested: untested.remove(&at).and_then(Result::ok),
                last_set: one.last_set,
                render_pass,
            })
        });
        let commands = commands.collect();
        let presented = presented
            .and_then(|image| Surface::of_image(objects, image, vk::ImageLayout::PRESENT_SRC_KHR));
        let presented = presented
            .map(|surface| Readback::new(surface, surface.size().into(), LARGE, scratch))
            .transpose()?
            .flatten();
        Ok(Self { grid, render_passes, commands, presented })
    }

    unsafe fn set_grid(&self, gpu: &Gpu, handle: vk::CommandBuffer, grid: Grid) {
        gpu.barrier(handle, &[], &[]);
        gpu.device.cmd_update_buffer(
            handle,
            self.grid,
            0,
            grid.words().map(u32::to_ne_bytes).as_flattened(),
        );
        gpu.barrier(handle, &[], &[]);
    }

    /// Precedes a render pass, and says whether that must be recorded in pieces.
    pub(crate) unsafe fn begin_render_pass(
        &self,
        gpu: &Gpu,
        handle: vk::CommandBuffer,
        index: usize,
    ) -> bool {
        let Some(pass) = &self.render_passes[index] else { return false };
        gpu.barrier(handle, &[], &[]);
        gpu.device.cmd_fill_buffer(handle, self.grid, HEADER_BYTES, cell_bytes(pass.grid), 0);
        self.set_grid(gpu, handle, pass.grid);
        !pass.marked.is_empty()
    }

    /// Records the command of this row, by `work`.
    pub(crate) unsafe fn record(
        &self,
        target @ (gpu, handle): (&Gpu, vk::CommandBuffer),
        steps: &Steps<'_>,
        index: usize,
        in_instance: &dyn Fn(&dyn Fn()),
        work: &dyn Fn(),
    ) {
        let Some(Draw { own, variant, untested, last_set, render_pass }) = &self.commands[index]
        else {
            return in_instance(work);
        };
        let marked = self.render_passes[*render_pass]
            .as_ref()
            .and_then(|pass| Some((pass.grid, pass.marked.iter().position(|&one| one == index)?)));
        marked.inspect(|&(grid, bit)| self.set_grid(gpu, handle, Grid { marks: 1 << bit, ..grid }));
        let first = untested.iter().chain([variant]).map(|one| &one.bound);
        in_instance(&|| last_set.draw_again(target, steps, (first.clone(), own), work));
        marked.inspect(|&(grid, _)| self.set_grid(gpu, handle, grid));
    }

    pub(crate) unsafe fn end_render_pass(
        &self,
        gpu: &Gpu,
        handle: vk::CommandBuffer,
        index: usize,
    ) {
        let Some(pass) = &self.render_passes[index] else { return };
        gpu.barrier(handle, &[], &[]);
        let region = vk::BufferCopy::default().src_offset(HEADER_BYTES).size(cell_bytes(pass.grid));
        gpu.device.cmd_copy_buffer(handle, self.grid, pass.cells.handle, &[region]);
        pass.target.iter().for_each(|target| target.record(gpu, handle));
    }

    pub(crate) unsafe fn end_batch(&self, gpu: &Gpu, handle: vk::CommandBuffer) {
        self.presented.iter().for_each(|presented| presented.record(gpu, handle));
    }

    /// Follows the replay.
    pub(super) unsafe fn add_pictures(&self, details: &mut RowDetails) -> Result<(), Reason> {
        let encode = |(index, pass): (usize, &Pass)| {
            let cells =
                Cells { grid: pass.grid, area: pass.area, all: pass.cells.words().as_chunks().0 };
            let target = pass.target.as_ref().and_then(|target| encode::target(target.pixels()?));
            let marked =
                pass.marked.iter().zip(0..).filter(|&(&at, _)| self.commands[at].is_some());
            let coverage =
                marked.map(|(&at, bit)| (Picture::COVERAGE, at, cells.coverage(1 << bit)));
            Vec::from_iter(
                [(Picture::TARGET, index, target), (Picture::OVERDRAW, index, cells.overdraw())]
                    .into_iter()
                    .chain(coverage),
            )
        };
        let passes = self
            .render_passes
            .iter()
            .enumerate()
            .filter_map(|(index, pass)| Some((index, pass.as_ref()?)));
        for (key, index, picture) in in_parallel(passes.collect(), encode)?.into_iter().flatten() {
            let rows = if key == Picture::COVERAGE {
                &mut details.commands
            } else {
                &mut details.render_passes
            };
            rows[index]
                .extend(picture.as_ref().map(|picture| (key, format!("{:016x}", picture.hash))));
            details.pictures.extend(picture);
        }
        details.presented =
            self.presented.as_ref().and_then(|presented| encode::target(presented.pixels()?));
        Ok(())
    }
}
