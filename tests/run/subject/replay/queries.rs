//! The program's own queries.

use gpa_vulkan::ash::{
    Device,
    vk::{self, QueryResultFlags as Flags, QueryType},
};

use super::tools::*;

/// An occlusion query's result is the size of a dispatch in the same submission. The queries are
/// reset by the host for the first submission, and by its own commands for the second.
pub(super) fn feeding_later_work(objects: &Objects<'_>) {
    let (device, color, depth) = (objects.device, objects.color_target(), objects.depth_target());
    let pipeline = objects.graphics_pipeline(Graphics { depth: DEPTH, ..Default::default() });
    let kernel = objects.kernel(Shader::Buffer);
    let [arguments, sum] = [4, 256].map(|words| objects.buffer(Memory::Unmapped, &vec![1; words]));
    let copied_time = objects.buffer(Memory::Mapped, &[0; 2]);
    let pools @ [occlusion, timestamps] =
        [QueryType::OCCLUSION, QueryType::TIMESTAMP].map(|kind| unsafe {
            let info = vk::QueryPoolCreateInfo::default().query_type(kind).query_count(1);
            let pool =
                objects.keep(device.create_query_pool(&info, None), Device::destroy_query_pool);
            device.reset_query_pool(pool, 0, 1);
            pool
        });
    // The second draw passes the depth test only where the first did not draw.
    for (pixels, passing, resets) in [(10, 10, &[][..]), (13, 3, &pools)] {
        objects.run(|commands| unsafe {
            resets.iter().for_each(|&pool| device.cmd_reset_query_pool(commands, pool, 0, 1));
            objects.render(commands, &color, Some(&depth), || {
                device.cmd_begin_query(commands, occlusion, 0, vk::QueryControlFlags::PRECISE);
                objects.draw(commands, pipeline, 1, pixels);
                device.cmd_end_query(commands, occlusion, 0);
            });
            device.cmd_write_timestamp(
                commands,
                vk::PipelineStageFlags::BOTTOM_OF_PIPE,
                timestamps,
                0,
            );
            device.cmd_copy_query_pool_results(
                commands,
                occlusion,
                0,
                1,
                arguments.handle,
                0,
                4,
                Flags::WAIT,
            );
            device.cmd_copy_query_pool_results(
                commands,
                timestamps,
                0,
                1,
                copied_time.handle,
                0,
                8,
                Flags::WAIT | Flags::TYPE_64,
            );
            objects.barrier(commands, &[]);
            let set =
                objects.set(&kernel.set_layout, &[arguments.whole(), sum.whole()], Update::Writes);
            objects.bind(commands, &kernel, set, &[]);
            device.cmd_dispatch_indirect(commands, arguments.handle, 0);
        });
        let [passed, time] = pools.map(|pool| {
            let mut value = [0u64];
            unsafe { device.get_query_pool_results(pool, 0, &mut value, Flags::TYPE_64) }.unwrap();
            value[0]
        });
        assert_eq!(passed, passing);
        assert_eq!(objects.read(&copied_time), [time as u32, (time >> 32) as u32]);
    }
    objects.print_digest(&[&arguments, &sum], &[&color, &depth]);
}
