//! A Vulkan program that knows nothing of gpa, and does what `SCENARIO` names. It fails on any
//! validation message. Each triangle covers ten pixels.

mod extensions;
mod generated;
mod rays;
mod replay;
pub(crate) mod script;
mod tools;
mod waits;

use std::{env, fs, time::Duration};

use gpa_test_vulkan::{Commands, Options, Rendering, Rig};
use gpa_vulkan::ash::vk::{self, CommandBufferUsageFlags as Usage, RenderingFlags};

const SECONDARIES: RenderingFlags = RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS;

fn submit(rig: &Rig, family: u32, buffers: &[vk::CommandBuffer]) {
    let batch = [vk::SubmitInfo::default().command_buffers(buffers)];
    unsafe { rig.device.queue_submit(rig.queue(family), &batch, vk::Fence::null()) }.unwrap();
}

fn run(rig: &Rig, commands: &Commands<'_>) {
    submit(rig, commands.family, &[commands.end()]);
    unsafe { rig.device.queue_wait_idle(rig.queue(commands.family)) }.unwrap();
}

fn render<'a>(commands: Commands<'a>, triangles: &[u32], pixels: u32) -> Commands<'a> {
    commands.begin_rendering(Rendering::default());
    triangles.iter().for_each(|&triangles| commands.draw(triangles, pixels));
    commands.end_rendering();
    commands
}

/// Ends a frame under `--frame-boundary label:flip`.
fn flip(rig: &Rig) {
    let marker = rig.commands();
    marker.begin_label(b"flip");
    marker.end_label();
    run(rig, &marker);
}

fn barrier(rig: &Rig, commands: &Commands<'_>) {
    let all = vk::PipelineStageFlags::ALL_COMMANDS;
    let written = [vk::MemoryBarrier::default()
        .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
        .dst_access_mask(vk::AccessFlags::MEMORY_READ)];
    let (device, flags) = (&rig.device, Default::default());
    unsafe { device.cmd_pipeline_barrier(commands.handle, all, all, flags, &written, &[], &[]) };
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_ne_bytes()).collect()
}

fn name(rig: &Rig, object: impl vk::Handle, name: &std::ffi::CStr) {
    let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object).object_name(name);
    let names = gpa_vulkan::ash::ext::debug_utils::Device::new(&rig.instance.handle, &rig.device);
    unsafe { names.set_debug_utils_object_name(&info) }.unwrap();
}

/// How many times the program has been started in this folder before.
fn launches() -> u32 {
    let before = fs::read_to_string("launches").map_or(0, |text| text.parse().unwrap());
    fs::write("launches", (before + 1).to_string()).unwrap();
    before
}

/// Writes its process id to the file `pid`, and idles.
fn hang() {
    fs::write("pid.part", std::process::id().to_string()).unwrap();
    fs::rename("pid.part", "pid").unwrap();
    std::thread::sleep(Duration::from_secs(120));
}

/// The layer has no exit handler there.
#[cfg(windows)]
fn end_abruptly() {
    std::process::exit(0);
}

/// Replacing the process runs no exit handlers.
#[cfg(target_os = "linux")]
fn end_abruptly() {
    panic!("{}", std::os::unix::process::CommandExt::exec(&mut std::process::Command::new("true")));
}

fn labelled(rig: &Rig) {
    let (first, second) = (rig.commands(), rig.commands());
    first.begin_label(b"frame \xff=\x1b[2J");
    first.fill();
    first.begin_render_pass();
    first.draw(1, 10);
    first.next_subpass();
    first.begin_label(b"late");
    first.draw(2, 10);
    first.end_render_pass();
    first.dispatch(3);
    first.end_label();
    first.copy_target();
    second.dispatch(1);
    second.end_label();
    second.dispatch(1);
    let buffers = [first.end(), second.end()]
        .map(|buffer| vk::CommandBufferSubmitInfo::default().command_buffer(buffer));
    let batch = [vk::SubmitInfo2::default().command_buffer_infos(&buffers)];
    unsafe { rig.device.queue_submit2(rig.queue(0), &batch, vk::Fence::null()) }.unwrap();
    rig.free_commands();
    let red: Vec<u8> = rig.pixels().into_iter().step_by(4).collect();
    assert!(red[..10] == [3; 10] && red[10..].iter().all(|&red| red == 0), "the picture changed");
}

