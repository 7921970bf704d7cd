//! Writes the instrumented module: the original's words, with the additions in their sections.

use crate::builder::encode;
use spirv::{AddressingModel, Capability, ExecutionMode, MemoryModel, Op, Scope, StorageClass};

use super::{FragmentMode, Options, probes::Probes};
use crate::{
    Error, Stage,
    module::{HEADER_WORDS, Instruction, LARGEST_BOUND, bytes},
    shader::Shader,
};

const VERSION_1_3: u32 = 0x1_0300;
const VERSION_1_4: u32 = 0x1_0400;
const VERSION_1_5: u32 = 0x1_0500;
const ADDRESS_EXTENSION: &[u8] = b"SPV_KHR_physical_storage_buffer";

/// The scope for atomics. Under Vulkan's memory model, `Device` would need a further feature.
pub(super) fn atomic_scope(shader: &Shader<'_>) -> Result<Scope, Error> {
    use AddressingModel::*;
    let Some(&[addressing, model]) = shader.parsed.all(Op::MemoryModel).next() else {
        return Err(Error::Unsupported("it declares no memory model"));
    };
    if !matches!(AddressingModel::from_u32(addressing), Some(Logical | PhysicalStorageBuffer64)) {
        return Err(Error::Unsupported("its addressing model is not one of Vulkan's"));
    }
    Ok(if model == MemoryModel::Vulkan as u32 { Scope::QueueFamily } else { Scope::Device })
}

/// The module, and the indices of the two words that are to hold the counters' address.
pub(super) fn rewrite(
    shader: &Shader<'_>,
    options: Options,
    mut probes: Probes<'_>,
) -> Result<(Vec<u32>, [usize; 2]), Error> {
    let (parsed, original) = (shader.parsed, shader.parsed.module.code);
    if probes.builder.bound as usize > LARGEST_BOUND {
        return Err(Error::Unsupported("it would need more ids than SPIR-V allows"));
    }
    let mut code = Vec::with_capacity(2 * original.len());
    code.extend(&original[..HEADER_WORDS]);
    code[3] = probes.builder.bound;
    if options.subgroup_vote || options.subgroup_arithmetic {
        code[1] = code[1].max(VERSION_1_3);
    }
    add_capabilities(&mut code, shader, options);

    let globals = parsed.globals();
    let first = |test: fn(Option<Op>) -> bool| globals.iter().position(|it| test(it.op));
    let extensions =
        first(|op| !matches!(op, Some(Op::Capability | Op::ConditionalCapabilityINTEL)));
    let decorations = first(|op| op.is_some_and(follows_names));
    let last_entry = globals.iter().rposition(|it| it.op == Some(Op::EntryPoint));
    for (at, instruction) in globals.iter().enumerate() {
        if Some(at) == extensions {
            add_extension(&mut code, shader);
        }
        if Some(at) == decorations {
            code.extend(&probes.builder.decorations);
        }
        if Some(at) == last_entry {
            add_entry_point(&mut code, shader, options, &probes)?;
        }
        copy_global(&mut code, *instruction, shader, probes.entry);
    }
    let address_words = probes.address_words.map(|word| code.len() + word);
    code.extend(&probes.builder.declarations);

    let mut copied = globals.last().map_or(HEADER_WORDS, |last| last.end());
    probes.insertions.sort_by_key(|&(position, _)| position);
    for (position, words) in probes.insertions {
        code.extend(&original[copied..position]);
        code.extend(words);
        copied = position;
    }
    code.extend(&original[copied..]);
    code.extend(&probes.builder.code);
    Ok((code, address_words))
}

/// Whether an instruction can be the first after the section of debug names.
fn follows_names(op: Op) -> bool {
    op.is_annotation() || op.is_type() || matches!(op, Op::Line | Op::NoLine)
}

/// The other entry points go, since they may share functions that now count.
fn copy_global(code: &mut Vec<u32>, instruction: Instruction<'_>, shader: &Shader<'_>, entry: u32) {
    let first_operand = match instruction.op {
        Some(Op::EntryPoint) => return,
        Some(Op::ExecutionMode | Op::ExecutionModeId) => {
            if instruction.operands.first() != Some(&shader.entry.function) {
                return;
            }
            Some(entry)
        }
        Some(Op::MemoryModel) => Some(AddressingModel::PhysicalStorageBuffer64 as u32),
        _ => None,
    };
    let start = code.len();
    code.extend(&shader.parsed.module.code[instruction.position..instruction.end()]);
    if let (Some(word), Some(operand)) = (code.get_mut(start + 1), first_operand) {
        *word = operand;
    }
}

fn add_capabilities(code: &mut Vec<u32>, shader: &Shader<'_>, options: Options) {
    for (capability, is_needed) in [
        (Capability::PhysicalStorageBufferAddresses, true),
        (Capability::GroupNonUniform, options.subgroup_vote || options.subgroup_arithmetic),
        (Capability::GroupNonUniformVote, options.subgroup_vote),
        (Capability::GroupNonUniformArithmetic, options.subgroup_arithmetic),
    ] {
        let operands = [capability as u32];
        if is_needed && !shader.parsed.all(Op::Capability).any(|it| it == operands) {
            encode(code, Op::Capability, &operands);
        }
    }
}

fn add_extension(code: &mut Vec<u32>, shader: &Shader<'_>) {
    let mut declared = shader.parsed.all(Op::Extension);
    if code[1] < VERSION_1_5 && !declared.any(|it| bytes(it).eq(ADDRESS_EXTENSION.iter().copied()))
    {
        let mut name = [0; ADDRESS_EXTENSION.len() / 4 + 1];
        for (at, &byte) in ADDRESS_EXTENSION.iter().enumerate() {
            name[at / 4] |= u32::from(byte) << (at % 4 * 8);
        }
        encode(code, Op::Extension, &name);
    }
}

fn add_entry_point(
    code: &mut Vec<u32>,
    shader: &Shader<'_>,
    options: Options,
    probes: &Probes<'_>,
) -> Result<(), Error> {
    let mut operands = shader.entry.instruction.operands.to_vec();
    operands[1] = probes.entry;
    // Before SPIR-V 1.4, an interface has only inputs and outputs.
    let is_listed = |class| class == StorageClass::Input || code[1] >= VERSION_1_4;
    let variables = &probes.builder.variables;
    operands.extend(variables.iter().filter(|&&(_, class)| is_listed(class)).map(|&(id, _)| id));
    let all_variables = variables.len() + shader.parsed.all(Op::Variable).count();
    if operands.len().max(all_variables) >= usize::from(u16::MAX) {
        return Err(Error::Unsupported("it would need more variables than SPIR-V allows"));
    }
    encode(code, Op::EntryPoint, &operands);
    let early = ExecutionMode::EarlyFragmentTests;
    if shader.entry.stage == Stage::Fragment
        && options.fragment != FragmentMode::AsGiven
        && shader.mode(early).is_none()
    {
        encode(code, Op::ExecutionMode, &[probes.entry, early as u32]);
    }
    Ok(())
}
