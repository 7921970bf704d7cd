//! Scenarios that are written as words, each with an optional argument after a colon.
//!
//! | words | do |
//! |---|---|
//! | `draw:TRIANGLES`, `dispatch:GROUPS`, `fill`, `copy:BYTES` | work; a draw begins a render pass, which the others and `leave` end |
//! | `label:TEXT`, `end`, `queue:TEXT`, `queue-end` | labels of the command buffer and of the queue |
//! | `go`, `poll`, `gated` | submit and wait; submit and poll; submit behind a semaphore that is never signalled |
//! | `probe`, `renew`, `fork` | make and destroy another device; replace the device; go on in a child, with a new one |
//! | `saved`, `files` | wait until the layer has saved a frame; print how many files it has |
//! | `exit:STATUS`, `_exit`, `hang` | end, with or without exit handlers; idle |
//!
//! `A | B` plays `A` in the first launch and `B` in the others, and `3 * A` plays `A` three times.
//! Parts are joined by `;`.

use std::{env, ffi::CString, fs};

use gpa_test_vulkan::{Commands, Options, Rendering, Rig};
use gpa_vulkan::ash::{ext::debug_utils, vk};

use super::{end_abruptly, hang, launches, run, waits::Gate};
use crate::support::wait_until;

pub(super) fn play(script: &str, options: Options) {
    let script = match script.split_once('|') {
        Some((first, _)) if launches() == 0 => first,
        Some((_, later)) => later,
        None => script,
    };
    let words = script.split(';').flat_map(|part| {
        let (times, words) = part.split_once('*').unwrap_or(("1", part));
        words.split_whitespace().collect::<Vec<_>>().repeat(times.trim().parse().unwrap())
    });
    let words: Vec<_> = words.collect();
    for of_one_device in words.split_inclusive(|&word| word == "renew" || word == "fork") {
        let rig = Rig::new(options);
        let mut player = Player { rig: &rig, commands: rig.commands(), is_rendering: false };
        of_one_device.iter().for_each(|word| player.play(word, options));
        drop(rig);
        #[cfg(target_os = "linux")]
        if of_one_device.last() == Some(&"fork") {
            continue_in_child();
        }
    }
}

#[cfg(target_os = "linux")]
fn continue_in_child() {
    unsafe extern "C" {
        fn fork() -> i32;
    }
    if unsafe { fork() } != 0 {
        rustix::process::wait(rustix::process::WaitOptions::empty()).unwrap();
        std::process::exit(0);
    }
}

struct Player<'a> {
    rig: &'a Rig,
    commands: Commands<'a>,
    is_rendering: bool,
}

impl<'a> Player<'a> {
    fn outside(&mut self) -> &Commands<'a> {
        if std::mem::take(&mut self.is_rendering) {
            self.commands.end_rendering();
        }
        &self.commands
    }

    fn play(&mut self, word: &str, options: Options) {
        let (word, text) = word.split_once(':').unwrap_or((word, ""));
        let (rig, number) = (self.rig, || text.parse::<u32>().unwrap());
        let labels = debug_utils::Device::new(&rig.instance.handle, &rig.device);
        match word {
            "draw" => {
                if !std::mem::replace(&mut self.is_rendering, true) {
                    self.commands.begin_rendering(Rendering::default());
                }
                self.commands.draw(number(), 10);
            }
            "dispatch" => self.outside().dispatch(number()),
            "fill" => self.outside().fill(),
            "copy" => {
                let regions = [vk::BufferCopy2::default().dst_offset(256).size(number().into())];
                let info = vk::CopyBufferInfo2::default()
                    .src_buffer(rig.buffer())
                    .dst_buffer(rig.buffer());
                unsafe {
                    rig.device.cmd_copy_buffer2(self.outside().handle, &info.regions(&regions))
                };
            }
            "leave" => _ = self.outside(),
            "label" => self.commands.begin_label(text.as_bytes()),
            "end" => self.commands.end_label(),
            "queue" => {
                let text = CString::new(text).unwrap();
                let label = vk::DebugUtilsLabelEXT::default().label_name(&text);
                unsafe { labels.queue_begin_debug_utils_label(rig.queue(0), &label) };
            }
            "queue-end" => unsafe { labels.queue_end_debug_utils_label(rig.queue(0)) },
            "go" => run(rig, self.outside()),
            "poll" => unsafe {
                let fence = rig.device.create_fence(&Default::default(), None).unwrap();
                let buffers = [self.outside().end()];
                let batch = vk::SubmitInfo::default().command_buffers(&buffers);
                rig.device.queue_submit(rig.queue(0), &[batch], fence).unwrap();
                wait_until(|| rig.device.get_fence_status(fence).unwrap());
            },
            "gated" => Gate::new(rig).submit_behind(rig.queue(0), self.outside().end()),
            "probe" => drop(Rig::new(options)),
            "renew" | "fork" => {}
            "saved" => wait_until(|| {
                let mut saved =
                    layer_files().filter_map(|file| gpa_report::Capture::load(file).ok());
                saved.any(|one| !one.results.is_empty() && !one.results.columns()[0].has_missing())
            }),
            "files" => println!("the layer has {} files", layer_files().count()),
            "exit" => std::process::exit(number() as i32),
            "_exit" => end_abruptly(),
            "hang" => hang(),
            _ => panic!("unknown word {word}"),
        }
        if ["go", "poll", "gated"].contains(&word) {
            self.commands = rig.commands();
        }
    }
}

fn layer_files() -> impl Iterator<Item = std::path::PathBuf> {
    let all = fs::read_dir(env::var_os("GPA_RUN_FOLDER").unwrap()).unwrap();
    all.map(|file| file.unwrap().path()).filter(|file| file.extension() == Some("json".as_ref()))
}
