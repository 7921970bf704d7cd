//! Random command buffers, batches and submit calls on one queue.

use std::sync::atomic::Ordering::Relaxed;

use gpa_vulkan::ash::{
    Device,
    vk::{self, CommandBufferUsageFlags as Usage, ImageLayout as Layout, SemaphoreType},
};

use super::Program;

/// In nanoseconds.
const TIME_LIMIT: u64 = 60_000_000_000;

/// A command buffer that may be submitted again, with the layouts that it starts from and leaves.
struct Kept {
    handle: vk::CommandBuffer,
    before: [Vec<Layout>; 4],
    after: [Vec<Layout>; 4],
}

#[derive(Default)]
struct Batch {
    /// Semaphores with their values, which are 0 for binary ones.
    waits: Vec<(vk::Semaphore, u64)>,
    buffers: Vec<vk::CommandBuffer>,
    signals: Vec<(vk::Semaphore, u64)>,
}

struct Queue<'a> {
    program: &'a Program<'a>,
    kept: Vec<Kept>,
    /// One-time command buffers that may still be running, and those that can be recorded again.
    pending: Vec<vk::CommandBuffer>,
    finished: Vec<vk::CommandBuffer>,
    /// Binary semaphores whose signal has been submitted, and whose wait has not.
    signalled: Vec<vk::Semaphore>,
    timeline: vk::Semaphore,
    value: u64,
    /// The events that the submitted commands leave set, or reset.
    events: Vec<(vk::Event, bool)>,
}

pub(super) fn submit_all(program: &Program<'_>) {
    let (objects, device) = (program.objects, program.objects.device);
    let (kept, pending, finished, signalled, value, events) = Default::default();
    let timeline = objects.semaphore(SemaphoreType::TIMELINE);
    let mut queue = Queue { program, kept, pending, finished, signalled, timeline, value, events };
    for is_last in [false, false, false, true] {
        let batches: Vec<_> = (0..=program.below(3)).map(|_| queue.batch()).collect();
        let fence = (is_last || program.one_in(2)).then(|| {
            objects.keep(
                unsafe { device.create_fence(&Default::default(), None) },
                Device::destroy_fence,
            )
        });
        queue.submit(&batches, fence.unwrap_or_default());
        if let Some(fence) = fence {
            unsafe { device.wait_for_fences(&[fence], true, TIME_LIMIT) }.unwrap();
            queue.use_on_host();
        }
    }
}

