//! What the scenarios are built from.

pub(super) mod assembled;
mod barrier;
mod buffer;
mod descriptors;
mod graphics;
mod image;
mod kernel;

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Mutex,
};

pub(super) use barrier::Barrier;
pub(super) use buffer::{Buffer, Memory, noise};
pub(super) use descriptors::{Descriptor, SetLayout, Update};
use gpa_test_vulkan::Rig;
use gpa_vulkan::ash::{Device, prelude::VkResult, vk};
pub(super) use graphics::{Graphics, fragment_shader, vertex_shader};
pub(super) use image::{COLOR, DEPTH, FIRST, Image, SIZE, Subresource, image_info};
pub(super) use kernel::{Kernel, Shader, WORKGROUP, compute_shader};

type Destructor = Box<dyn FnOnce(&Device) + Send>;

/// Creates objects, and destroys them when it is dropped.
pub(super) struct Objects<'a> {
    pub(super) rig: &'a Rig,
    pub(super) device: &'a Device,
    /// What buffers are for, besides the uses that need no feature.
    usage: vk::BufferUsageFlags,
    destructors: Mutex<Vec<Destructor>>,
}

impl<'a> Objects<'a> {
    pub(super) fn new(rig: &'a Rig, usage: vk::BufferUsageFlags) -> Self {
        Self { rig, device: &rig.device, usage, destructors: Mutex::default() }
    }

    pub(super) fn keep<T: Copy + Send + 'static>(
        &self,
        created: VkResult<T>,
        destroy: unsafe fn(&Device, T, Option<&vk::AllocationCallbacks<'_>>),
    ) -> T {
        let object = created.unwrap();
        let destructor = move |device: &Device| unsafe { destroy(device, object, None) };
        self.destructors.lock().unwrap().push(Box::new(destructor));
        object
    }

    /// The functions of an extension.
    pub(super) fn load<T>(&self, new: fn(&gpa_vulkan::ash::Instance, &Device) -> T) -> T {
        new(&self.rig.instance.handle, self.device)
    }

    pub(super) fn semaphore(&self, kind: vk::SemaphoreType) -> vk::Semaphore {
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        self.keep(unsafe { self.device.create_semaphore(&info, None) }, Device::destroy_semaphore)
    }

    pub(super) fn event(&self) -> vk::Event {
        let created = unsafe { self.device.create_event(&Default::default(), None) };
        self.keep(created, Device::destroy_event)
    }

    /// A command buffer that can be submitted again, and ends with a barrier.
    pub(super) fn record(
        &self,
        family: u32,
        record: impl FnOnce(vk::CommandBuffer),
    ) -> vk::CommandBuffer {
        let commands = self.rig.commands_with(family, Default::default());
        record(commands.handle);
        self.barrier(commands.handle, &[]);
        commands.end()
    }

    /// A secondary command buffer that has begun. It continues `render_pass`, if there is one.
    pub(super) fn secondary(
        &self,
        usage: vk::CommandBufferUsageFlags,
        render_pass: Option<&Graphics<'_>>,
    ) -> vk::CommandBuffer {
        let handle = self.rig.allocate_commands(0, vk::CommandBufferLevel::SECONDARY).handle;
        let mut info = vk::CommandBufferBeginInfo::default().flags(usage);
        let mut inheritance = vk::CommandBufferInheritanceInfo::default();
        let mut rendering =
            vk::CommandBufferInheritanceRenderingInfo::default().color_attachment_formats(&[COLOR]);
        if let Some(target) = render_pass {
            info.flags |= vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE;
            inheritance.render_pass = target.render_pass;
            rendering.rasterization_samples = target.samples;
            rendering.depth_attachment_format = target.depth;
            rendering.stencil_attachment_format = target.depth;
            if target.render_pass == vk::RenderPass::null() {
                inheritance = inheritance.push_next(&mut rendering);
            }
        }
        let info = info.inheritance_info(&inheritance);
        unsafe { self.device.begin_command_buffer(handle, &info) }.unwrap();
        handle
    }

    /// Submits to the first queue, and waits.
    pub(super) fn submit(&self, buffers: &[vk::CommandBuffer]) {
        crate::subject::submit(self.rig, 0, buffers);
        self.wait();
    }

    pub(super) fn run(&self, record: impl FnOnce(vk::CommandBuffer)) {
        self.submit(&[self.record(0, record)]);
    }

    pub(super) fn wait(&self) {
        unsafe { self.device.device_wait_idle() }.unwrap();
    }

    /// Prints a hash of each buffer and image on one line.
    pub(super) fn print_digest(&self, buffers: &[&Buffer], images: &[&Image]) {
        let buffers = buffers.iter().map(|buffer| self.read(buffer));
        let hash = |words: Vec<u32>| {
            let mut hasher = DefaultHasher::new();
            words.hash(&mut hasher);
            format!("{:08x}", hasher.finish() as u32)
        };
        let all = buffers.chain(images.iter().map(|image| self.read_image(image)));
        println!("digest {}", all.map(hash).collect::<Vec<_>>().join(" "));
    }
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        // After a failed assertion, work may be waiting for something that never comes.
        if !std::thread::panicking() {
            self.wait();
            let destructors = self.destructors.get_mut().unwrap().drain(..);
            destructors.rev().for_each(|destroy| destroy(self.device));
        }
    }
}
