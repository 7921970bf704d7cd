//! Copies of this program: one to profile, and one that loads the GPU meanwhile.

use std::{
    env,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    time::Duration,
};

use gpa_vulkan::ash::vk;

use crate::{
    scene::{Scene, Work},
    values,
};

pub(crate) const ARGUMENTS: [&str; 4] = ["--ignored", "--exact", "--nocapture", "program::play"];
pub(crate) const FRAME: &str = "GPA_TEST_FRAME";
const READY: &str = "the load runs";

#[test]
#[ignore = "the other tests start it"]
fn play() {
    let (scene, name) = (Scene::new(), env::var(FRAME).unwrap());
    let (device, is_load) = (&scene.rig.device, name == "load");
    let frame = if is_load {
        vec![Work::HeavyPixels, Work::Tiny(3000), Work::Dispatch(77)]
    } else {
        values::frame(&name)
    };
    let commands = scene.rig.commands_with(0, Default::default());
    scene.begin_rendering(commands.handle);
    frame
        .iter()
        .filter(|work| work.is_draw())
        .for_each(|&work| scene.record(commands.handle, work));
    scene.end_rendering(commands.handle);
    frame
        .iter()
        .filter(|work| !work.is_draw())
        .for_each(|&work| scene.record(commands.handle, work));
    let buffers = [commands.end()];
    for number in 0..if is_load { 100_000 } else { 2 } {
        let batch = vk::SubmitInfo::default().command_buffers(&buffers);
        unsafe { device.queue_submit(scene.rig.queue(0), &[batch], vk::Fence::null()) }.unwrap();
        unsafe { device.device_wait_idle() }.unwrap();
        (number == 0 && is_load).then(|| println!("\n{READY}"));
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Another process that draws hundreds of times a second, until this is dropped.
pub(crate) struct Load(Child);

impl Load {
    pub(crate) fn start() -> Self {
        let mut command = Command::new(env::current_exe().unwrap());
        let mut child =
            command.args(ARGUMENTS).env(FRAME, "load").stdout(Stdio::piped()).spawn().unwrap();
        assert!(
            BufReader::new(child.stdout.as_mut().unwrap())
                .lines()
                .any(|line| line.unwrap() == READY)
        );
        Self(child)
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}
