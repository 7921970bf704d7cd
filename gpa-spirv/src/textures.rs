//! Which textures a shader uses.

use std::collections::{HashMap, HashSet};

use spirv::{Decoration, Op};

use crate::{Binding, Error, shader::Parsed};

/// The bindings of the sampled images that a module's functions name; sorted and distinct.
pub fn texture_bindings(code: &[u32]) -> Result<Vec<Binding>, Error> {
    let parsed = Parsed::new(code)?;
    // Types, and then variables.
    let mut textures = HashSet::new();
    for instruction in parsed.globals() {
        textures.extend(match (instruction.op, instruction.operands) {
            (Some(Op::TypeImage), &[id, _, _, _, _, _, 1, ..]) => Some(id),
            (
                Some(Op::TypeSampledImage | Op::TypeArray | Op::TypeRuntimeArray),
                &[id, inner, ..],
            )
            | (Some(Op::TypePointer), &[id, _, inner])
            | (Some(Op::Variable), &[inner, id, ..]) => textures.contains(&inner).then_some(id),
            _ => None,
        });
    }
    let numbers = |decoration: Decoration| -> HashMap<_, _> {
        let all = parsed.all(Op::Decorate).filter_map(|it| it.first_chunk());
        all.filter(|[_, own, _]| *own == decoration as u32)
            .map(|&[id, _, number]| (id, number))
            .collect()
    };
    let (sets, bindings) = (numbers(Decoration::DescriptorSet), numbers(Decoration::Binding));
    let named = parsed.bodies().iter().flat_map(|instruction| match instruction.op {
        Some(Op::Load | Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject) => {
            instruction.operands.get(2..3)
        }
        Some(Op::FunctionCall) => instruction.operands.get(3..),
        _ => None,
    });
    let binding = |id| Some(Binding { set: *sets.get(id)?, binding: *bindings.get(id)? });
    let mut all: Vec<_> =
        named.flatten().filter(|id| textures.contains(id)).filter_map(binding).collect();
    all.sort_unstable();
    all.dedup();
    Ok(all)
}
