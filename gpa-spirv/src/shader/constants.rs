//! The values of integer and boolean constants, after specialization.

use std::collections::HashMap;

use spirv::{Decoration, Op};

use crate::{Error, module::Instruction};

#[derive(Clone, Copy)]
struct Scalar {
    bits: u64,
    width: u32,
}

impl Scalar {
    fn new(bits: u64, width: u32) -> Self {
        let width = width.clamp(1, 64);
        Self { bits: bits & (u64::MAX >> (64 - width)), width }
    }

    fn signed(self) -> i64 {
        (self.bits << (64 - self.width)) as i64 >> (64 - self.width)
    }
}

#[derive(Default)]
pub(crate) struct Constants<'a> {
    by_spec_id: HashMap<u32, u64>,
    specialized: HashMap<u32, u64>,
    scalars: HashMap<u32, Scalar>,
    composites: HashMap<u32, &'a [u32]>,
}

impl<'a> Constants<'a> {
    pub(super) fn new(specialization: &[(u32, u64)]) -> Self {
        Self { by_spec_id: specialization.iter().copied().collect(), ..Self::default() }
    }

    pub(crate) fn get(&self, id: u32) -> Option<u64> {
        self.scalars.get(&id).map(|scalar| scalar.bits)
    }

    pub(super) fn members(&self, id: u32) -> Option<&'a [u32]> {
        self.composites.get(&id).copied()
    }

    /// Takes an instruction from before the first function. `width` gives a type's bits.
    pub(super) fn read(
        &mut self,
        instruction: Instruction<'a>,
        width: impl Fn(u32) -> u32,
    ) -> Result<(), Error> {
        use Op::*;
        let (Some(op), &[first, id, ref rest @ ..]) = (instruction.op, instruction.operands) else {
            return Ok(());
        };
        let bits = match (op, rest) {
            (Decorate, [spec_id]) if id == Decoration::SpecId as u32 => {
                self.specialized.extend(self.by_spec_id.get(spec_id).map(|&bits| (first, bits)));
                None
            }
            (ConstantComposite | SpecConstantComposite, _) => {
                self.composites.insert(id, rest);
                None
            }
            (ConstantTrue | ConstantFalse | SpecConstantTrue | SpecConstantFalse, _) => {
                let default = matches!(op, ConstantTrue | SpecConstantTrue);
                Some(self.specialized.get(&id).map_or(default, |&bits| bits != 0).into())
            }
            (Constant | SpecConstant, _) => {
                let default = rest.iter().rfold(0, |bits, &word| bits << 32 | u64::from(word));
                Some(self.specialized.get(&id).copied().unwrap_or(default))
            }
            (ConstantNull, _) => Some(0),
            (SpecConstantOp, _) => {
                let ([_, _, op], operands) = instruction.split()?;
                Op::from_u32(op).and_then(|op| self.evaluate(op, operands))
            }
            _ => None,
        };
        self.scalars.extend(bits.map(|bits| (id, Scalar::new(bits, width(first)))));
        Ok(())
    }

    /// `None` if the result is undefined, or is a vector.
    fn evaluate(&self, op: Op, operands: &[u32]) -> Option<u64> {
        use Op::*;
        let scalar = |at: usize| self.scalars.get(operands.get(at)?).copied();
        match op {
            CompositeExtract => {
                let (&composite, indices) = operands.split_first()?;
                let member = |id, &index: &u32| self.members(id)?.get(index as usize).copied();
                self.get(indices.iter().try_fold(composite, member)?)
            }
            Select => Some(scalar(if scalar(0)?.bits != 0 { 1 } else { 2 })?.bits),
            UConvert => Some(scalar(0)?.bits),
            SConvert => Some(scalar(0)?.signed() as u64),
            SNegate => Some(scalar(0)?.bits.wrapping_neg()),
            Not | LogicalNot => Some(!scalar(0)?.bits),
            _ => binary(op, scalar(0)?, scalar(1)?),
        }
    }
}

fn binary(op: Op, left: Scalar, right: Scalar) -> Option<u64> {
    use Op::*;
    let (a, b, signed_a, signed_b) = (left.bits, right.bits, left.signed(), right.signed());
    Some(match op {
        IAdd => a.wrapping_add(b),
        ISub => a.wrapping_sub(b),
        IMul => a.wrapping_mul(b),
        UDiv => a.checked_div(b)?,
        UMod => a.checked_rem(b)?,
        SDiv => signed_a.checked_div(signed_b)? as u64,
        SRem => signed_a.checked_rem(signed_b)? as u64,
        SMod => {
            signed_a.checked_rem(signed_b)?.checked_add(signed_b)?.checked_rem(signed_b)? as u64
        }
        ShiftLeftLogical => a.checked_shl(b.try_into().ok()?)?,
        ShiftRightLogical => a.checked_shr(b.try_into().ok()?)?,
        ShiftRightArithmetic => signed_a.checked_shr(b.try_into().ok()?)? as u64,
        BitwiseOr | LogicalOr => a | b,
        BitwiseAnd | LogicalAnd => a & b,
        BitwiseXor => a ^ b,
        IEqual | LogicalEqual => (a == b).into(),
        INotEqual | LogicalNotEqual => (a != b).into(),
        ULessThan => (a < b).into(),
        ULessThanEqual => (a <= b).into(),
        UGreaterThan => (a > b).into(),
        UGreaterThanEqual => (a >= b).into(),
        SLessThan => (signed_a < signed_b).into(),
        SLessThanEqual => (signed_a <= signed_b).into(),
        SGreaterThan => (signed_a > signed_b).into(),
        SGreaterThanEqual => (signed_a >= signed_b).into(),
        _ => return None,
    })
}
