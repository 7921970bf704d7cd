//! Programs that we did not write give the same bytes with and without replay.

use std::{fs, path::Path, process::Command};

use gpa_core::Results;
use tempfile::TempDir;

use crate::{display::Display, others::unvalidated, replay_support::assert_complete, windows};

fn run_alone(display: &Display, words: &[&str], variables: &[(&str, &str)]) {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).env("DISPLAY", &display.1).env("VK_LOADER_DRIVERS_SELECT", "*lvp*");
    let output = command.envs(variables.iter().copied()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// The contents of a folder's files, in the order of their names. It removes them.
fn take_files(folder: &Path) -> Vec<Vec<u8>> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|one| one.unwrap().path()).collect();
    paths.sort();
    let all = paths.iter().map(|path| fs::read(path).unwrap()).collect();
    paths.iter().for_each(|path| fs::remove_file(path).unwrap());
    all
}

/// Runs a program that writes to `folder` without and with gpa, and returns what it writes.
#[track_caller]
fn assert_same_files(
    display: &Display,
    words: &[&str],
    folder: &Path,
    profile: impl FnOnce() -> Results,
) -> Vec<Vec<u8>> {
    run_alone(display, words, &[]);
    let alone = take_files(folder);
    let results = profile();
    assert!(take_files(folder) == alone, "the output of {words:?} changed");
    assert!(results.len() > 10);
    assert_complete(&results);
    alone
}

#[track_caller]
fn assert_same_pictures(display: &Display, filters: &str) {
    let folder = TempDir::new().unwrap();
    let sums = folder.path().join("sums");
    // Debian's ffmpeg fails on newer software drivers by itself, so it gets Debian's.
    let words = format!(
        "env -u VK_DRIVER_FILES -u LD_LIBRARY_PATH \
        ffmpeg -nostdin -v error -init_hw_device vulkan -f lavfi -i testsrc2=s=160x120:r=1:d=3 \
        -vf hwupload,{filters},hwdownload,format=yuv420p -f framemd5"
    );
    let words: Vec<_> = words.split(' ').chain(sums.to_str()).collect();
    let profile = || unvalidated(display.run("--repeat 2", &words)).results();
    let sums =
        String::from_utf8(assert_same_files(display, &words, folder.path(), profile).concat());
    assert_eq!(sums.unwrap().lines().filter(|line| !line.starts_with('#')).count(), 3);
}

/// Each overwrites its whole output, so only a restore that does harm changes the pictures.
#[test]
fn ffmpegs_filters_give_the_same_pictures() {
    let display = Display::start();
    assert_same_pictures(&display, "gblur_vulkan,chromaber_vulkan=dist_x=4,hflip_vulkan");
    assert_same_pictures(&display, "avgblur_vulkan,transpose_vulkan,scale_vulkan=w=90:h=60");
}

/// Mixes each picture with what it made of the one before, so that it must run exactly once.
const TRAIL: &str = "\
//!TEXTURE TRAIL
//!SIZE 160 120
//!FORMAT rgba16f
//!STORAGE

//!HOOK MAIN
//!BIND HOOKED
//!BIND TRAIL
vec4 hook() {
    ivec2 at = ivec2(HOOKED_pos * HOOKED_size);
    vec4 color = mix(HOOKED_tex(HOOKED_pos), frame > 1 ? imageLoad(TRAIL, at) : vec4(0), 0.75);
    imageStore(TRAIL, at, color);
    return color;
}
";

#[test]
fn a_filter_of_ffmpegs_that_remembers_earlier_pictures_gives_the_same() {
    let folder = TempDir::new().unwrap();
    let shader = folder.path().join("trail.hook");
    fs::write(&shader, TRAIL).unwrap();
    let filter = format!("libplacebo=custom_shader_path={}", shader.display());
    assert_same_pictures(&Display::start(), &filter);
}

/// The program presents five frames.
#[track_caller]
fn assert_same_screenshots(program: &[&str]) {
    let (display, [folder, shots]) = (Display::start(), [(); 2].map(|()| TempDir::new().unwrap()));
    let file = folder.path().join("frames.gfxr");
    let [file, shots_path] = [&file, shots.path()].map(|path| path.to_str().unwrap());
    let recording = [
        ("VK_INSTANCE_LAYERS", "VK_LAYER_LUNARG_gfxreconstruct"),
        ("GFXRECON_CAPTURE_FILE", file),
        ("GFXRECON_CAPTURE_FILE_TIMESTAMP", "false"),
    ];
    run_alone(&display, program, &recording);
    let words = ["gfxrecon-replay", "--screenshots", "1-4", "--screenshot-dir", shots_path, file];
    let profile = || display.run("--frames 0..3 --window 0 --repeat 2", &words).results();
    let pictures = assert_same_files(&display, &words, shots.path(), profile);
    assert!(pictures.len() == 4 && pictures.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn gfxreconstruct_takes_the_same_screenshots_of_vkcube() {
    assert_same_screenshots(&["vkcube", "--c", "5"]);
}

/// Unlike the cube's, each frame is made from the one before.
#[test]
fn gfxreconstruct_takes_the_same_screenshots_of_a_scrolling_picture() {
    let folder = TempDir::new().unwrap();
    // GFXReconstruct makes an invalid call when it destroys a swapchain that has never presented.
    assert_same_screenshots(&[windows::build(folder.path()).to_str().unwrap(), "000001", "scroll"]);
}
