//! Random dispatches.

use gpa_vulkan::ash::vk::{self, ImageLayout as Layout};

use super::{super::tools::*, Program, Range};

impl Program<'_> {
    pub(super) fn dispatch(&self, commands: vk::CommandBuffer) {
        use Shader::*;
        let shader =
            self.choose(&[Buffer, Buffer, Dynamic, Array, Texels, Sample, Image, Arguments]);
        let (objects, ranges @ [source, target, other]) = (self.objects, self.ranges());
        let (parts @ [sampled, stored], read) =
            (self.two_parts(), self.layout(Layout::SHADER_READ_ONLY_OPTIMAL));
        let buffer = |range: Range| {
            self.buffers[range.buffer]
                .range(range.offset, self.choose(&[range.size, range.size, vk::WHOLE_SIZE]))
        };
        let (mut barriers, mut offsets) = (Vec::new(), Vec::new());
        let mut image = |part, layout| {
            barriers.push(self.transition(part, layout));
            objects.image_descriptor(&self.colors[part.image], part.at, layout)
        };
        let mut dynamic = |range: Range| {
            let fixed = self.choose(&[0, range.offset.min(256)]);
            offsets.push((range.offset - fixed) as u32);
            self.buffers[range.buffer].range(fixed, range.size)
        };
        let descriptors = match shader {
            Buffer => vec![buffer(source), buffer(target)],
            Dynamic => ranges.map(&mut dynamic).to_vec(),
            Array => vec![buffer(source), buffer(target), buffer(other)],
            Texels => vec![
                buffer(source),
                objects.texels(&self.buffers[target.buffer], target.offset, target.size),
            ],
            Sample => vec![image(sampled, read), buffer(target)],
            Image => vec![image(sampled, read), image(stored, Layout::GENERAL)],
            Arguments => vec![buffer(source), self.arguments.whole()],
        };
        let updates =
            [Update::Writes, Update::Template, Update::Copies, Update::ConsecutiveBindings];
        let update = self.choose(&updates[..if matches!(shader, Buffer | Array) { 4 } else { 3 }]);
        let mut kernels = self.pipelines.kernels.borrow_mut();
        let kernel = kernels.entry(shader).or_insert_with(|| self.pipelines.objects.kernel(shader));
        let workgroups =
            (shader == Arguments || !self.one_in(4)).then(|| 1 + self.below(256 / WORKGROUP));
        self.barrier(commands, &barriers);
        println!(
            "dispatch {shader:?} by {update:?}, {workgroups:?} workgroups, {ranges:?}, {parts:?}"
        );
        objects.bind(
            commands,
            kernel,
            objects.set(&kernel.set_layout, &descriptors, update),
            &offsets,
        );
        match workgroups {
            Some(count) => unsafe { objects.device.cmd_dispatch(commands, count, 1, 1) },
            None => unsafe {
                objects.device.cmd_dispatch_indirect(commands, self.arguments.handle, 0)
            },
        }
        if shader == Sample && self.one_in(2) {
            self.clear(commands, sampled);
        }
    }
}
