//! A shader whose texture reads cost almost nothing.

use std::collections::HashMap;

use spirv::Op;

use crate::{
    EntryPoint, Error,
    builder::Builder,
    cost::reads_image,
    module::Instruction,
    shader::{Parsed, Shader},
};

/// The image operands from `Bias` to `MinLod`, for each of which 0 is a valid value.
const PLAIN_OPERANDS: u32 = 0xFF;
/// Times a coordinate, it is lost in any sum, but no compiler may assume so.
const TINY: f32 = 1e-30;
/// How often an instruction in a loop is taken to run.
const USUAL_ITERATIONS: u64 = 8;

/// Makes each read of an image one of its first texel, which a compiler does once. Each result still
/// depends on its coordinate, so the arithmetic before and after the read remains.
///
/// Reads that may decide a branch or an address stay as they are. It fails if those are most.
pub fn without_texture_reads(code: &[u32], entry: &EntryPoint) -> Result<Vec<u32>, Error> {
    let parsed = Parsed::new(code)?;
    let (shader, mut builder) = (Shader::new(&parsed, entry)?, Builder::new(&parsed));
    let kept = super::deciding::values(&shader);
    let is_kept = |it: &Instruction<'_>| it.operands.get(1).is_some_and(|id| kept.contains(id));
    let (mut all_reads, mut kept_reads) = (0, 0);
    for part in &shader.parts {
        let times = part.most_executions.map_or(USUAL_ITERATIONS, u64::from);
        for read in part.instructions.iter().filter(|it| it.op.is_some_and(reads_image)) {
            all_reads += times;
            kept_reads += times * u64::from(is_kept(read));
        }
    }
    if 2 * kept_reads > all_reads {
        return Err(Error::DecidingReads);
    }
    let float = builder.unique_type(Op::TypeFloat, &[32]);
    let tiny = builder.declare(Op::Constant, float, &[TINY.to_bits()]);
    let vectors: HashMap<_, _> = parsed
        .all(Op::TypeVector)
        .filter_map(|it| it.first_chunk().map(|&[id, element, count]| (id, (element, count))))
        .collect();
    let parts = |type_id| vectors.get(&type_id).copied().unwrap_or((type_id, 1));
    let mut nulls = HashMap::new();
    for instruction in parsed.bodies() {
        let read = instruction.op.and_then(|op| Some((op, mask_position(op)?)));
        let Some((op, mask_at)) = read.filter(|_| !is_kept(instruction)) else {
            builder.code.extend(&code[instruction.position..instruction.end()]);
            continue;
        };
        let ([result_type, result, _, coordinate], mut operands) =
            (instruction.first()?, instruction.operands.to_vec());
        let is_plain = operands.get(mask_at).is_some_and(|&mask| mask <= PLAIN_OPERANDS);
        for at in [3].into_iter().chain((mask_at + 1..operands.len()).filter(|_| is_plain)) {
            let type_id = shader.values.type_id_of(operands[at]);
            operands[at] = *nulls
                .entry(type_id)
                .or_insert_with(|| builder.declare(Op::ConstantNull, type_id, &[]));
        }
        let ((component, count), (scalar, length)) =
            (parts(result_type), parts(shader.values.type_id_of(coordinate)));
        if component != float || count > 4 || shader.values.get_type(scalar).bytes != 4 {
            builder.emit(op, &operands);
            continue;
        }
        operands[1] = builder.id();
        builder.emit(op, &operands);
        let mut sum = None;
        for index in 0..length.clamp(1, 4) {
            let part = if length > 1 {
                builder.value(Op::CompositeExtract, scalar, &[coordinate, index])
            } else {
                coordinate
            };
            let part =
                if scalar == float { part } else { builder.value(Op::ConvertSToF, float, &[part]) };
            sum = Some(sum.map_or(part, |sum| builder.value(Op::FAdd, float, &[sum, part])));
        }
        let small = builder.value(Op::FMul, float, &[sum.unwrap_or(tiny), tiny]);
        let small = if count > 1 {
            builder.value(Op::CompositeConstruct, result_type, &vec![small; count as usize])
        } else {
            small
        };
        builder.emit(Op::FAdd, &[result_type, result, operands[1], small]);
    }
    let globals = &code[..parsed.bodies().first().map_or(code.len(), |first| first.position)];
    super::with_bound([globals, &builder.declarations, &builder.code].concat(), &builder)
}

/// For an instruction that reads an image, where its mask of image operands stands.
fn mask_position(op: Op) -> Option<usize> {
    use Op::*;
    match op {
        ImageSampleImplicitLod
        | ImageSampleExplicitLod
        | ImageSampleProjImplicitLod
        | ImageSampleProjExplicitLod
        | ImageFetch
        | ImageRead => Some(4),
        ImageSampleDrefImplicitLod
        | ImageSampleDrefExplicitLod
        | ImageSampleProjDrefImplicitLod
        | ImageSampleProjDrefExplicitLod
        | ImageGather
        | ImageDrefGather => Some(5),
        _ => None,
    }
}
