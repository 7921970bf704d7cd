//! Shaders with random control flow that also count for themselves, with atomics.

use fastrand::Rng;
use gpa_spirv::{FragmentMode, Stage, instrument};

use crate::{
    all_options,
    device::Device,
    only_entry,
    tools::{glsl, optimize},
};

const FUNCTIONS: u32 = 3;

struct Generator {
    random: Rng,
    stage: Stage,
    /// The function being written, which may call those before it.
    function: u32,
}

impl Generator {
    /// A number below `limit` that differs between invocations, and each time it is evaluated.
    fn number(&mut self, limit: u32) -> String {
        format!("((state = state * {}u + 77u) >> 20) % {limit}u", self.random.u32(..) | 1)
    }

    fn statements(&mut self, depth: u32, in_loop: bool) -> String {
        let count = "atomicAdd(data[0], 1);".repeat(self.random.usize(1..4));
        if depth == 0 {
            return count;
        }
        format!(
            "{} {count} {}",
            self.statement(depth - 1, in_loop),
            self.statement(depth - 1, in_loop)
        )
    }

    fn statement(&mut self, depth: u32, in_loop: bool) -> String {
        let (kind, number) = (self.random.u32(..9), self.number(4));
        let mut body = |in_loop| self.statements(depth, in_loop);
        match kind {
            0 => format!("if ({number} < 2) {{ {} }} else {{ {} }}", body(in_loop), body(in_loop)),
            1 | 2 => format!("for (uint i = {number}; i < 3; i++) {{ {} }}", body(true)),
            3 => format!(
                "switch ({number}) {{ case 0: {} break; case 2: {} }}",
                body(in_loop),
                body(in_loop)
            ),
            4 | 5 if self.function > 0 => format!("f{}();", self.random.u32(..self.function)),
            _ => {
                let mut exits = vec!["return"];
                exits.extend(["break", "continue"].iter().filter(|_| in_loop));
                exits
                    .extend(["discard", "demote"].iter().filter(|_| self.stage == Stage::Fragment));
                let (number, exit) = (self.number(8), self.random.choice(exits).unwrap());
                format!("if ({number} == 0) {{ atomicAdd(data[0], 1); {exit}; }}")
            }
        }
    }
}

fn shader(seed: u64, stage: Stage) -> Vec<u32> {
    let mut generator = Generator { random: Rng::with_seed(seed), stage, function: 0 };
    let (name, start, state) = match stage {
        Stage::Compute => ("test.comp", "layout(local_size_x = 37) in;", "gl_GlobalInvocationID.x"),
        _ => (
            "test.frag",
            "#extension GL_EXT_demote_to_helper_invocation: require",
            "uint(8 * gl_FragCoord.y + gl_FragCoord.x)",
        ),
    };
    let mut source =
        format!("{start}\nlayout(binding = 0) buffer Data {{ uint data[]; }}; uint state;");
    for function in 0..FUNCTIONS {
        generator.function = function;
        source += &format!("void f{function}() {{ {} }}\n", generator.statements(2, false));
    }
    glsl(name, &format!("{source} void main() {{ state = {state}; f{}(); f0(); }}", FUNCTIONS - 1))
}

#[test]
fn the_counts_agree_with_the_shaders_own() {
    let device = Device::new();
    for seed in 0..8 {
        for stage in [Stage::Compute, Stage::Fragment] {
            let code =
                if seed & 4 == 0 { shader(seed, stage) } else { optimize(&shader(seed, stage)) };
            let options = all_options(FragmentMode::AsGiven)[seed as usize % 4];
            let shader = instrument(&code, &only_entry(&code), options).unwrap();
            let work = shader.work(&device.count(&shader, stage, 0));
            assert_eq!(work.atomic_ops, u64::from(device.data()[0]), "{stage:?}, seed {seed}");
        }
    }
}
