//! Counts from a real run, beside source and disassembly.

use gpa_spirv::{Listing, Options, Profile, Site, Stage, instrument, listing};

use crate::{
    device::Device,
    only_entry,
    tools::{assemble, glsl_with},
};

/// It starts at line 2, after `#version`.
const BLUR: &str = "layout(binding = 0) buffer Data { float data[]; };
float tap(float x) {
    return sin(x) * cos(x);
}
void main() {
    float sum = 0;
    for (int i = 0; i < 10; i++) {
        sum += tap(sum);
    }
    data[0] = sum;
}";

/// Lists two runs, of two invocations each.
fn list(device: &Device, code: &[u32]) -> Listing {
    let entry = only_entry(code);
    let shader = instrument(code, &entry, Options::default()).unwrap();
    let profile =
        Profile { entry, blocks: shader.blocks(&device.count(&shader, Stage::Compute, 0)) };
    listing(code, &[profile.clone(), profile]).unwrap()
}

#[test]
fn each_kind_of_debug_information_gives_the_same_lines() {
    let device = Device::new();
    for flags in
        [&["-g"][..], &["-g", "--target-env", "vulkan1.2"], &["-gVS", "--target-env", "vulkan1.3"]]
    {
        let listing = list(&device, &glsl_with("blur.comp", flags, BLUR));
        let texts: Vec<_> = listing.lines.iter().map(|line| line.text.as_str()).collect();
        assert_eq!(texts[1..], Vec::from_iter(BLUR.lines()), "{flags:?}");
        let executions = [2, 4, 8, 9, 11].map(|line| listing.lines[line - 1].executions);
        assert_eq!(executions, [None, Some(40), Some(44), Some(40), Some(4)], "{flags:?}");
        let hottest = &listing.hot_spots()[0];
        assert_eq!(hottest.to_string(), "blur.comp:4: return sin(x) * cos(x);");
        assert_eq!((hottest.work.transcendental_ops, hottest.work.alu_ops), (80, 40));
        assert!(listing.has_source && hottest.in_loop);
    }
}

#[test]
fn line_directives_are_followed() {
    let device = Device::new();
    for (directive, place) in
        [("#line 1", "blur.comp:3"), ("#line 40 \"taps.glsl\"", "taps.glsl:42")]
    {
        let source =
            format!("#extension GL_GOOGLE_cpp_style_line_directive: require\n{directive}\n{BLUR}");
        let listing = list(&device, &glsl_with("blur.comp", &["-g"], &source));
        assert_eq!(listing.hot_spots()[0].to_string(), format!("{place}: return sin(x) * cos(x);"));
    }
}

#[test]
fn without_source_blocks_are_named_in_the_disassembly() {
    let listing = list(&Device::new(), &glsl_with("blur.comp", &[], BLUR));
    let hottest = &listing.hot_spots()[0];
    let Site::Block(label) = hottest.site else { panic!("{hottest:?}") };
    assert_eq!(hottest.to_string(), format!("block %{label} in tap, in a loop"));
    let line = |part: &str| listing.lines.iter().find(|line| line.text.contains(part)).unwrap();
    assert_eq!(line(&format!("%{label} = OpLabel")).executions, Some(40));
    assert_eq!(line(" Sin %").work.transcendental_ops, 40);
    assert_eq!((listing.has_source, line("OpCapability Shader").executions), (false, None));
}

#[test]
fn line_numbers_need_no_text_and_a_text_may_be_continued() {
    let module = |source: &str| {
        assemble(&format!(
            r#"OpCapability Shader OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main" OpExecutionMode %main LocalSize 1 1 1
            %file = OpString "a.hlsl" {source}
            %void = OpTypeVoid %fn = OpTypeFunction %void %int = OpTypeInt 32 1 %c = OpConstant %int -1
            %main = OpFunction %void None %fn %1 = OpLabel
            OpLine %file 2 0 %a = OpIAdd %int %c %c %b = OpIAdd %int %a %a
            OpNoLine %d = OpIAdd %int %b %b OpReturn OpFunctionEnd"#
        ))
    };
    let device = Device::new();
    let bare = list(&device, &module(""));
    let spots: Vec<_> = bare.hot_spots().iter().map(ToString::to_string).collect();
    assert_eq!(spots, ["a.hlsl:2 in main", "block %1 in main"]);

    let whole =
        list(&device, &module("OpSource HLSL 1 %file \"\x1b[2J\nx +\" OpSourceContinued \"= x;\""));
    let lines: Vec<_> =
        whole.lines.iter().map(|line| (line.text.as_str(), line.work.alu_ops)).collect();
    assert_eq!(lines, [("\u{fffd}[2J", 0), ("x += x;", 8), ("// block %1 in main", 4)]);
}
