//! Scenarios in which the layer may have to wait for the GPU.

use std::sync::atomic::Ordering::SeqCst;

use gpa_test_vulkan::{Control, Rig};
use gpa_vulkan::ash::vk::{self, CommandBufferUsageFlags as Usage};

use super::{flip, render, run, submit};

/// A timeline semaphore, which goes from 0 to 1.
pub(super) struct Gate<'a> {
    rig: &'a Rig,
    semaphore: [vk::Semaphore; 1],
}

impl<'a> Gate<'a> {
    pub(super) fn new(rig: &'a Rig) -> Self {
        let mut timeline =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut timeline);
        Self { rig, semaphore: [unsafe { rig.device.create_semaphore(&info, None) }.unwrap()] }
    }

    pub(super) fn submit_behind(&self, queue: vk::Queue, buffer: vk::CommandBuffer) {
        let mut values = vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&[1]);
        let batch = vk::SubmitInfo::default()
            .wait_semaphores(&self.semaphore)
            .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
            .command_buffers(std::slice::from_ref(&buffer))
            .push_next(&mut values);
        unsafe { self.rig.device.queue_submit(queue, &[batch], vk::Fence::null()) }.unwrap();
    }

    fn open(self) {
        let device = &self.rig.device;
        let info = vk::SemaphoreSignalInfo::default().semaphore(self.semaphore[0]).value(1);
        unsafe {
            device.signal_semaphore(&info).unwrap();
            device.device_wait_idle().unwrap();
            device.destroy_semaphore(self.semaphore[0], None);
        }
    }
}

/// The first submission runs only after its submit call has returned.
pub(super) fn late_signal(rig: &Rig) {
    let gate = Gate::new(rig);
    gate.submit_behind(rig.queue(0), render(rig.commands(), &[3], 10).end());
    gate.open();
    run(rig, &render(rig.commands(), &[4], 10));
}

/// The layer watches the frame until it can run, and `other` goes in that time.
pub(super) fn destroyed_meanwhile(rig: &Rig, other: Rig) {
    // This gives the layer objects on the other device, which must not outlive it.
    render(other.commands(), &[1], 10).end();
    let (gate, buffer) = (Gate::new(rig), render(rig.commands(), &[3], 10).end());
    std::thread::scope(|scope| {
        scope.spawn(|| gate.submit_behind(rig.queue(0), buffer));
        std::thread::sleep(std::time::Duration::from_millis(200));
        drop(other);
    });
    println!("the other device is gone");
    gate.open();
}

/// One command buffer goes to both queues of the test layer's compute family.
pub(super) fn two_queues(rig: &Rig, at_once: bool) {
    let (gate, commands) = (Gate::new(rig), rig.commands_with(1, Usage::SIMULTANEOUS_USE));
    commands.dispatch(2);
    let (buffer, second) = (commands.end(), unsafe { rig.device.get_device_queue(1, 1) });
    if at_once {
        gate.submit_behind(second, buffer);
        submit(rig, 1, &[buffer]);
    } else {
        submit(rig, 1, &[buffer]);
        gate.submit_behind(second, buffer);
    }
    gate.open();
}

/// Frame 1 has 200 submissions, and the later ones must use the objects of the earlier again.
pub(super) fn backlog(rig: &Rig, control: &Control) {
    flip(rig);
    let buffers =
        [1, 2, 3].map(|n| render(rig.commands_with(0, Usage::SIMULTANEOUS_USE), &[n], 10).end());
    let mut turns = buffers.iter().cycle();
    let mut created_by_a_hundred = || {
        let before = control.objects_created.load(SeqCst);
        for &buffer in turns.by_ref().take(100) {
            submit(rig, 0, &[buffer]);
            unsafe { rig.device.queue_wait_idle(rig.queue(0)) }.unwrap();
        }
        control.objects_created.load(SeqCst) - before
    };
    assert!(created_by_a_hundred() > 0);
    assert_eq!(created_by_a_hundred(), 0);
    flip(rig);
}
