//! The work of single expressions.

use gpa_spirv::{EntryPoint, Options, Work, instrument};

use crate::{
    only_entry,
    tools::{assemble, glsl},
};

/// The work of one invocation of a shader with no branch, whose one counter counts invocations.
fn work_with(statement: &str, specialization: &[(u32, u64)], subgroup_size: Option<u32>) -> Work {
    let source = format!(
        "#extension GL_EXT_buffer_reference: require
        #extension GL_KHR_memory_scope_semantics: require
        #extension GL_NV_cooperative_matrix: require
        layout(constant_id = 3) const int N = 8;
        layout(buffer_reference) buffer Far {{ vec2 pair; }};
        struct Padded {{ vec3 a; vec2 b; }};
        layout(binding = 0) buffer Data {{ uint word; Padded padded; mat3 matrix; Far far; float all[]; }};
        layout(binding = 1) uniform Constants {{ vec4 constant; }};
        layout(binding = 2) uniform sampler2D tex;
        layout(binding = 3, r32ui) uniform uimage2D image;
        shared uint total;
        float f; vec3 v; vec4 w; mat4 m; mat2x3 narrow; uint u; bvec3 b; Padded p;
        void main() {{ {statement}; }}"
    );
    let code = glsl("test.comp", &source);
    let entry =
        EntryPoint { specialization: specialization.to_vec(), subgroup_size, ..only_entry(&code) };
    let shader = instrument(&code, &entry, Options::default()).unwrap();
    assert_eq!(shader.counters(), 1);
    shader.work(&[1])
}

fn work(statement: &str) -> Work {
    work_with(statement, &[], None)
}

#[test]
fn arithmetic() {
    for (statement, alu_ops, transcendental_ops) in [
        ("w = vec4(v.zyx, f); u = floatBitsToUint(w.x); m = transpose(m)", 0, 0),
        ("v = v * f + v", 6, 0),
        ("v = fma(v, v, v)", 6, 0),
        ("u = uint(f) << 2 | u", 3, 0),
        ("b.x = any(lessThan(v, v))", 5, 0),
        ("f = dot(w, w)", 7, 0),
        ("w = m * w", 28, 0),
        ("v = narrow * v.xy", 9, 0),
        ("v.xy = v * narrow", 10, 0),
        ("m = m * m", 112, 0),
        ("v = pow(v, sin(v))", 0, 6),
        ("v = normalize(v)", 8, 1),
        ("u = packUnorm4x8(w)", 4, 0),
    ] {
        assert_eq!(
            work(statement),
            Work { alu_ops, transcendental_ops, ..Work::default() },
            "{statement}"
        );
    }
}

#[test]
fn memory() {
    for (statement, expected) in [
        ("w = constant; total = u", [0, 0, 0, 0]),
        ("word = word", [4, 4, 0, 0]),
        ("p = padded; v = matrix * v", [20 + 36, 0, 0, 0]),
        ("far.pair = v.xy", [8, 8, 0, 0]),
        (
            "atomicAdd(word, 1); atomicOr(total, 1); imageAtomicMax(image, ivec2(0), 1)",
            [0, 0, 3, 0],
        ),
        (
            "w = textureLod(tex, v.xy, 0) + textureGather(tex, v.xy); imageLoad(image, ivec2(0))",
            [0, 0, 0, 3],
        ),
        ("textureSize(tex, 0); imageStore(image, ivec2(0), uvec4(0))", [0, 0, 0, 0]),
    ] {
        let it = work(statement);
        let found =
            [it.buffer_bytes_read, it.buffer_bytes_written, it.atomic_ops, it.texture_samples];
        assert_eq!(found, expected, "{statement}");
        assert_eq!(it.image_writes, statement.matches("imageStore").count() as u64);
    }
}

#[test]
fn a_cooperative_matrix_has_its_specialized_size_and_is_shared_by_its_subgroup() {
    let statement = "const int SIDE = 2 * N; fcoopmatNV<32, gl_ScopeSubgroup, SIDE, SIDE> a;
        coopMatLoadNV(a, all, 0, 16, false); a = coopMatMulAddNV(a, a, a)";
    for (specialization, side, size, invocations) in
        [(&[][..], 16, None, 32), (&[(3, 16)], 32, Some(8), 8)]
    {
        let work = work_with(statement, specialization, size);
        assert_eq!(work.alu_ops, 2 * side * side * side / invocations);
        assert_eq!(work.buffer_bytes_read, 4 * side * side / invocations);
    }
}

#[test]
fn the_functions_that_a_cooperative_matrix_calls_are_counted_without_a_vote() {
    // Debian 12's assembler lacks these instructions: a load with a decoding function, a reduction,
    // and a function for each element. The module is only read, so its types need not fit.
    for call in [
        "!0x000a14f7 !3 !9 !6 !6 !6 !2 !16 !2 !10",
        "!0x000614f6 !3 !9 !6 !1 !10",
        "!0x000514f9 !3 !9 !6 !10",
    ] {
        let code = assemble(&format!(
            r#"OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %1 "main"
            %3 = OpTypeVoid %4 = OpTypeFunction %3 %5 = OpTypeBool %6 = OpUndef %5
            %1 = OpFunction %3 None %4 %2 = OpLabel {call} OpReturn OpFunctionEnd
            %10 = OpFunction %3 None %4 %11 = OpLabel
            OpSelectionMerge %13 None OpBranchConditional %6 %12 %13
            %12 = OpLabel OpBranch %13 %13 = OpLabel OpReturn OpFunctionEnd"#
        ));
        let options = Options { subgroup_vote: true, ..Options::default() };
        let shader = instrument(&code, &only_entry(&code), options).unwrap();
        let counts: Vec<_> =
            shader.blocks(&[1, 7, 3]).iter().map(|it| (it.label, it.executions)).collect();
        assert_eq!(counts, [(2, 1), (11, 7), (12, 3), (13, 7)], "{call}");
        assert_eq!((shader.counters(), shader.counts_divergence()), (3, false));
    }
}
