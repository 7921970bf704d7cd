//! The blocks of a function that control can reach, and how deep in loops each lies.

use std::collections::HashMap;

use spirv::Op;

use super::values::Values;
use crate::{Error, module::Instruction};

pub(crate) struct Block<'a> {
    pub(crate) label: u32,
    /// From after the label up to and with the terminator.
    pub(crate) instructions: &'a [Instruction<'a>],
    /// Indices among the function's blocks.
    pub(crate) successors: Vec<usize>,
    /// How many of its function's loops it lies in; `None` if it cannot be reached.
    pub(crate) loop_depth: Option<u32>,
}

/// The literal and the label of each case of an `OpSwitch`, without the default.
pub(crate) fn cases<'a>(
    switch: Instruction<'a>,
    values: &Values<'_>,
) -> Result<impl Iterator<Item = (&'a [u32], u32)> + use<'a>, Error> {
    let ([selector, _], cases) = switch.split()?;
    let words = if values.type_of(selector).bytes > 4 { 2 } else { 1 };
    Ok(cases.chunks_exact(words + 1).map(move |case| (&case[..words], case[words])))
}

/// Reads all blocks of a function, given its instructions without `OpFunctionEnd`.
pub(super) fn read<'a>(
    body: &'a [Instruction<'a>],
    values: &Values<'_>,
) -> Result<Vec<Block<'a>>, Error> {
    let (mut blocks, mut indices) = (Vec::new(), HashMap::new());
    for run in body.chunk_by(|_, next| next.op != Some(Op::Label)).skip(1) {
        let [label] = run[0].first()?;
        // Only debug information may follow a terminator.
        let is_debug = |op| matches!(op, Some(Op::Line | Op::NoLine | Op::ExtInst));
        let last = run.iter().rposition(|instruction| !is_debug(instruction.op)).unwrap_or(0);
        if indices.insert(label, blocks.len()).is_some() {
            return Err(Error::Label(label));
        }
        let instructions = &run[1..=last];
        blocks.push(Block { label, instructions, successors: Vec::new(), loop_depth: None });
    }
    let index = |label| indices.get(&label).copied().ok_or(Error::Label(label));

    // A header is reached before its construct, and tells the depth of the blocks that leave it.
    let mut depths_before = vec![None; blocks.len()];
    let mut pending = Vec::from_iter((!blocks.is_empty()).then_some((0, 0)));
    while let Some((at, inherited)) = pending.pop() {
        let block = &mut blocks[at];
        if block.loop_depth.is_some() {
            continue;
        }
        let mut depth = depths_before[at].unwrap_or(inherited);
        if let Some(merge) = merge_instruction(block.instructions) {
            let ([merge_block], rest) = merge.split()?;
            depths_before[index(merge_block)?].get_or_insert(depth);
            if let (Some(Op::LoopMerge), &[continue_target, ..]) = (merge.op, rest) {
                depth += 1;
                depths_before[index(continue_target)?].get_or_insert(depth);
            }
        }
        block.loop_depth = Some(depth);
        block.successors =
            targets(block, values)?.into_iter().map(index).collect::<Result<_, _>>()?;
        pending.extend(block.successors.iter().map(|&successor| (successor, depth)));
    }
    Ok(blocks)
}

pub(super) fn merge_instruction<'a>(instructions: &[Instruction<'a>]) -> Option<Instruction<'a>> {
    let is_merge = |it: &Instruction<'_>| matches!(it.op, Some(Op::LoopMerge | Op::SelectionMerge));
    instructions.iter().copied().rfind(is_merge)
}

fn targets(block: &Block<'_>, values: &Values<'_>) -> Result<Vec<u32>, Error> {
    use Op::*;
    let &terminator = block.instructions.last().ok_or(Error::Terminator(block.label))?;
    Ok(match terminator.op {
        Some(Branch) => terminator.first::<1>()?.to_vec(),
        Some(BranchConditional) => terminator.first::<3>()?[1..].to_vec(),
        Some(Switch) => {
            let [_, default] = terminator.first()?;
            cases(terminator, values)?.map(|(_, label)| label).chain([default]).collect()
        }
        Some(
            Return
            | ReturnValue
            | Unreachable
            | Kill
            | TerminateInvocation
            | TerminateRayKHR
            | IgnoreIntersectionKHR
            | EmitMeshTasksEXT,
        ) => Vec::new(),
        _ => return Err(Error::Terminator(block.label)),
    })
}