impl Queue<'_> {
    fn batch(&mut self) -> Batch {
        let (program, mut batch) = (self.program, Batch::default());
        batch
            .waits
            .extend(self.signalled.pop_if(|_| !program.one_in(3)).map(|semaphore| (semaphore, 0)));
        if program.one_in(2) {
            batch.waits.push((self.timeline, self.value.saturating_sub(program.below(2).into())));
        }
        for _ in 0..program.choose(&[0, 1, 1, 1, 2, 3]) {
            if !self.kept.is_empty() && program.one_in(3) {
                batch.buffers.extend(self.repeat());
            } else {
                batch.buffers.push(self.record());
            }
        }
        if program.one_in(2) {
            self.signalled.push(program.objects.semaphore(SemaphoreType::BINARY));
            batch.signals.extend(self.signalled.last().map(|&semaphore| (semaphore, 0)));
        }
        if program.one_in(2) {
            self.value += 1;
            batch.signals.push((self.timeline, self.value));
        }
        let values = |all: &[(_, u64)]| all.iter().map(|one| one.1).collect::<Vec<_>>();
        println!(
            "  end of a batch that waits for {:?} and signals {:?}",
            values(&batch.waits),
            values(&batch.signals)
        );
        batch
    }

    fn layouts(&self) -> [Vec<Layout>; 4] {
        self.program.images().map(|image| image.layouts.borrow().clone())
    }

    fn record(&mut self) -> vk::CommandBuffer {
        let (program, before) = (self.program, self.layouts());
        let (objects, device) = (program.objects, program.objects.device);
        let usage =
            program.choose(&[Usage::ONE_TIME_SUBMIT, Usage::empty(), Usage::SIMULTANEOUS_USE]);
        let allocate = || objects.rig.allocate_commands(0, vk::CommandBufferLevel::PRIMARY).handle;
        let handle = self.finished.pop().unwrap_or_else(allocate);
        println!("  command buffer {usage:?}");
        unsafe {
            device.begin_command_buffer(handle, &vk::CommandBufferBeginInfo::default().flags(usage))
        }
        .unwrap();
        let step = |commands| {
            if program.one_in(2) { program.transfer(commands) } else { program.dispatch(commands) }
        };
        for _ in 0..=program.below(4) {
            match program.below(8) {
                0..2 => program.render(handle, usage),
                2 => unsafe {
                    println!("    two steps in a secondary");
                    let secondary = objects.secondary(usage, None);
                    objects.barrier(handle, &[]);
                    program.is_in_secondary.set(true);
                    (0..2).for_each(|_| step(secondary));
                    program.is_in_secondary.set(false);
                    device.end_command_buffer(secondary).unwrap();
                    device.cmd_execute_commands(handle, &[secondary]);
                    objects.barrier(handle, &[]);
                },
                _ => step(handle),
            }
        }
        if usage == Usage::SIMULTANEOUS_USE {
            println!("    kept as number {}", self.kept.len());
            self.kept.push(Kept { handle, before, after: self.layouts() });
        } else {
            self.pending.push(handle);
            if program.one_in(3) {
                self.exchange_event(handle);
            }
        }
        objects.barrier(handle, &[]);
        unsafe { device.end_command_buffer(handle) }.unwrap();
        handle
    }

    /// Sets an event for the host; or waits for one that the host has set, and resets it.
    fn exchange_event(&mut self, commands: vk::CommandBuffer) {
        let (objects, ends_set) = (self.program.objects, self.program.one_in(2));
        let (device, event, all) =
            (objects.device, objects.event(), vk::PipelineStageFlags::ALL_COMMANDS);
        println!("    an event that ends set: {ends_set}");
        unsafe {
            if ends_set {
                device.cmd_set_event(commands, event, all);
            } else {
                device.set_event(event).unwrap();
                device.cmd_wait_events(
                    commands,
                    &[event],
                    vk::PipelineStageFlags::HOST,
                    all,
                    &[],
                    &[],
                    &[],
                );
                objects.barrier(commands, &[]);
                device.cmd_reset_event(commands, event, all);
            }
        }
        self.events.push((event, ends_set));
    }

    /// A kept command buffer, after one that gives it its layouts.
    fn repeat(&self) -> [vk::CommandBuffer; 2] {
        let (objects, number) = (self.program.objects, self.program.below(self.kept.len() as u32));
        let (kept, mut barriers) = (&self.kept[number as usize], Vec::new());
        println!("  command buffer number {number} again");
        for ((image, before), after) in
            self.program.images().into_iter().zip(&kept.before).zip(&kept.after)
        {
            barriers.extend(
                image
                    .subresources()
                    .into_iter()
                    .zip(before)
                    .map(|(part, &layout)| image.to(part, layout)),
            );
            image.layouts.replace(after.clone());
        }
        [objects.record(0, |commands| objects.barrier(commands, &barriers)), kept.handle]
    }

    fn submit(&self, batches: &[Batch], fence: vk::Fence) {
        let rig = self.program.objects.rig;
        if self.program.one_in(2) {
            println!(" vkQueueSubmit");
            submit(&rig.device, rig.queue(0), batches, fence);
        } else {
            println!(" vkQueueSubmit2");
            submit2(&rig.device, rig.queue(0), batches, fence);
        }
    }

    /// Once the queue is idle.
    fn use_on_host(&mut self) {
        let (program, device) = (self.program, self.program.objects.device);
        println!(" the host waits, and writes to a buffer");
        self.finished.append(&mut self.pending);
        // A software driver may signal the fence just before the semaphore.
        let (timeline, value) = ([self.timeline], [self.value]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&timeline).values(&value);
        unsafe { device.wait_semaphores(&info, TIME_LIMIT) }.unwrap();
        assert_eq!(unsafe { device.get_semaphore_counter_value(self.timeline) }, Ok(self.value));
        for (event, is_set) in self.events.drain(..) {
            assert_eq!(unsafe { device.get_event_status(event) }, Ok(is_set));
        }
        for word in program.buffers[program.choose(&[0, 2])].words.iter().step_by(3) {
            word.store(word.load(Relaxed).rotate_left(8), Relaxed);
        }
    }
}

fn submit(device: &Device, queue: vk::Queue, batches: &[Batch], fence: vk::Fence) {
    let unzip = |all: &Vec<_>| -> (Vec<vk::Semaphore>, Vec<u64>) { all.iter().copied().unzip() };
    let parts: Vec<_> =
        batches.iter().map(|batch| [&batch.waits, &batch.signals].map(unzip)).collect();
    let values = parts.iter().map(|[waits, signals]| {
        vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&waits.1)
            .signal_semaphore_values(&signals.1)
    });
    let mut values: Vec<_> = values.collect();
    let infos =
        batches.iter().zip(&parts).zip(&mut values).map(|((batch, [waits, signals]), values)| {
            vk::SubmitInfo::default()
                .wait_semaphores(&waits.0)
                .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS; 2][..waits.0.len()])
                .command_buffers(&batch.buffers)
                .signal_semaphores(&signals.0)
                .push_next(values)
        });
    unsafe { device.queue_submit(queue, &infos.collect::<Vec<_>>(), fence) }.unwrap();
}

fn submit2(device: &Device, queue: vk::Queue, batches: &[Batch], fence: vk::Fence) {
    let semaphores = |all: &[(vk::Semaphore, u64)]| -> Vec<_> {
        let info =
            vk::SemaphoreSubmitInfo::default().stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS);
        all.iter().map(|&(semaphore, value)| info.semaphore(semaphore).value(value)).collect()
    };
    let parts = batches.iter().map(|batch| {
        let buffers = batch
            .buffers
            .iter()
            .map(|&buffer| vk::CommandBufferSubmitInfo::default().command_buffer(buffer));
        (semaphores(&batch.waits), buffers.collect::<Vec<_>>(), semaphores(&batch.signals))
    });
    let parts: Vec<_> = parts.collect();
    let infos = parts.iter().map(|(waits, buffers, signals)| {
        vk::SubmitInfo2::default()
            .wait_semaphore_infos(waits)
            .command_buffer_infos(buffers)
            .signal_semaphore_infos(signals)
    });
    unsafe { device.queue_submit2(queue, &infos.collect::<Vec<_>>(), fence) }.unwrap();
}
