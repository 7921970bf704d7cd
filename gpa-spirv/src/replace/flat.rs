//! A fragment shader that only writes a constant.

use std::collections::{HashMap, HashSet};

use spirv::{Decoration, ExecutionMode, Op, StorageClass};

use crate::{
    EntryPoint, Error,
    builder::{Builder, encode},
    module::{HEADER_WORDS, Instruction},
    shader::{Parsed, Shader},
};

/// No device has more colour attachments.
const LONGEST_ARRAY: u64 = 32;

/// Gives an entry point a new function, which writes 0.5, or 1 as an integer, to each of its colour
/// outputs. It discards nothing, and leaves depth as it is.
pub fn with_flat_colour(code: &[u32], entry: &EntryPoint) -> Result<Vec<u32>, Error> {
    let parsed = Parsed::new(code)?;
    let (shader, mut builder) = (Shader::new(&parsed, entry)?, Builder::new(&parsed));
    let (old, new) = (shader.entry.function, builder.id());
    let mut functions = parsed.bodies().iter().filter(|it| it.op == Some(Op::Function));
    let Some(&[void, _, _, signature]) =
        functions.find(|it| it.operands.get(1) == Some(&old)).map(|it| it.operands)
    else {
        return Err(Error::Function(old));
    };
    let located =
        parsed.all(Op::Decorate).filter(|it| it.get(1) == Some(&(Decoration::Location as u32)));
    let (located, listed): (HashSet<_>, HashSet<_>) =
        (located.map(|it| it[0]).collect(), shader.entry.interface.iter().collect());
    let outputs = parsed.all(Op::Variable).filter_map(|it| match *it {
        [pointer, id, class, ..]
            if class == StorageClass::Output as u32 && listed.contains(&id) =>
        {
            Some((pointer, id))
        }
        _ => None,
    });
    let (colours, built_ins): (Vec<_>, Vec<_>) = outputs.partition(|(_, id)| located.contains(id));
    let types = parsed.globals().iter().filter(|it| it.op.is_some_and(|op| op.is_type()));
    let types = types.filter_map(|it| Some((*it.operands.first()?, *it))).collect();

    builder.emit(Op::Function, &[void, new, 0, signature]);
    let label = builder.id();
    builder.label(label);
    for (pointer, id) in colours {
        let value =
            constant(&mut builder, (&shader, &types), shader.values.get_type(pointer).pointee, 0);
        builder.emit(Op::Store, &[id, value]);
    }
    builder.emit(Op::Return, &[]);
    builder.emit(Op::FunctionEnd, &[]);

    let (mut result, built_ins) = (
        code[..HEADER_WORDS].to_vec(),
        HashSet::<_>::from_iter(built_ins.into_iter().map(|(_, id)| id)),
    );
    for instruction in parsed.globals() {
        match (instruction.op, instruction.operands) {
            (Some(Op::EntryPoint), all)
                if instruction.position == shader.entry.instruction.position =>
            {
                let mut operands = all[..all.len() - shader.entry.interface.len()].to_vec();
                operands[1] = new;
                operands.extend(shader.entry.interface.iter().filter(|id| !built_ins.contains(id)));
                encode(&mut result, Op::EntryPoint, &operands);
            }
            (
                Some(op @ (Op::ExecutionMode | Op::ExecutionModeId)),
                &[function, mode, ref rest @ ..],
            ) if function == old && !is_of_built_in_output(mode) => {
                encode(&mut result, op, &[&[new, mode], rest].concat())
            }
            (Some(Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId), _) => {}
            _ => result.extend(&code[instruction.position..instruction.end()]),
        }
    }
    result.extend(&builder.declarations);
    result.extend(&code[parsed.bodies()[0].position..]);
    result.extend(&builder.code);
    super::with_bound(result, &builder)
}

fn is_of_built_in_output(mode: u32) -> bool {
    use ExecutionMode::*;
    matches!(
        ExecutionMode::from_u32(mode),
        Some(DepthReplacing | DepthGreater | DepthLess | DepthUnchanged | StencilRefReplacingEXT)
    )
}

/// It is not 0, which a GPU may write and blend faster.
fn constant(
    builder: &mut Builder<'_>,
    known @ (shader, types): (&Shader<'_>, &HashMap<u32, Instruction<'_>>),
    type_id: u32,
    depth: u32,
) -> u32 {
    let declared = types.get(&type_id).filter(|_| depth < 3).map(|it| (it.op, it.operands));
    let (element, count) = match declared {
        Some((Some(Op::TypeFloat), &[_, 32])) => {
            return builder.declare(Op::Constant, type_id, &[0.5_f32.to_bits()]);
        }
        Some((Some(Op::TypeInt), &[_, 32, _])) => {
            return builder.declare(Op::Constant, type_id, &[1]);
        }
        Some((Some(Op::TypeVector), &[_, element, count])) => (element, count.into()),
        Some((Some(Op::TypeArray), &[_, element, count])) => {
            (element, shader.values.constants.get(count).unwrap_or(0))
        }
        _ => (0, 0),
    };
    if !(1..=LONGEST_ARRAY).contains(&count) {
        return builder.declare(Op::ConstantNull, type_id, &[]);
    }
    let element = constant(builder, known, element, depth + 1);
    builder.declare(Op::ConstantComposite, type_id, &vec![element; count as usize])
}