fn secondaries(rig: &Rig, twice_in_one_render_pass: bool) {
    let secondary =
        rig.secondary(Usage::RENDER_PASS_CONTINUE | Usage::SIMULTANEOUS_USE, Default::default());
    secondary.draw(2, 10);
    secondary.end();
    let primary = render(rig.commands_with(0, Usage::SIMULTANEOUS_USE), &[1], 10);
    for _ in 0..2 {
        primary.begin_rendering(Rendering::with(SECONDARIES));
        (0..=u32::from(twice_in_one_render_pass)).for_each(|_| primary.execute(&secondary));
        primary.end_rendering();
    }
    submit(rig, 0, &[primary.end(), primary.handle]);
    submit(rig, 0, &[primary.handle]);
}

/// Three secondaries in one call in a render pass; outside it, two and then the first again.
fn executed_together(rig: &Rig) {
    let secondary = |usage, record: &dyn Fn(&Commands<'_>)| {
        let secondary = rig.secondary(usage, Default::default());
        record(&secondary);
        secondary.end()
    };
    let draws = [1, 2, 3].map(|n| secondary(Usage::RENDER_PASS_CONTINUE, &|list| list.draw(n, 10)));
    let [first, second] =
        [1, 2].map(|n| secondary(Usage::SIMULTANEOUS_USE, &|list| list.dispatch(n)));
    let primary = rig.commands();
    primary.begin_rendering(Rendering::with(SECONDARIES));
    unsafe { rig.device.cmd_execute_commands(primary.handle, &draws) };
    primary.end_rendering();
    unsafe { rig.device.cmd_execute_commands(primary.handle, &[first, second, first]) };
    run(rig, &primary);
}

fn split(rig: &Rig) {
    let part = |flags, triangles| {
        let commands = rig.commands();
        commands.begin_rendering(Rendering { view_mask: 0b11, flags });
        commands.draw(triangles, 10);
        commands.end_rendering();
        commands.end()
    };
    let parts = [(RenderingFlags::SUSPENDING, 1), (RenderingFlags::RESUMING, 2)];
    let buffers = std::thread::scope(|scope| {
        parts
            .map(|(flags, triangles)| scope.spawn(move || part(flags, triangles)))
            .map(|t| t.join().unwrap())
    });
    submit(rig, 0, &buffers);
}

/// Buffers for simultaneous use have their results copied, for which there is no place between them.
fn between_suspension_and_resumption(rig: &Rig) {
    let begin = || rig.commands_with(0, Usage::SIMULTANEOUS_USE);
    let part = |flags, triangles| {
        let commands = begin();
        commands.begin_rendering(Rendering::with(flags));
        commands.draw(triangles, 10);
        commands.end_rendering();
        commands.end()
    };
    let between = begin();
    between.begin_label(b"between");
    between.end_label();
    let buffers =
        [part(RenderingFlags::SUSPENDING, 1), between.end(), part(RenderingFlags::RESUMING, 2)];
    (0..2).for_each(|_| submit(rig, 0, &buffers));
}

/// Thread `n` draws `n` triangles, eight times.
fn threads(rig: &Rig) {
    let start = std::sync::Barrier::new(64);
    let record = |triangles| {
        start.wait();
        render(rig.commands(), &[triangles; 8], 10).end()
    };
    let buffers: Vec<_> = std::thread::scope(|scope| {
        let all: Vec<_> = (1..=64).map(|n| scope.spawn(move || record(n))).collect();
        all.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    submit(rig, 0, &buffers);
}

fn stencil_only(rig: &Rig) {
    let (device, commands, format) = (&rig.device, rig.commands(), vk::Format::D32_SFLOAT_S8_UINT);
    let size = vk::Extent2D { width: 8, height: 8 };
    let info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(format)
        .extent(size.into())
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT);
    let range = vk::ImageSubresourceRange::default()
        .aspect_mask(vk::ImageAspectFlags::DEPTH | vk::ImageAspectFlags::STENCIL)
        .level_count(1)
        .layer_count(1);
    let (all, general) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::ImageLayout::GENERAL);
    unsafe {
        let image = device.create_image(&info, None).unwrap();
        let memory = rig.allocate(device.get_image_memory_requirements(image), Default::default());
        device.bind_image_memory(image, memory, 0).unwrap();
        name(rig, image, c"portal mask");
        let info = vk::ImageViewCreateInfo::default().view_type(vk::ImageViewType::TYPE_2D);
        let info = info.image(image).format(format).subresource_range(range);
        let view = device.create_image_view(&info, None).unwrap();
        let usable = vk::ImageMemoryBarrier::default().image(image).subresource_range(range);
        let usable = [usable.new_layout(general)];
        device.cmd_pipeline_barrier(
            commands.handle,
            all,
            all,
            Default::default(),
            &[],
            &[],
            &usable,
        );
        let stencil = vk::RenderingAttachmentInfo::default().image_view(view).image_layout(general);
        let stencil = stencil.load_op(vk::AttachmentLoadOp::CLEAR);
        let info = vk::RenderingInfo::default().render_area(size.into()).layer_count(1);
        device.cmd_begin_rendering(commands.handle, &info.stencil_attachment(&stencil));
        commands.end_rendering();
        run(rig, &commands);
        device.destroy_image_view(view, None);
        device.destroy_image(image, None);
        device.free_memory(memory, None);
    }
}

