//! The shaders of experiments and pictures. gpa's own tests run them.

use gpa_spirv::{
    Binding, Description, Error, Options, coverage_shader, describe, instrument, texture_bindings,
    with_flat_colour, without_texture_reads,
};
use rspirv::{
    binary::{Consumer, ParseAction},
    dr::{Instruction, ModuleHeader, Operand},
    spirv::Op,
};

use crate::{only_entry, tools::*};

const READS: &str = "layout(binding = 0) uniform sampler2D plain[3];
    layout(binding = 1) uniform sampler2DShadow shadow;
    layout(set = 2, binding = 5) uniform usampler3D numbers;
    layout(binding = 3) uniform samplerCube unused;
    layout(binding = 4, r32f) uniform readonly image2D stored;
    layout(location = 0) in vec3 at;
    layout(location = 0) out vec4 colours[2];
    layout(location = 2) out uvec2 id;
    layout(depth_less) out float gl_FragDepth;
    vec4 tap(sampler2D one) { return textureOffset(one, at.xy, ivec2(1, 2), 0.5); }
    void main() {
        if (at.x < 0) discard;
        colours[0] = tap(plain[1]) + textureGrad(plain[0], at.xy, at.yx, at.zz) + textureGather(plain[2], at.xy, 2);
        colours[1] = imageLoad(stored, ivec2(at)) * texture(shadow, at) + textureProj(plain[0], at);
        id = texelFetch(numbers, ivec3(at), 1).xy;
        gl_FragDepth = at.z;
        gl_SampleMask[0] = 1;
    }";

/// The instructions of a module. rspirv loads none that has debug information.
fn instructions(code: &[u32]) -> Vec<Instruction> {
    struct All(Vec<Instruction>);
    impl Consumer for All {
        fn initialize(&mut self) -> ParseAction {
            ParseAction::Continue
        }
        fn finalize(&mut self) -> ParseAction {
            ParseAction::Continue
        }
        fn consume_header(&mut self, _: ModuleHeader) -> ParseAction {
            ParseAction::Continue
        }
        fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
            self.0.push(instruction);
            ParseAction::Continue
        }
    }
    let mut all = All(Vec::new());
    rspirv::binary::parse_words(code, &mut all).unwrap();
    all.0
}

fn modules() -> [Vec<u32>; 4] {
    let plain = glsl("test.frag", READS);
    [
        optimize(&plain),
        glsl_with("test.frag", &["-gVS"], READS),
        glsl_with("test.frag", &["--target-env", "vulkan1.0"], READS),
        plain,
    ]
}

#[test]
fn a_flat_shader_does_nothing_but_write_its_colours() {
    for code in modules() {
        let (flat, entry) =
            (with_flat_colour(&code, &only_entry(&code)).unwrap(), only_entry(&code));
        assert_valid(&flat);
        assert_eq!(describe(&flat, &entry).unwrap(), Description::default());
        assert_eq!(
            instrument(&flat, &entry, Options::default()).unwrap().work(&[1]),
            Default::default()
        );
        let all = instructions(&flat);
        let body = all.rsplit(|it| it.class.opcode == Op::Label).next().unwrap();
        assert_eq!(
            Vec::from_iter(body.iter().map(|it| it.class.opcode)),
            [Op::Store, Op::Store, Op::Return, Op::FunctionEnd]
        );
    }
}

/// For each read that `without_texture_reads` leaves, whether it is of the first texel.
fn replaced(code: &[u32]) -> Result<Vec<bool>, Error> {
    let changed = without_texture_reads(code, &only_entry(code))?;
    assert_valid(&changed);
    let all = instructions(&changed);
    let nulls = all.iter().filter(|it| it.class.opcode == Op::ConstantNull);
    let nulls = Vec::from_iter(nulls.map(|it| Operand::IdRef(it.result_id.unwrap())));
    let is_read = |name: &str| {
        name.starts_with("Image") && !["Image", "ImageWrite", "ImageTexelPointer"].contains(&name)
    };
    let reads = all.iter().filter(|it| is_read(it.class.opname));
    Ok(reads.map(|it| nulls.contains(&it.operands[1])).collect())
}

#[test]
fn every_read_is_of_the_first_texel() {
    modules().iter().for_each(|code| assert_eq!(replaced(code), Ok(vec![true; 7])));
}

#[test]
fn a_read_that_decides_a_branch_or_an_address_stays() {
    for (statement, stays) in [
        ("if (x < 0.5) discard", true),
        ("for (int i = 0; i < x; i++) colour += sin(colour)", true),
        ("if (x > 0) words[atomicAdd(count, 1)] = 1", true),
        ("colour += words[int(x)]", true),
        ("int at = 0; if (x > 0) at = 9; words[at] = 1", true),
        ("float y; copy(x, y); if (twice(y) > 1) return", true),
        ("words[0] = uint(x); if (words[1] > 0) discard", true),
        (
            "imageStore(stored, ivec2(0), vec4(x)); if (imageAtomicExchange(stored, ivec2(1), 0.0) > 0) discard",
            true,
        ),
        ("if (x > 0) imageStore(stored, ivec2(0), vec4(1))", true),
        ("colour += x; if (at.x < 0) discard", false),
        ("colour.r += x < 0.04 ? x / 12.9 : pow(x, 2.4)", false),
        ("if (x > 0.5) colour.gb *= x", false),
        ("if (count > 0) words[count] = uint(twice(x))", false),
        ("imageStore(stored, ivec2(at), vec4(x))", false),
    ] {
        let source = |other| {
            format!(
                "layout(binding = 0) uniform sampler2D plain;
                layout(binding = 1) buffer Words {{ uint words[]; }};
                layout(binding = 2) buffer Count {{ uint count; }};
                layout(binding = 3, r32f) uniform image2D stored;
                layout(location = 0) in vec2 at;
                layout(location = 0) out vec4 colour;
                void copy(float from, out float to) {{ to = from; }}
                float twice(float value) {{ return 2 * value; }}
                void main() {{ float x = texture(plain, at).r; colour = {other}; {statement}; }}"
            )
        };
        let both = source("texture(plain, at.yx)");
        let plain = glsl("test.frag", &both);
        for code in [optimize(&plain), glsl_with("test.frag", &["-gVS"], &both), plain] {
            assert_eq!(replaced(&code), Ok(vec![!stays, true]), "{statement}");
        }
        let expected = if stays { Err(Error::DecidingReads) } else { Ok(vec![true]) };
        assert_eq!(replaced(&glsl("test.frag", &source("vec4(1)"))), expected, "{statement}");
    }
}

#[test]
fn only_textures_that_are_used_are_listed() {
    let expected = [(0, 0), (0, 1), (2, 5)].map(|(set, binding)| Binding { set, binding });
    modules().iter().for_each(|code| assert_eq!(texture_bindings(code).unwrap(), expected));
}

#[test]
fn a_coverage_shader_has_the_name_and_the_tests_that_were_asked_for() {
    for (is_tested, has_alpha) in [(false, false), (false, true), (true, false), (true, true)] {
        let code = coverage_shader("shade", u64::MAX - 7, is_tested, has_alpha).unwrap();
        assert_valid(&code);
        let located = Operand::Decoration(rspirv::spirv::Decoration::Location);
        assert_eq!(instructions(&code).iter().any(|it| it.operands.contains(&located)), has_alpha);
        let (entry, own) = (only_entry(&code), describe(&code, &only_entry(&code)).unwrap());
        assert_eq!(
            (&*entry.name, own.has_early_tests, own.drops_coverage),
            ("shade", is_tested, true)
        );
    }
}
