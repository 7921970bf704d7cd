//! Random submissions. Each seed has resources of its own, and prints its steps and its digest.

mod compute;
mod rendering;
mod submissions;
mod transfers;

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
};

use gpa_vulkan::ash::vk::{self, ImageLayout as Layout, ImageUsageFlags as Usage};

use super::tools::*;

/// The bytes of each buffer.
const BUFFER_SIZE: u64 = 4096;
/// No device needs a descriptor's offset to be aligned to more.
const ALIGNMENT: u64 = 256;

/// What all seeds share, because it is slow to create.
struct Pipelines<'a> {
    objects: &'a Objects<'a>,
    kernels: RefCell<HashMap<Shader, Kernel>>,
    graphics: RefCell<HashMap<rendering::Key, vk::Pipeline>>,
}

struct Program<'a> {
    objects: &'a Objects<'a>,
    pipelines: &'a Pipelines<'a>,
    state: Cell<u64>,
    is_in_secondary: Cell<bool>,
    /// Whether its indirect draws have a count. Lavapipe applies a count to later draws that have none.
    has_draw_counts: bool,
    buffers: [Buffer; 4],
    /// Written by [`Shader::Arguments`] alone, so that it stays valid.
    arguments: Buffer,
    /// Three levels of two layers each.
    colors: [Image; 2],
    multisampled: Image,
    depth: Image,
}

/// `seeds` is a range, such as `0..8`.
pub(super) fn play(shared: &Objects<'_>, seeds: &str) {
    let (first, end) = seeds.split_once("..").unwrap();
    let pipelines =
        &Pipelines { objects: shared, kernels: Default::default(), graphics: Default::default() };
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        println!("seed {seed}");
        let objects = &Objects::new(shared.rig, Default::default());
        let color = image_info(COLOR, Usage::COLOR_ATTACHMENT | Usage::SAMPLED | Usage::STORAGE);
        let kinds = [Memory::Mapped, Memory::Unmapped];
        let arguments = [[1; 4], [3, 1, 0, 0], [3, 1, 0, 1], [3, 1, 0, 2]];
        let program = Program {
            objects,
            pipelines,
            state: Cell::new(seed),
            is_in_secondary: Cell::new(false),
            has_draw_counts: seed % 4 >= 2,
            buffers: [0, 1, 2, 3]
                .map(|n| objects.buffer(kinds[n % 2], &noise(n as u32, BUFFER_SIZE as usize / 4))),
            arguments: objects.buffer(kinds[seed as usize % 2], arguments.as_flattened()),
            colors: [(); 2].map(|()| objects.image(color.mip_levels(3).array_layers(2))),
            multisampled: objects.image(
                image_info(COLOR, Usage::COLOR_ATTACHMENT).samples(vk::SampleCountFlags::TYPE_4),
            ),
            depth: objects.depth_target(),
        };
        submissions::submit_all(&program);
        program.print_digest();
        shared.rig.instance.ignore_general_layout();
        // Recent layers now and then report this, though the event orders all commands.
        shared.rig.instance.excuse("WRITE_AFTER_READ hazard detected. vkCmdWaitEvents");
        // Recent layers warn of how ash loads the functions of video extensions.
        shared.rig.instance.excuse("which is an instance level function");
        assert_eq!(shared.rig.instance.take_messages(), [""; 0], "seed {seed}");
        shared.rig.free_commands();
    }
}

/// One subresource of a colour image.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Part {
    image: usize,
    at: Subresource,
}

/// Bytes of a buffer.
#[derive(Clone, Copy, Debug)]
struct Range {
    buffer: usize,
    offset: u64,
    size: u64,
}

impl Program<'_> {
    /// SplitMix64.
    fn below(&self, end: u32) -> u32 {
        self.state.set(self.state.get().wrapping_add(0x9e37_79b9_7f4a_7c15));
        let mix =
            |word: u64, (shift, factor): (u32, u64)| (word ^ word >> shift).wrapping_mul(factor);
        let word = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb)]
            .into_iter()
            .fold(self.state.get(), mix);
        (word >> 32) as u32 % end
    }

    fn one_in(&self, times: u32) -> bool {
        self.below(times) == 0
    }

    fn choose<T: Copy>(&self, options: &[T]) -> T {
        options[self.below(options.len() as u32) as usize]
    }

    /// This layout, or the general one.
    fn layout(&self, optimal: Layout) -> Layout {
        self.choose(&[optimal, optimal, Layout::GENERAL])
    }

    /// Ranges of different buffers, all of one size, which is at most 1024.
    fn ranges<const N: usize>(&self) -> [Range; N] {
        let (first, size) = (self.below(4) as usize, ALIGNMENT * u64::from(1 + self.below(4)));
        std::array::from_fn(|n| Range {
            buffer: (first + n) % 4,
            offset: ALIGNMENT * u64::from(self.below(13)),
            size,
        })
    }

    fn part(&self) -> Part {
        let at = Subresource { level: self.choose(&[0, 0, 1, 2]), layer: self.below(2) };
        Part { image: self.below(2) as usize, at }
    }

    fn two_parts(&self) -> [Part; 2] {
        let first = self.part();
        [first, std::iter::repeat_with(|| self.part()).find(|&other| other != first).unwrap()]
    }

    fn transition(&self, part: Part, layout: Layout) -> vk::ImageMemoryBarrier<'static> {
        self.colors[part.image].to(part.at, layout)
    }

    /// The same before a write to all of it, which may discard the contents.
    fn transition_to_overwrite(
        &self,
        part: Part,
        layout: Layout,
    ) -> vk::ImageMemoryBarrier<'static> {
        let barrier = self.transition(part, layout);
        barrier.old_layout(self.choose(&[barrier.old_layout, Layout::UNDEFINED]))
    }

    /// Every step begins with this.
    fn barrier(&self, commands: vk::CommandBuffer, images: &[vk::ImageMemoryBarrier<'_>]) {
        use Barrier::*;
        // Validation layers misjudge an event that a secondary sets and waits for.
        let forms = [Pipeline, Pipeline2, Pipeline, Pipeline2, Event, Event2];
        let form = self.choose(if self.is_in_secondary.get() { &forms[..2] } else { &forms });
        let layouts: Vec<_> = images.iter().map(|one| (one.old_layout, one.new_layout)).collect();
        print!("    {form:?} {layouts:?}: ");
        self.objects.barrier_by(form, commands, images);
    }

    fn images(&self) -> [&Image; 4] {
        [&self.colors[0], &self.colors[1], &self.multisampled, &self.depth]
    }

    fn print_digest(&self) {
        let (objects, general) = (self.objects, Layout::GENERAL);
        let resolved = objects.color_target();
        objects.run(|commands| {
            objects.barrier(commands, &[self.multisampled.to(FIRST, general)]);
            self.resolve_into(commands, general, &resolved, FIRST, general);
        });
        let buffers: Vec<_> = self.buffers.iter().chain([&self.arguments]).collect();
        objects.print_digest(&buffers, &[&self.colors[0], &self.colors[1], &resolved, &self.depth]);
    }
}
