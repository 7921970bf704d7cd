//! The work in one execution of an instruction. `docs/instrumentation.md` has the same as a table.

use std::collections::HashMap;

use spirv::{GlslStd450Op, Op};

use crate::{
    Work,
    module::{Instruction, string},
    shader::{Shader, Type, callback},
};

/// Ranges of opcodes that take one operation for each component of their result.
const COMPONENTWISE: [(Op, Op); 9] = [
    (Op::ConvertFToU, Op::QuantizeToF16),
    (Op::SNegate, Op::MatrixTimesScalar),
    (Op::OuterProduct, Op::OuterProduct),
    (Op::IsNan, Op::FUnordGreaterThanEqual),
    (Op::ShiftRightLogical, Op::BitCount),
    (Op::DPdx, Op::FwidthCoarse),
    (Op::GroupIAdd, Op::GroupSMax),
    (Op::GroupNonUniformIAdd, Op::GroupNonUniformLogicalXor),
    (Op::GroupIAddNonUniformAMD, Op::GroupSMaxNonUniformAMD),
];

const SAMPLES: [(Op, Op); 5] = [
    (Op::ImageSampleImplicitLod, Op::ImageRead),
    (Op::ImageSparseSampleImplicitLod, Op::ImageSparseDrefGather),
    (Op::ImageSparseRead, Op::ImageSparseRead),
    (Op::ImageSampleWeightedQCOM, Op::ImageBlockMatchSADQCOM),
    (Op::FragmentMaskFetchAMD, Op::FragmentFetchAMD),
];

const ATOMICS: [(Op, Op); 3] = [
    (Op::AtomicLoad, Op::AtomicXor),
    (Op::AtomicFMinEXT, Op::AtomicFMaxEXT),
    (Op::AtomicFAddEXT, Op::AtomicFAddEXT),
];

pub(crate) fn is_discard(op: Op) -> bool {
    matches!(op, Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation)
}

pub(crate) fn reads_image(op: Op) -> bool {
    is_among(op, &SAMPLES)
}

pub(crate) fn is_among(op: Op, ranges: &[(Op, Op)]) -> bool {
    ranges.iter().any(|&(first, last)| (first as u32..=last as u32).contains(&(op as u32)))
}

fn alu(alu_ops: u64) -> Work {
    Work { alu_ops, ..Work::default() }
}

/// The multiplications and additions in a dot product.
fn dot(length: u64) -> u64 {
    length.saturating_mul(2).saturating_sub(1)
}

#[derive(Clone, Copy)]
enum InstructionSet {
    Glsl,
    TrinaryMinMax,
}

pub(crate) struct Costs<'a> {
    shader: &'a Shader<'a>,
    sets: HashMap<u32, InstructionSet>,
}

impl<'a> Costs<'a> {
    pub(crate) fn new(shader: &'a Shader<'a>) -> Self {
        let sets = shader.parsed.all(Op::ExtInstImport).filter_map(|operands| {
            let (&id, name) = operands.split_first()?;
            match string(name).0.as_str() {
                "GLSL.std.450" => Some((id, InstructionSet::Glsl)),
                "SPV_AMD_shader_trinary_minmax" => Some((id, InstructionSet::TrinaryMinMax)),
                _ => None,
            }
        });
        Self { shader, sets: sets.collect() }
    }

