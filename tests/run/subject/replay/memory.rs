//! Memory that is reached in more than one way.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use gpa_test_vulkan::Control;
use gpa_vulkan::ash::{
    Device,
    vk::{self, ImageLayout as Layout, ImageUsageFlags as Usage},
};

use super::tools::*;

/// The GPU accumulates into the first 64 words of a mapped buffer, while a thread increments the
/// others one after the other.
pub(super) fn written_by_a_thread(objects: &Objects<'_>, in_descriptor: bool, pause_micros: u64) {
    let source = objects.buffer(Memory::Mapped, &noise(0, 64));
    let shared = objects.buffer(Memory::Mapped, &[0; 64 + 4096]);
    let (gpu_part, thread_part) = shared.words.split_at(64);
    let descriptors =
        [source.whole(), if in_descriptor { shared.whole() } else { shared.range(0, 256) }];
    let kernel = objects.kernel(Shader::Buffer);
    let recorded =
        objects.record(0, |commands| objects.compute(commands, &kernel, &descriptors, 4));
    let is_done = AtomicBool::new(false);
    let increments = thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let words = thread_part.iter().cycle().take_while(|_| !is_done.load(Relaxed));
            words.fold(0, |count, word| {
                word.store(word.load(Relaxed) + 1, Relaxed);
                thread::sleep(Duration::from_micros(pause_micros));
                count + 1
            })
        });
        while thread_part[0].load(Relaxed) == 0 {
            thread::yield_now();
        }
        (0..20).for_each(|_| objects.submit(&[recorded]));
        is_done.store(true, Relaxed);
        writer.join().unwrap()
    });
    let kept: u32 = thread_part.iter().map(|word| word.load(Relaxed)).sum();
    assert_eq!(kept, increments, "some of the thread's writes were undone");
    objects.print_digest(&[&Buffer { words: gpu_part, ..shared }], &[]);
}

/// The GPU accumulates the time into the first 64 words of a mapped buffer, so no two runs agree. As
/// soon as a thread sees them change, it increments one of the others; if it `is_busy`, one after the other.
pub(super) fn beside_times(objects: &Objects<'_>, is_busy: bool) {
    let (device, kernel) = (objects.device, objects.kernel(Shader::Buffer));
    let time = objects.buffer(Memory::Unmapped, &[0; 2]);
    let shared = objects.buffer(Memory::Mapped, &[0; 64 + 4096]);
    let (gpu_part, thread_part) = shared.words.split_at(64);
    let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
    let created = unsafe { device.create_query_pool(&info.query_count(1), None) };
    let (pool, flags) = (
        objects.keep(created, Device::destroy_query_pool),
        vk::QueryResultFlags::WAIT | vk::QueryResultFlags::TYPE_64,
    );
    let recorded = objects.record(0, |commands| unsafe {
        device.cmd_reset_query_pool(commands, pool, 0, 1);
        device.cmd_write_timestamp(commands, vk::PipelineStageFlags::BOTTOM_OF_PIPE, pool, 0);
        device.cmd_copy_query_pool_results(commands, pool, 0, 1, time.handle, 0, 8, flags);
        objects.barrier(commands, &[]);
        objects.compute(commands, &kernel, &[time.whole(), shared.whole()], 4);
    });
    let mut increments = 0;
    for _ in 0..10 {
        let (before, is_done) = (gpu_part[0].load(Relaxed), AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                while gpu_part[0].load(Relaxed) == before && !is_done.load(Relaxed) {
                    thread::yield_now();
                }
                loop {
                    thread_part[increments % thread_part.len()].fetch_add(1, Relaxed);
                    increments += 1;
                    thread::sleep(Duration::from_micros(100));
                    if !is_busy || is_done.load(Relaxed) {
                        break;
                    }
                }
            });
            objects.submit(&[recorded]);
            is_done.store(true, Relaxed);
        });
        let expected = before.wrapping_mul(3).wrapping_add(objects.read(&time)[0]).wrapping_add(1);
        assert_eq!(gpu_part[0].load(Relaxed), expected, "a replay's result was kept");
    }
    let kept: usize = thread_part.iter().map(|word| word.load(Relaxed) as usize).sum();
    assert_eq!(kept, increments, "some of the thread's writes were undone");
    objects.print_digest(&[&objects.buffer(Memory::Mapped, &[0])], &[]);
}

