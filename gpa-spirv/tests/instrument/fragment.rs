//! Exact counts for fragment shaders that really run, with helper invocations.

use gpa_spirv::{FragmentMode, Stage, Work, instrument};

use crate::{
    all_options,
    device::{Device, pixels},
    only_entry,
    tools::glsl_with,
};

/// Checks that the work is the same with any options, and returns it.
fn measure(device: &Device, version: &str, body: &str) -> Work {
    let source = format!(
        "#extension GL_EXT_demote_to_helper_invocation: require
        layout(binding = 0) buffer Data {{ float data[]; }};
        #define X uint(gl_FragCoord.x)
        #define Y uint(gl_FragCoord.y)
        {body}"
    );
    let code = glsl_with("test.frag", &["--target-env", version], &source);
    device.run(&code, Stage::Fragment);
    let data = device.data();
    let measure = |options| {
        let shader = instrument(&code, &only_entry(&code), options).unwrap();
        let counters = device.count(&shader, Stage::Fragment, u32::MAX.into());
        assert_eq!(device.data(), data, "{options:?}");
        shader.work(&counters)
    };
    let [plain, voting, summing, both] = all_options(FragmentMode::AsGiven).map(measure);
    assert_eq!([plain, summing], [Work { divergent_branches: 0, ..both }; 2]);
    let [early, discarding] = [FragmentMode::EarlyTests, FragmentMode::CountOnly]
        .map(|mode| measure(all_options(mode)[3]));
    assert_eq!([voting, early, discarding], [both; 3]);
    both
}

fn pixels_where(test: impl Fn(u64, u64) -> bool) -> u64 {
    pixels().filter(|&(x, y)| test(x, y)).count() as u64
}

#[test]
fn helpers_are_neither_counted_nor_make_a_branch_divergent() {
    let body = "void main() {
        float v = gl_FragCoord.x;
        for (int i = 0; i < 64; i++) v = sin(v);
        if (X + Y > 6) v = cos(v);
        data[8 * Y + X] = dFdx(v) + float(gl_HelperInvocation);
    }";
    let work = measure(&Device::new(), "vulkan1.0", body);
    let all = pixels_where(|_, _| true);
    assert_eq!((all, work.transcendental_ops, work.branches), (28, 64 * all, 66 * all));
    assert_eq!((work.divergent_branches, work.discards), (0, 0));
}

#[test]
fn a_discard_in_a_called_function_ends_the_count_in_its_callers() {
    let body = "void test(uint turn) { if (X == turn) discard; }
        void main() {
            float v = sin(gl_FragCoord.x);
            for (uint i = 0; i < 3; i++) { v = sin(v); test(i); v = sin(vec2(v)).y; }
            data[8 * Y + X] = v;
        }";
    let device = Device::new();
    // SPIR-V 1.6 has another instruction for it.
    for version in ["vulkan1.1", "vulkan1.3"] {
        let work = measure(&device, version, body);
        let sines = pixels().map(|(x, _)| if x < 3 { 2 + 3 * x } else { 10 }).sum();
        assert_eq!((work.transcendental_ops, work.discards), (sines, pixels_where(|x, _| x < 3)));
        assert_eq!(work.buffer_bytes_written, 4 * pixels_where(|x, _| x >= 3));
    }
}

#[test]
fn nothing_is_counted_after_a_demotion() {
    let body = "void main() {
        float v = sin(gl_FragCoord.x);
        if (X % 2 == 0) { v = sin(v); demote; v = sin(vec4(v)).w; }
        if (X % 2 == 0) v = sin(v);
        if (X < 2) demote;
        data[8 * Y + X] = dFdy(sin(v));
    }";
    let device = Device::new();
    for version in ["vulkan1.1", "vulkan1.3"] {
        let work = measure(&device, version, body);
        let (even, second) = (pixels_where(|x, _| x % 2 == 0), pixels_where(|x, _| x == 1));
        assert_eq!(work.discards, even + second);
        assert_eq!(work.transcendental_ops, 2 * 28 - second);
        assert_eq!(work.branches, even + 3 * (28 - even));
    }
}
