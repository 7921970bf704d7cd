//! What `describe` finds.

use gpa_spirv::{Description, EntryPoint, describe, entry_points};

use crate::{
    only_entry,
    tools::{glsl, glsl_with, wgsl},
};

#[test]
fn the_workgroup_size_is_specialized() {
    let source =
        "layout(local_size_x_id = 7, local_size_x = 2, local_size_y = 3) in; void main() {}";
    // The first gives the built-in, and the second `LocalSizeId`.
    for version in ["vulkan1.0", "vulkan1.3"] {
        let code = glsl_with("test.comp", &["--target-env", version], source);
        let size = |specialization| {
            let entry = EntryPoint { specialization, ..only_entry(&code) };
            describe(&code, &entry).unwrap().workgroup_size
        };
        assert_eq!(size(vec![(8, 5)]), Some([2, 3, 1]));
        assert_eq!(size(vec![(7, 64)]), Some([64, 3, 1]));
    }
}

#[test]
fn each_property_of_a_fragment_shader() {
    let none = Description::default();
    let demote = "#extension GL_EXT_demote_to_helper_invocation: require\nvoid main() { demote; }";
    for (source, expected) in [
        ("void main() { int covered = gl_SampleMaskIn[0]; }", none),
        (
            "layout(early_fragment_tests) in; void main() {}",
            Description { has_early_tests: true, ..none },
        ),
        (
            "void main() { gl_FragDepth = 0; }",
            Description { writes_depth_or_stencil: true, ..none },
        ),
        ("void main() { gl_SampleMask[0] = 1; }", Description { drops_coverage: true, ..none }),
        (demote, Description { drops_coverage: true, ..none }),
    ] {
        let code = glsl("test.frag", source);
        assert_eq!(describe(&code, &only_entry(&code)), Ok(expected), "{source}");
    }
}

#[test]
fn only_what_an_entry_point_calls_is_looked_at() {
    let source = "@group(0) @binding(0) var<storage, read_write> word: u32;
        fn write() { word = 1; }
        fn drop() { discard; }
        @fragment fn reads() -> @location(0) u32 { drop(); return word; }
        @fragment fn writes() { write(); }
        @compute @workgroup_size(2, 3, 4) fn idles() {}";
    let (code, none) = (wgsl(source, (1, 3)), Description::default());
    let found: Vec<_> =
        entry_points(&code).unwrap().iter().map(|it| describe(&code, it).unwrap()).collect();
    let expected = [
        Description { drops_coverage: true, ..none },
        Description { writes_memory: true, ..none },
        Description { workgroup_size: Some([2, 3, 4]), ..none },
    ];
    assert_eq!(found, expected);
}