/// The first dispatch may write a buffer for whose copy the device has no memory, and the second a
/// small one.
pub(super) fn too_large_to_save(objects: &Objects<'_>, control: &Control) {
    const SIZE: u64 = 64 << 20;
    let (device, kernel) = (objects.device, objects.kernel(Shader::Buffer));
    let [source, sum] = [0, 1].map(|seed| objects.buffer(Memory::Mapped, &noise(seed, 64)));
    let large = Buffer { handle: objects.unbound_buffer(SIZE, &[]), size: 256, words: &[] };
    let needs = unsafe { device.get_buffer_memory_requirements(large.handle) };
    let memory = objects.allocate(needs, Memory::Unmapped);
    unsafe { device.bind_buffer_memory(large.handle, memory, 0) }.unwrap();
    control.largest_allocation.store(SIZE / 2, Relaxed);
    objects.run(|commands| unsafe { device.cmd_fill_buffer(commands, large.handle, 0, 256, 7) });
    objects.run(|commands| objects.compute(commands, &kernel, &[source.whole(), large.whole()], 1));
    objects.run(|commands| objects.compute(commands, &kernel, &[large.whole(), sum.whole()], 2));
    objects.print_digest(&[&large, &sum], &[]);
}

/// As in a render graph, resources take turns in one memory. Each submission reads one, and then
/// destroys its contents by writing the next: an image, an image of another shape, and
/// perhaps a buffer.
pub(super) fn aliases(objects: &Objects<'_>, with_buffer: bool) {
    let (device, general) = (objects.device, Layout::GENERAL);
    let info = image_info(COLOR, Usage::SAMPLED);
    let [first, second] = [info, info.mip_levels(2)].map(|info| objects.unbound_image(info));
    let buffer = Buffer { handle: objects.unbound_buffer(1024, &[]), size: 1024, words: &[] };
    let images = [&first, &second]
        .map(|image| unsafe { device.get_image_memory_requirements(image.handle) });
    let needs = images.iter().fold(
        unsafe { device.get_buffer_memory_requirements(buffer.handle) },
        |all, one| {
            all.size(all.size.max(one.size))
                .memory_type_bits(all.memory_type_bits & one.memory_type_bits)
        },
    );
    let [memory, apart] = [(); 2].map(|()| objects.allocate(needs, Memory::Unmapped));
    unsafe {
        device.bind_image_memory(first.handle, memory, 0).unwrap();
        device.bind_image_memory(second.handle, memory, 0).unwrap();
        device
            .bind_buffer_memory(buffer.handle, if with_buffer { memory } else { apart }, 0)
            .unwrap();
    }
    let sum = objects.buffer(Memory::Mapped, &[0; 256]);
    let [sample, add] = [Shader::Sample, Shader::Buffer].map(|shader| objects.kernel(shader));
    let read = |commands, image| {
        objects.compute(
            commands,
            &sample,
            &[objects.image_descriptor(image, FIRST, general), sum.whole()],
            16,
        );
    };
    let overwrite = |commands, image: &Image, value| {
        objects.barrier(commands, &[image.to(FIRST, general).old_layout(Layout::UNDEFINED)]);
        objects.clear(commands, image, FIRST, general, value);
    };
    objects.fill(&first);
    objects.run(|commands| {
        read(commands, &first);
        overwrite(commands, &second, 11);
    });
    objects.run(|commands| {
        read(commands, &second);
        unsafe { device.cmd_fill_buffer(commands, buffer.handle, 0, vk::WHOLE_SIZE, 22) };
    });
    objects.run(|commands| {
        objects.compute(commands, &add, &[buffer.whole(), sum.whole()], 16);
        overwrite(commands, &first, 33);
    });
    objects.print_digest(&[&sum], &[&first]);
}

/// The host's texels leave the preinitialized layout, and are read and replaced, in one submission.
pub(super) fn preinitialized(objects: &Objects<'_>) {
    let (device, general) = (objects.device, Layout::GENERAL);
    let info = image_info(COLOR, Usage::empty()).tiling(vk::ImageTiling::LINEAR);
    let image = objects.unbound_image(info.initial_layout(Layout::PREINITIALIZED));
    let needs = unsafe { device.get_image_memory_requirements(image.handle) };
    let memory = objects.allocate(needs, Memory::Mapped);
    unsafe { device.bind_image_memory(image.handle, memory, 0) }.unwrap();
    objects.map(memory, 0, needs.size).iter().for_each(|texel| texel.store(5, Relaxed));
    let [source, sum] = [(); 2].map(|()| objects.buffer(Memory::Unmapped, &[0; 256]));
    let (kernel, region) = (objects.kernel(Shader::Buffer), [image.region(FIRST, 0)]);
    objects.run(|commands| unsafe {
        objects.barrier(commands, &[image.to(FIRST, general)]);
        device.cmd_copy_image_to_buffer(commands, image.handle, general, source.handle, &region);
        objects.barrier(commands, &[]);
        objects.compute(commands, &kernel, &[source.whole(), sum.whole()], 16);
        device.cmd_copy_buffer_to_image(commands, sum.handle, image.handle, general, &region);
    });
    assert_eq!(objects.read_image(&image), [6; 256]);
    objects.print_digest(&[&sum], &[&image]);
}