fn indirect(rig: &Rig) {
    let (device, commands, buffer) = (&rig.device, rig.commands(), rig.buffer());
    // Two draws; the second's first three words serve as a dispatch too, and its count as a count.
    let words = bytes(&[6, 1, 0, 0, 3, 2, 3, 0]);
    let handle = commands.handle;
    name(rig, buffer, c"arguments");
    unsafe {
        device.cmd_update_buffer(handle, buffer, 0, &words);
        barrier(rig, &commands);
        commands.dispatch(1);
        device.cmd_dispatch_indirect(handle, buffer, 16);
        commands.begin_rendering(Rendering::default());
        commands.bind(10);
        device.cmd_draw_indirect(handle, buffer, 0, 1, 16);
        device.cmd_draw_indirect_count(handle, buffer, 0, buffer, 20, 5, 16);
    }
    commands.end_rendering();
    run(rig, &commands);
}

fn own_query(rig: &Rig) {
    let (device, commands, mut passed) = (&rig.device, rig.commands(), [0u64]);
    let info =
        vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::OCCLUSION).query_count(1);
    unsafe {
        let pool = device.create_query_pool(&info, None).unwrap();
        device.cmd_reset_query_pool(commands.handle, pool, 0, 1);
        commands.begin_rendering(Rendering::default());
        device.cmd_begin_query(commands.handle, pool, 0, vk::QueryControlFlags::PRECISE);
        commands.draw(4, 10);
        device.cmd_end_query(commands.handle, pool, 0);
        commands.draw(5, 10);
        commands.end_rendering();
        run(rig, &commands);
        device.get_query_pool_results(pool, 0, &mut passed, vk::QueryResultFlags::TYPE_64).unwrap();
        device.destroy_query_pool(pool, None);
    }
    assert_eq!(passed, [40], "the program's own query changed");
}

