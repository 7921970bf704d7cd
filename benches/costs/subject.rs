//! The programs that the benchmarks of `gpa run` profile, which are copies of this one.

use std::{env, fs, path::Path, process::Command, time::Duration};

use gpa_test_vulkan::{Commands, Options, Pipeline, Rendering, Rig};
use gpa_vulkan::ash::vk::{self, CommandBufferUsageFlags as Usage};

use crate::{
    best_of,
    scene::{Scene, Work},
    timed,
};

const VARIABLE: &str = "GPA_BENCH_SUBJECT";
/// What precedes the number that a subject prints.
const RESULT: &str = "result=";

/// The subjects that draw for ever: 2,000 tiny draws onto 256 MiB of targets, and ten heavy commands.
pub(crate) const LARGE_TARGETS: &str = "large targets";
pub(crate) const HEAVY_SHADERS: &str = "heavy shaders";

pub(crate) const COMMANDS: u32 = 10_000;
pub(crate) const FRAMES: u32 = 100_000;
pub(crate) const MILLION: u32 = 1_000_000;
/// Those of a frame with large targets.
const TARGETS: u32 = 4;
const DRAWS_PER_TARGET: u32 = 500;

pub(crate) fn gpa() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_gpa"))
}

/// The command that runs a subject by itself.
pub(crate) fn alone(name: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.env(VARIABLE, name);
    command
}

pub(crate) fn under(gpa: &Path, options: &str, name: &str) -> Command {
    let mut command = Command::new(gpa);
    command.arg("run").args(options.split_whitespace()).arg("--").arg(env::current_exe().unwrap());
    command.env(VARIABLE, name);
    command
}

/// The number that a subject prints.
pub(crate) fn result(mut command: Command) -> f64 {
    let output = command.output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    printed.lines().find_map(|line| line.strip_prefix(RESULT)?.parse().ok()).expect(&printed)
}

/// Plays the subject that this process was started as, and says whether there is one.
pub(crate) fn play() -> bool {
    let Ok(name) = env::var(VARIABLE) else { return false };
    if name == HEAVY_SHADERS {
        heavy_shaders();
    }
    let rig = &Rig::new(Options { validation: false, ..Options::default() });
    let commands = &rig.allocate_commands(0, vk::CommandBufferLevel::PRIMARY);
    let draw = |_| unsafe { rig.device.cmd_draw(commands.handle, 3, 1, 0, 0) };
    // What an engine records for an object: its state, and then its draw.
    let object = |index| match index % 2 {
        0 => unsafe { rig.device.cmd_set_scissor(commands.handle, 0, &[vk::Rect2D::default()]) },
        _ => draw(index),
    };
    let result = match &*name {
        "draws" => record(commands, Usage::ONE_TIME_SUBMIT, draw),
        "one-time commands" => record(commands, Usage::ONE_TIME_SUBMIT, object),
        "reusable commands" => record(commands, Usage::empty(), object),
        "frames" => growth(rig, commands),
        LARGE_TARGETS => large_targets(rig, commands),
        _ => million(rig, commands),
    };
    println!("{RESULT}{result}");
    true
}

/// The best nanoseconds to record a command.
fn record(commands: &Commands<'_>, usage: Usage, command: impl Fn(u32)) -> f64 {
    let mut record = || {
        commands.begin(usage);
        commands.begin_rendering(Rendering::default());
        commands.bind(1);
        let time = timed(|| (0..COMMANDS).for_each(&command));
        commands.end_rendering();
        commands.end();
        time
    };
    crate::nanoseconds_each(best_of(100, [&mut record])[0], COMMANDS)
}

fn run(rig: &Rig, commands: &Commands<'_>) {
    let buffers = [commands.end()];
    let batch = vk::SubmitInfo::default().command_buffers(&buffers);
    unsafe { rig.device.queue_submit(rig.queue(0), &[batch], vk::Fence::null()) }.unwrap();
    unsafe { rig.device.queue_wait_idle(rig.queue(0)) }.unwrap();
}

