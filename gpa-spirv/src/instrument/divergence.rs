//! The vote on whether a subgroup goes several ways at a branch.

use crate::builder::Builder;
use std::collections::HashMap;

use spirv::Op;

use crate::{
    Error,
    module::Instruction,
    shader::{Part, Values, cases},
};

/// Whether a part ends with a branch that has several targets, and depends on no mere constant.
pub(super) fn can_diverge(part: &Part<'_>, values: &Values<'_>) -> bool {
    let is_variable = |&id: &u32| values.constants.get(id).is_none();
    part.successors.iter().any(|&successor| successor != part.successors[0])
        && part.last().operands.first().is_some_and(is_variable)
}

/// Writes the vote, and returns its result. `is_counted` is the variable that is false in helper
/// invocations: some drivers let those vote, so their votes are made harmless.
pub(super) fn vote(
    builder: &mut Builder<'_>,
    branch: Instruction<'_>,
    values: &Values<'_>,
    is_counted: Option<u32>,
) -> Result<u32, Error> {
    let conditions = match branch.op {
        Some(Op::Switch) => target_bits(builder, branch, values)?,
        _ => branch.first::<1>()?.to_vec(),
    };
    let is_counted = is_counted.map(|variable| builder.boolean(Op::Load, &[variable]));
    let mut diverges = None;
    for condition in conditions {
        let opposite = builder.boolean(Op::LogicalNot, &[condition]);
        let sides = [condition, opposite].map(|side| {
            let side = is_counted.map_or(side, |it| builder.boolean(Op::LogicalAnd, &[side, it]));
            builder.subgroup(Op::GroupNonUniformAny, builder.bool, &[side])
        });
        let both = builder.boolean(Op::LogicalAnd, &sides);
        diverges = Some(diverges.map_or(both, |it| builder.boolean(Op::LogicalOr, &[it, both])));
    }
    diverges.ok_or(Error::Instruction(branch.position))
}

/// Numbers the targets of a switch, and returns each bit of the chosen one's number. Comparing the
/// selectors would not do, since several can lead to one block.
fn target_bits(
    builder: &mut Builder<'_>,
    switch: Instruction<'_>,
    values: &Values<'_>,
) -> Result<Vec<u32>, Error> {
    let [selector, default] = switch.first()?;
    let (mut numbers, mut chosen) = (HashMap::from([(default, 0)]), builder.constant(0));
    for (literal, label) in cases(switch, values)? {
        let next = numbers.len() as u32;
        let number = builder.constant(*numbers.entry(label).or_insert(next));
        let case = builder.declare(Op::Constant, values.type_id_of(selector), literal);
        let is_chosen = builder.boolean(Op::IEqual, &[selector, case]);
        chosen = builder.integer(Op::Select, &[is_chosen, number, chosen]);
    }
    let bits = (0..numbers.len().next_power_of_two().ilog2()).map(|bit| {
        let masked = builder.mask(chosen, 1 << bit);
        builder.is_not_zero(masked)
    });
    Ok(bits.collect())
}
