//! Scenarios in which a program talks to tools, or works where a tool may not expect it.

use std::sync::Mutex;

use gpa_test_vulkan::{Options, Pipeline, Rig};
use gpa_vulkan::ash::{self, ext, vk, vk::Handle};

use super::{name, render, run, submit};

/// The driver lacks the extension, so the rig could be made only if the layer offers it.
#[expect(deprecated, reason = "engines still use it")]
pub(super) fn markers(rig: &Rig) {
    let markers = ext::debug_marker::Device::new(&rig.instance.handle, &rig.device);
    let (commands, pipeline) = (rig.commands(), rig.pipeline(Pipeline::Compute));
    let info = vk::DebugMarkerObjectNameInfoEXT::default()
        .object_type(vk::DebugReportObjectTypeEXT::PIPELINE)
        .object(pipeline.as_raw());
    let marker = vk::DebugMarkerMarkerInfoEXT::default().marker_name(c"lighting");
    unsafe {
        markers.debug_marker_set_object_name(&info.object_name(c"tiles")).unwrap();
        markers.cmd_debug_marker_begin(commands.handle, &marker);
        commands.dispatch(2);
        markers.cmd_debug_marker_end(commands.handle);
    }
    commands.dispatch(1);
    run(rig, &commands);
    rig.instance.ignore_markers_without_reports();
}

/// Frame `n` draws `n + 1` triangles, and then one more in the submission that ends it.
pub(super) fn marked_frames(rig: &Rig) {
    for frame in 0..9 {
        run(rig, &render(rig.commands(), &[frame + 1], 10));
        let buffers = [render(rig.commands(), &[1], 10).end()];
        let mut end = vk::FrameBoundaryEXT::default().flags(vk::FrameBoundaryFlagsEXT::FRAME_END);
        let batch = vk::SubmitInfo::default().command_buffers(&buffers).push_next(&mut end);
        unsafe { rig.device.queue_submit(rig.queue(0), &[batch], vk::Fence::null()) }.unwrap();
    }
}

/// Names a pipeline after it was bound, and a buffer anew between two uses.
pub(super) fn late_names(rig: &Rig) {
    let commands = rig.commands();
    commands.dispatch(1);
    for text in [c"bloom", c"blur"] {
        name(rig, rig.buffer(), text);
        commands.fill();
    }
    let buffer = commands.end();
    name(rig, rig.pipeline(Pipeline::Compute), c"sky");
    submit(rig, 0, &[buffer]);
}

/// As an engine in a global does, whose destructor was registered before Vulkan started.
pub(super) fn work_in_exit_handler(options: Options) {
    static ENGINE: Mutex<Option<Rig>> = Mutex::new(None);
    unsafe extern "C" {
        fn atexit(handler: extern "C" fn()) -> i32;
    }
    extern "C" fn finish() {
        let rig = ENGINE.lock().unwrap().take().unwrap();
        run(&rig, &render(rig.commands(), &[3], 10));
    }
    unsafe { atexit(finish) };
    let rig = Rig::new(options);
    run(&rig, &render(rig.commands(), &[2], 10));
    *ENGINE.lock().unwrap() = Some(rig);
}

/// Names the device, through a function that the loader hands out although its extension is off.
pub(super) fn call_without_extensions() {
    unsafe {
        let entry = ash::Entry::load().unwrap();
        let instance = entry.create_instance(&Default::default(), None).unwrap();
        let gpu = instance.enumerate_physical_devices().unwrap()[0];
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let device = instance.create_device(gpu, &info, None).unwrap();
        let call = c"vkSetDebugUtilsObjectNameEXT".as_ptr();
        let set_name = instance.get_device_proc_addr(device.handle(), call);
        let set_name = set_name.or_else(|| entry.get_instance_proc_addr(instance.handle(), call));
        let set_name: Option<vk::PFN_vkSetDebugUtilsObjectNameEXT> = std::mem::transmute(set_name);
        let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(device.handle());
        let result = set_name.map(|set_name| set_name(device.handle(), &info.object_name(c"main")));
        println!("naming gave {result:?}");
        device.destroy_device(None);
        instance.destroy_instance(None);
    }
}
