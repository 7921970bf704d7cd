//! Exact counts for compute shaders that really run.

use gpa_spirv::{FragmentMode, Profile, Stage, Work, instrument, listing};

use crate::{
    all_options,
    device::Device,
    only_entry,
    tools::{glsl, glsl_with, optimize, wgsl},
};

const HEAD: &str = "layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { uint data[]; };
    #define ID gl_GlobalInvocationID.x\n";
const INVOCATIONS: u64 = 128;

fn compile(body: &str) -> Vec<u32> {
    glsl("test.comp", &format!("{HEAD}{body}"))
}

/// The work, which must be the same with any options, with a carry, and by way of the blocks. The
/// shader must also compute what it did before.
fn measure(device: &Device, code: &[u32]) -> Work {
    let entry = only_entry(code);
    device.run(code, Stage::Compute);
    let data = device.data();
    let mut starts = [0, u64::from(u32::MAX), (7 << 32) - 5, u64::from(u32::MAX)].into_iter();
    let [plain, voting, summing, both] = all_options(FragmentMode::AsGiven).map(|options| {
        let shader = instrument(code, &entry, options).unwrap();
        let counters = device.count(&shader, Stage::Compute, starts.next().unwrap());
        assert_eq!(device.data(), data, "{options:?}");
        let profile = Profile { entry: entry.clone(), blocks: shader.blocks(&counters) };
        let lines = listing(code, &[profile]).unwrap().lines;
        assert_eq!(shader.work(&counters), lines.iter().map(|line| line.work).sum());
        shader.work(&counters)
    });
    assert_eq!([plain, summing], [Work { divergent_branches: 0, ..both }; 2]);
    assert_eq!(voting, both);
    both
}

#[test]
fn a_loop_whose_length_depends_on_data() {
    let code = compile(
        "void main() {
            uint n = data[ID];
            float x = 0;
            for (uint i = 0; i < n; i++) x = sin(x + 1);
            data[ID] = floatBitsToUint(x);
        }",
    );
    let (device, turns) = (Device::new(), (0..INVOCATIONS).sum::<u64>());
    // All but the last of a subgroup leave the loop while others stay.
    let divergent: u64 = (2..=device.subgroup_size).sum();
    let expected = Work {
        alu_ops: 3 * turns + INVOCATIONS,
        transcendental_ops: turns,
        buffer_bytes_read: 4 * INVOCATIONS,
        buffer_bytes_written: 4 * INVOCATIONS,
        branches: turns + INVOCATIONS,
        divergent_branches: divergent * INVOCATIONS / device.subgroup_size,
        ..Work::default()
    };
    assert_eq!(measure(&device, &code), expected);
    assert_eq!(measure(&device, &optimize(&code)), expected);
}

#[test]
fn early_returns_calls_breaks_and_continues() {
    let code = compile(
        "uint next(uint i) { if (i > 3) return i + 2; atomicAdd(data[200], 1); return i + 1; }
        float root(uint n) {
            for (uint i = 0; i < 9; i = next(i)) {
                if (i == n) return sqrt(float(i));
                if (i == 1) continue;
                if (i + n == 12) break;
                data[300 + ID] = i;
            }
            return 0;
        }
        void main() {
            if (ID >= 100) return;
            if (root(data[ID] % 11) + root(2) > 3) { data[ID] = 0; return; }
        }",
    );
    let mut expected = [0; 3];
    for n in (0..100).flat_map(|id| [id % 11, 2]) {
        for i in [0, 1, 2, 3, 4, 6, 8] {
            expected[0] += u64::from(i == n);
            if i == n || i != 1 && i + n == 12 {
                break;
            }
            expected[1] += u64::from(i <= 3);
            expected[2] += 4 * u64::from(i != 1);
        }
    }
    expected[2] += 4 * (0..100).filter(|id| [3, 4, 6].contains(&(id % 11))).count() as u64;
    let work = measure(&Device::new(), &code);
    assert_eq!([work.transcendental_ops, work.atomic_ops, work.buffer_bytes_written], expected);
}

#[test]
fn a_switch_diverges_only_if_its_targets_differ() {
    let code = compile(
        "void main() {
            switch (data[ID] % 4 + ID / 64 * 4) {
                case 0: case 1: case 2: case 3: atomicAdd(data[200], 1); break;
                case 4: atomicAdd(data[201], 1);
                case 5: data[ID] = 1; break;
                default: data[ID] = uint(sqrt(float(ID)));
            }
        }",
    );
    let work = measure(&Device::new(), &code);
    assert_eq!((work.branches, work.divergent_branches), (128, 64));
    assert_eq!((work.atomic_ops, work.transcendental_ops), (64 + 16, 32));
}

#[test]
fn many_branches_keep_their_counts_apart() {
    let branch = |n| {
        format!("if (data[ID] < {n}) data[200 + ID] += uint(exp2(vec{}(ID % 5)).x);", 2 + n % 3)
    };
    let branches: String = (1..24).map(branch).collect();
    let work = measure(&Device::new(), &compile(&format!("void main() {{ {branches} }}")));
    assert_eq!(work.transcendental_ops, (1..24).map(|n| n * (2 + n % 3)).sum::<u64>());
}

#[test]
fn an_invocation_counts_past_the_bits_that_its_subgroup_sums() {
    // Lavapipe ends a shader's loops after 65,535 turns in all, so each turn makes three calls.
    let code = compile(
        "float step(float x) { if (x < data[1000]) return cos(x); return x; }
        void main() {
            float x = 0;
            for (uint i = 0; i < 30000 + data[ID]; i++) x = step(step(step(x)));
            data[ID] = floatBitsToUint(x);
        }",
    );
    let turns: u64 = (30_000..30_000 + INVOCATIONS).sum();
    assert_eq!(measure(&Device::new(), &code).transcendental_ops, 3 * turns);
}

#[test]
fn each_version_and_memory_model_counts_alike() {
    let device = Device::new();
    let body = format!("{HEAD}void main() {{ if (ID % 2 == 0) data[ID] += data[ID + 1]; }}");
    let expected = Work {
        alu_ops: 2 * 128 + 2 * 64,
        buffer_bytes_read: 8 * 64,
        buffer_bytes_written: 4 * 64,
        branches: 128,
        divergent_branches: 128,
        ..Work::default()
    };
    let model =
        "#extension GL_KHR_memory_scope_semantics: require\n#pragma use_vulkan_memory_model\n";
    for (version, start) in [("vulkan1.0", ""), ("vulkan1.2", model), ("vulkan1.3", "")] {
        let code = glsl_with("test.comp", &["--target-env", version], &format!("{start}{body}"));
        assert_eq!(measure(&device, &code), expected, "{version}");
    }
}

#[test]
fn a_shader_from_naga() {
    let source = "@group(0) @binding(0) var<storage, read_write> data: array<vec4u>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
            var v = vec3f(data[id.x].xyz);
            for (var i = 0u; i < id.x % 3; i++) { v = sqrt(v); }
            data[id.x] = vec4u(bitcast<vec3u>(v), 0);
        }";
    let work = measure(&Device::new(), &wgsl(source, (1, 0)));
    assert_eq!(work.transcendental_ops, 3 * (0..INVOCATIONS).map(|id| id % 3).sum::<u64>());
    assert_eq!((work.buffer_bytes_read, work.buffer_bytes_written), (16 * 128, 16 * 128));
}