    /// An instruction that this crate does not know is no work.
    pub(crate) fn of(&self, instruction: Instruction<'_>) -> Work {
        use Op::*;
        let (Some(op), none) = (instruction.op, Work::default()) else { return Work::default() };
        let values = &self.shader.values;
        let word = |at: usize| instruction.operands.get(at).copied().unwrap_or(0);
        let (result, operand) = (values.get_type(word(0)), |at| values.type_of(word(at)));
        let components = self.share(result, result.components);
        let read = |pointer, data| Work { buffer_bytes_read: self.bytes(pointer, data), ..none };
        let write =
            |pointer, data| Work { buffer_bytes_written: self.bytes(pointer, data), ..none };
        match op {
            // The function that decodes each element does the loading.
            CooperativeMatrixLoadTensorNV if callback(&instruction).is_some() => none,
            Load
            | CooperativeMatrixLoadKHR
            | CooperativeMatrixLoadNV
            | CooperativeMatrixLoadTensorNV
            | CooperativeVectorLoadNV => read(word(2), result),
            Store
            | CooperativeMatrixStoreKHR
            | CooperativeMatrixStoreNV
            | CooperativeMatrixStoreTensorNV => write(word(0), operand(1)),
            CooperativeVectorStoreNV => write(word(0), operand(2)),
            CopyMemory => {
                // One of the pointers may be untyped.
                let data = values.get_type(operand(0).pointee.max(operand(1).pointee));
                read(word(1), data) + write(word(0), data)
            }
            ImageWrite => Work { image_writes: 1, ..none },
            BranchConditional | Switch => Work { branches: 1, ..none },
            Dot | VectorTimesMatrix => alu(dot(operand(2).components)).times(components),
            MatrixTimesVector | MatrixTimesMatrix => alu(dot(operand(2).columns)).times(components),
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => {
                // A scalar holds four packed components.
                let length = Some(operand(2).components).filter(|&n| n > 1).unwrap_or(4);
                alu(dot(length)) + alu((!matches!(op, SDot | UDot | SUDot)).into())
            }
            CooperativeMatrixMulAddKHR | CooperativeMatrixMulAddNV => {
                let products = result.components.saturating_mul(operand(2).columns);
                alu(self.share(result, products.saturating_mul(2)))
            }
            CooperativeVectorMatrixMulNV => alu(dot(operand(2).components)).times(components),
            CooperativeVectorMatrixMulAddNV => {
                alu(2).times(operand(2).components).times(components)
            }
            FmaKHR => alu(2).times(components),
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => alu(operand(2).components),
            Any | All => alu(operand(2).components.saturating_sub(1)),
            ExtInst => match (self.sets.get(&word(2)), GlslStd450Op::from_u32(word(3))) {
                (Some(InstructionSet::Glsl), Some(op)) => {
                    let argument = operand(4);
                    glsl(op, self.share(argument, argument.components), components)
                }
                (Some(InstructionSet::TrinaryMinMax), _) => alu(2).times(components),
                _ => none,
            },
            _ if is_among(op, &COMPONENTWISE) => alu(components),
            _ if reads_image(op) => Work { texture_samples: 1, ..none },
            _ if is_among(op, &ATOMICS) => Work { atomic_ops: 1, ..none },
            _ => Work { discards: is_discard(op).into(), ..none },
        }
    }

    fn share(&self, data: Type, amount: u64) -> u64 {
        data.share(amount, self.shader.workgroup_size, self.shader.subgroup_size)
    }

    fn bytes(&self, pointer: u32, data: Type) -> u64 {
        if self.shader.values.points_into_buffer(pointer) {
            self.share(data, data.bytes)
        } else {
            0
        }
    }
}

/// What the function's usual formula takes, given the components of its first argument and result.
fn glsl(op: GlslStd450Op, argument: u64, result: u64) -> Work {
    use GlslStd450Op::*;
    let transcendental = Work { transcendental_ops: 1, ..Work::default() };
    let (each, dot) = (|ops| alu(ops).times(argument), alu(dot(argument)));
    let determinant = alu(match argument {
        4 => 3,
        9 => 14,
        _ => 47,
    });
    match op {
        Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh
        | Atan2 | Pow | Exp | Log | Exp2 | Log2 | Sqrt | InverseSqrt => {
            transcendental.times(argument)
        }
        Fma | FClamp | UClamp | SClamp | NClamp => each(2),
        FMix | IMix | Cross => each(3),
        SmoothStep => each(9),
        Length => dot + transcendental,
        Distance | Normalize => dot + each(1) + transcendental,
        FaceForward => dot + alu(1) + each(1),
        Reflect => dot + alu(1) + each(2),
        Refract => dot + alu(8) + each(3) + transcendental,
        Determinant => determinant,
        MatrixInverse => determinant.times(2) + each(1),
        PackDouble2x32 | UnpackDouble2x32 => Work::default(),
        _ => alu(argument.max(result)),
    }
}