/// By how many KiB its resident memory grows after the first tenth of its frames.
fn growth(rig: &Rig, commands: &Commands<'_>) -> f64 {
    let resident_after = |frames| {
        for frame in 0..frames {
            commands.begin(if frame % 2 == 0 { Usage::ONE_TIME_SUBMIT } else { Usage::empty() });
            commands.begin_rendering(Rendering::default());
            commands.draw(1, 1);
            commands.end_rendering();
            run(rig, commands);
        }
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<f64>().unwrap()
    };
    let early = resident_after(FRAMES / 10);
    resident_after(FRAMES - FRAMES / 10) - early
}

fn million(rig: &Rig, commands: &Commands<'_>) -> f64 {
    commands.begin(Usage::ONE_TIME_SUBMIT);
    commands.begin_rendering(Rendering::default());
    commands.bind(1);
    (0..MILLION).for_each(|index| unsafe { rig.device.cmd_draw(commands.handle, 3, 1, 0, index) });
    commands.end_rendering();
    run(rig, commands);
    0.0
}

fn heavy_shaders() -> ! {
    let scene = Scene::new();
    let commands = &scene.rig.allocate_commands(0, vk::CommandBufferLevel::PRIMARY);
    loop {
        commands.begin(Usage::ONE_TIME_SUBMIT);
        scene.begin_rendering(commands.handle);
        [Work::HeavyPixels, Work::HeavyVertices]
            .repeat(4)
            .into_iter()
            .for_each(|work| scene.record(commands.handle, work));
        scene.end_rendering(commands.handle);
        (0..2).for_each(|_| scene.record(commands.handle, Work::Dispatch(1 << 15)));
        run(&scene.rig, commands);
    }
}

/// Draws onto what 256 MiB of targets hold, 60 times a second, until it is ended.
fn large_targets(rig: &Rig, commands: &Commands<'_>) -> f64 {
    let (device, size, general) =
        (&rig.device, vk::Extent2D { width: 4096, height: 4096 }, vk::ImageLayout::GENERAL);
    let all = vk::ImageSubresourceRange::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .level_count(1)
        .layer_count(1);
    let info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(vk::Format::R8G8B8A8_UNORM)
        .extent(size.into())
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT);
    let target = |_| unsafe {
        let image = device.create_image(&info, None).unwrap();
        let memory = rig.allocate(
            device.get_image_memory_requirements(image),
            vk::MemoryPropertyFlags::DEVICE_LOCAL,
        );
        device.bind_image_memory(image, memory, 0).unwrap();
        let view = vk::ImageViewCreateInfo::default().view_type(vk::ImageViewType::TYPE_2D);
        (
            image,
            device
                .create_image_view(
                    &view.image(image).format(info.format).subresource_range(all),
                    None,
                )
                .unwrap(),
        )
    };
    let (targets, mut layout): (Vec<_>, _) =
        ((0..TARGETS).map(target).collect(), vk::ImageLayout::UNDEFINED);
    loop {
        commands.begin(Usage::ONE_TIME_SUBMIT);
        for &(image, view) in &targets {
            let barrier = vk::ImageMemoryBarrier::default().image(image).subresource_range(all);
            let (barriers, stages) = (
                [barrier.old_layout(layout).new_layout(general)],
                vk::PipelineStageFlags::ALL_COMMANDS,
            );
            let colour =
                [vk::RenderingAttachmentInfo::default().image_view(view).image_layout(general)];
            let info = vk::RenderingInfo::default()
                .render_area(size.into())
                .layer_count(1)
                .color_attachments(&colour);
            unsafe {
                device.cmd_pipeline_barrier(
                    commands.handle,
                    stages,
                    stages,
                    Default::default(),
                    &[],
                    &[],
                    &barriers,
                );
                device.cmd_begin_rendering(commands.handle, &info);
                commands.bind_pipeline(Pipeline::Dynamic { view_mask: 0 }, 1);
                (0..DRAWS_PER_TARGET).for_each(|_| device.cmd_draw(commands.handle, 3, 1, 0, 0));
            }
            commands.end_rendering();
        }
        run(rig, commands);
        layout = general;
        std::thread::sleep(Duration::from_millis(16));
    }
}
