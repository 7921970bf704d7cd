//! Work that depends on other queues, or on the host.

use gpa_vulkan::ash::vk::{self, ImageLayout as Layout, PipelineStageFlags as Stages, QueueFlags};

use super::tools::*;

fn compute_family(objects: &Objects<'_>) -> u32 {
    objects.rig.family(QueueFlags::COMPUTE, QueueFlags::GRAPHICS).unwrap()
}

/// Submits work that waits for a value of a timeline semaphore, and signals the next.
fn submit_after(
    objects: &Objects<'_>,
    family: u32,
    commands: vk::CommandBuffer,
    timeline: vk::Semaphore,
    value: u64,
) {
    let (semaphores, commands, waits, signals) = ([timeline], [commands], [value], [value + 1]);
    let mut values = vk::TimelineSemaphoreSubmitInfo::default()
        .wait_semaphore_values(&waits)
        .signal_semaphore_values(&signals);
    let batch = vk::SubmitInfo::default()
        .wait_semaphores(&semaphores)
        .wait_dst_stage_mask(&[Stages::ALL_COMMANDS])
        .command_buffers(&commands)
        .signal_semaphores(&semaphores)
        .push_next(&mut values);
    unsafe { objects.device.queue_submit(objects.rig.queue(family), &[batch], vk::Fence::null()) }
        .unwrap();
}

/// An image and a buffer go to the compute family and back, and each family accumulates into both.
/// Every transfer also changes the image's layout.
pub(super) fn ownership(objects: &Objects<'_>) {
    let (other, timeline) =
        (compute_family(objects), objects.semaphore(vk::SemaphoreType::TIMELINE));
    let image = objects.image(
        image_info(COLOR, vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::STORAGE)
            .array_layers(2),
    );
    let sum = objects.buffer(Memory::Unmapped, &noise(0, 256));
    let [sample, mix] = [Shader::Sample, Shader::Image].map(|shader| objects.kernel(shader));
    let [source, target] = [0, 1].map(|layer| {
        objects.image_descriptor(&image, Subresource { level: 0, layer }, Layout::GENERAL)
    });
    let transfer = |commands, from, to, images: &[vk::ImageMemoryBarrier<'static>]| {
        let images: Vec<_> = images
            .iter()
            .map(|one| one.src_queue_family_index(from).dst_queue_family_index(to))
            .collect();
        let buffer = vk::BufferMemoryBarrier::default()
            .src_access_mask(images[0].src_access_mask)
            .dst_access_mask(images[0].dst_access_mask)
            .src_queue_family_index(from)
            .dst_queue_family_index(to)
            .buffer(sum.handle)
            .size(vk::WHOLE_SIZE);
        let all = Stages::ALL_COMMANDS;
        unsafe {
            objects.device.cmd_pipeline_barrier(
                commands,
                all,
                all,
                Default::default(),
                &[],
                &[buffer],
                &images,
            )
        };
    };
    let (families, mut released) = ([0, other, 0], Vec::new());
    for (turn, &family) in families.iter().enumerate() {
        let recorded = objects.record(family, |commands| {
            if turn > 0 {
                transfer(commands, families[turn - 1], family, &released);
            }
            objects.barrier(commands, &image.all_to(Layout::GENERAL));
            objects.compute(commands, &sample, &[target, sum.whole()], 1 + turn as u32);
            objects.compute(commands, &mix, &[source, target], 1 + turn as u32);
            if let Some(&next) = families.get(turn + 1) {
                released = image.all_to(Layout::SHADER_READ_ONLY_OPTIMAL);
                transfer(commands, family, next, &released);
            }
        });
        submit_after(objects, family, recorded, timeline, turn as u64);
    }
    objects.wait();
    objects.print_digest(&[&sum], &[&image]);
}

/// Three threads each have a queue, and accumulate eight times into their part of one buffer.
pub(super) fn threads(objects: &Objects<'_>) {
    let (device, other) = (objects.device, compute_family(objects));
    let [source, sum] =
        [0, 1].map(|seed| objects.shared_buffer(Memory::Unmapped, &noise(seed, 256), &[0, other]));
    let (kernel, start) = (objects.kernel(Shader::Buffer), std::sync::Barrier::new(3));
    let work = |part: u32, (family, index)| unsafe {
        let (queue, descriptors) = (
            device.get_device_queue(family, index),
            [source.whole(), sum.range(256 * u64::from(part), 256)],
        );
        start.wait();
        for _ in 0..8 {
            let recorded = [objects.record(family, |commands| {
                objects.compute(commands, &kernel, &descriptors, 1 + part)
            })];
            device
                .queue_submit(
                    queue,
                    &[vk::SubmitInfo::default().command_buffers(&recorded)],
                    vk::Fence::null(),
                )
                .unwrap();
        }
    };
    std::thread::scope(|scope| {
        for (part, queue) in (0..).zip([(0, 0), (other, 0), (other, 1)]) {
            scope.spawn(move || work(part, queue));
        }
    });
    objects.wait();
    objects.print_digest(&[&sum], &[]);
}

/// The first dispatch waits for the host, which signals only after it has submitted the second
/// behind it. The third comes later.
pub(super) fn late_signal(objects: &Objects<'_>) {
    let [source, sum] = [0, 1].map(|seed| objects.buffer(Memory::Mapped, &noise(seed, 64)));
    let (kernel, timeline) =
        (objects.kernel(Shader::Buffer), objects.semaphore(vk::SemaphoreType::TIMELINE));
    let [first, second, third] = [1, 2, 3].map(|workgroups| {
        objects.record(0, |commands| {
            objects.compute(commands, &kernel, &[source.whole(), sum.whole()], workgroups)
        })
    });
    submit_after(objects, 0, first, timeline, 1);
    crate::subject::submit(objects.rig, 0, &[second]);
    source.words[0].store(99, std::sync::atomic::Ordering::Relaxed);
    let signal = vk::SemaphoreSignalInfo::default().semaphore(timeline).value(1);
    unsafe { objects.device.signal_semaphore(&signal) }.unwrap();
    objects.wait();
    objects.submit(&[third]);
    objects.print_digest(&[&sum], &[]);
}