#[test]
#[ignore = "the program that the other tests profile"]
fn program() {
    let scenario = env::var("SCENARIO").unwrap();
    let control = env::var_os("TEST_LAYER").map(|_| &*Box::leak(Box::default()));
    let features = |on: &mut gpa_vulkan::Features| {
        *on = Default::default();
        on.precise_occlusion = env::var("SCENARIO").unwrap() == "own query";
    };
    let extensions = extensions::needed_for(&scenario);
    // Debian's validation layer knows neither of those extensions, and may not outlive `exit`.
    let validation = !["nested", "marked frames", "exit handler"].contains(&&*scenario);
    let options = Options { features, control, extensions, validation, ..Options::default() };
    match scenario.split_once(' ') {
        Some(("script", script)) => return script::play(script, options),
        Some(("replay", scenario)) => return replay::play(scenario, options),
        Some(("exit", "handler")) => return tools::work_in_exit_handler(options),
        Some(("extensions", "off")) => return tools::call_without_extensions(),
        _ => {}
    }
    let rig = &Rig::new(options);
    let draw = |triangles: &[u32], pixels| run(rig, &render(rig.commands(), triangles, pixels));
    match scenario.as_str() {
        "labelled" => labelled(rig),
        "secondaries" | "twice" => secondaries(rig, scenario == "twice"),
        "split" => split(rig),
        "between" => between_suspension_and_resumption(rig),
        "indirect" => indirect(rig),
        "own query" => own_query(rig),
        "threads" => threads(rig),
        "stencil" => stencil_only(rig),
        "meshes" => extensions::meshes(rig),
        "multi-draw" => extensions::multi_draw(rig),
        "shader objects" => extensions::shader_objects(rig),
        "acceleration structures" => rays::acceleration_structures(rig),
        "rays" => rays::trace(rig),
        "tiny and heavy" => extensions::tiny_and_heavy(rig),
        "nested" => extensions::nested(rig),
        "module identifier" => extensions::module_identifier(rig),
        "markers" => tools::markers(rig),
        "marked frames" => tools::marked_frames(rig),
        "late names" => tools::late_names(rig),
        "executed together" => executed_together(rig),
        "generated" => generated::dispatches_and_draws(rig),
        "preprocessed" => generated::preprocessed(rig),
        "late signal" => waits::late_signal(rig),
        "destroyed meanwhile" => waits::destroyed_meanwhile(rig, Rig::new(options)),
        "two queues" | "two queues at once" => waits::two_queues(rig, scenario != "two queues"),
        "backlog" => waits::backlog(rig, control.unwrap()),
        "two devices" => {
            let other = Rig::new(options);
            run(&other, &render(other.commands(), &[2], 10));
            draw(&[1], 10);
        }
        "queues" => {
            for family in [2, 1, 0] {
                let commands = rig.commands_with(family, Usage::empty());
                if family == 2 {
                    commands.fill()
                } else {
                    commands.dispatch(family + 1)
                }
                run(rig, &commands);
            }
        }
        "growing" => {
            for frame in 0..9 {
                draw(&[frame + 1], 10);
                flip(rig);
            }
        }
        "fault" => {
            draw(&[1], 10);
            // The next call that can fail is the layer's, for a pool that the first draw did not fill.
            control.inspect(|control: &&gpa_test_vulkan::Control| {
                control.fail_in.store(1, std::sync::atomic::Ordering::SeqCst)
            });
            let commands = render(rig.commands(), &[0; 1100], 10);
            commands.begin_rendering(Rendering::default());
            commands.draw(4, 10);
            commands.end_rendering();
            commands.copy_target();
            run(rig, &commands);
            assert_eq!(rig.pixels()[0], 4);
        }
        "new device" => {
            for triangles in [[1, 2], [3, 4]] {
                let rig = Rig::new(options);
                triangles
                    .iter()
                    .for_each(|&triangles| run(&rig, &render(rig.commands(), &[triangles], 10)));
            }
        }
        "device group" => {
            let buffers = [render(rig.commands_with(0, Usage::empty()), &[3], 10).end()];
            let mut group = vk::DeviceGroupSubmitInfo::default().command_buffer_device_masks(&[1]);
            let batch = [vk::SubmitInfo::default().command_buffers(&buffers).push_next(&mut group)];
            unsafe { rig.device.queue_submit(rig.queue(0), &batch, vk::Fence::null()) }.unwrap();
        }
        "kept secondary" => {
            let secondary = rig.secondary(Usage::empty(), Default::default());
            secondary.dispatch(1);
            secondary.end();
            for _ in 0..9 {
                let primary = render(rig.commands(), &[2], 10);
                primary.execute(&secondary);
                run(rig, &primary);
            }
        }
        "steady" => (0..40).for_each(|_| draw(&[1, 2], 10)),
        "recorded once" => {
            let buffer = render(rig.commands_with(0, Usage::SIMULTANEOUS_USE), &[3], 10).end();
            (0..40).for_each(|_| submit(rig, 0, &[buffer]));
        }
        #[cfg(target_os = "linux")]
        "full disk" => {
            use rustix::process::{Resource, Rlimit, setrlimit};
            draw(&[1], 10);
            setrlimit(Resource::Fsize, Rlimit { current: Some(0), maximum: Some(0) }).unwrap();
            draw(&[2], 10);
        }
        "differing" => draw(if launches() == 0 { &[1, 2, 3] } else { &[1, 7, 3] }, 10),
        "animated" => draw(&[1], 10 + launches()),
        "crash" | "exit" | "hang" => {
            draw(&[6], 10);
            match scenario.as_str() {
                "crash" => std::process::abort(),
                "exit" => std::process::exit(0),
                _ => hang(),
            }
        }
        _ => panic!("unknown scenario"),
    }
    // An old validation layer misjudges the second pass of a group.
    rig.free_commands();
    rig.instance.excuse_pass_group();
}
