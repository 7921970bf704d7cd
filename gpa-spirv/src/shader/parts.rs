//! The functions that an entry point calls, cut into runs of instructions that share one count.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use spirv::{MemoryAccess, Op, TensorAddressingOperands};

use super::{
    Parsed,
    blocks::{self, Block},
    values::Values,
};
use crate::{
    Error,
    cost::is_discard,
    module::{Instruction, Table},
};

pub(crate) struct Function {
    pub(crate) id: u32,
    /// Its parts, of which the first is where it starts.
    pub(crate) parts: Range<usize>,
    /// The part that each call to it is in. Empty if the driver calls it too.
    pub(crate) callers: Vec<usize>,
}

/// A block, or a piece of one in which an invocation can stop being counted.
pub(crate) struct Part<'a> {
    pub(crate) label: u32,
    /// How many of the block's instructions come before it.
    pub(crate) offset: u32,
    pub(crate) instructions: &'a [Instruction<'a>],
    /// Where a counted invocation can go next.
    pub(crate) successors: Vec<usize>,
    /// Whether its last instruction can return, or end or demote the invocation.
    pub(crate) leaves_function: bool,
    /// How many of its function's loops it lies in.
    pub(crate) loop_depth: u32,
    /// The most times that one invocation can run it. `None` if it, or a call on the way to it,
    /// lies in a loop.
    pub(crate) most_executions: Option<u32>,
    /// Whether it can run on behalf of a [`callback`], where subgroup operations are forbidden.
    pub(crate) in_callback: bool,
}

impl<'a> Part<'a> {
    /// No part is empty.
    pub(crate) fn last(&self) -> Instruction<'a> {
        self.instructions[self.instructions.len() - 1]
    }

    /// The last word of the module before which code can be added to it. That is past every
    /// `OpPhi` and `OpVariable`, and does not come between a merge instruction and its branch.
    pub(crate) fn insertion_point(&self) -> usize {
        blocks::merge_instruction(self.instructions).unwrap_or(self.last()).position
    }
}

/// Whether no invocation is counted after this instruction.
fn always_stops(op: Op) -> bool {
    use Op::*;
    is_discard(op)
        || matches!(
            op,
            TerminateRayKHR
                | TerminateRayNV
                | IgnoreIntersectionKHR
                | IgnoreIntersectionNV
                | EmitMeshTasksEXT
        )
}

/// Whether the invocation may end or become a helper here, and so write nothing more.
pub(crate) fn may_stop(op: Op) -> bool {
    always_stops(op) || op == Op::ReportIntersectionKHR
}

fn callee(instruction: &Instruction<'_>) -> Option<u32> {
    instruction.operands.get(2).copied().filter(|_| instruction.op == Some(Op::FunctionCall))
}

/// The function that an instruction has the driver call for the elements of a cooperative matrix.
pub(crate) fn callback(instruction: &Instruction<'_>) -> Option<u32> {
    let word = |at: usize| instruction.operands.get(at).copied();
    match instruction.op? {
        Op::CooperativeMatrixPerElementOpNV => word(3),
        Op::CooperativeMatrixReduceNV => word(4),
        Op::CooperativeMatrixLoadTensorNV => {
            let bare = MemoryAccess::VOLATILE
                | MemoryAccess::NONTEMPORAL
                | MemoryAccess::NON_PRIVATE_POINTER;
            let at = 6 + (word(5)? & !bare.bits()).count_ones() as usize;
            let addressing = TensorAddressingOperands::from_bits_retain(word(at)?);
            let has_view = addressing.contains(TensorAddressingOperands::TENSOR_VIEW);
            word(at + 1 + usize::from(has_view))
                .filter(|_| addressing.contains(TensorAddressingOperands::DECODE_FUNC))
        }
        _ => None,
    }
}

fn reachable<'a, 'b>(blocks: &'b [Block<'a>]) -> impl Iterator<Item = &'a Instruction<'a>> + 'b {
    blocks.iter().filter(|block| block.loop_depth.is_some()).flat_map(|block| block.instructions)
}

/// The functions that `entry` can reach, each after all that it calls.
fn call_order<'a>(
    parsed: &'a Parsed<'a>,
    values: &Values<'_>,
    entry: u32,
) -> Result<Vec<(u32, Vec<Block<'a>>)>, Error> {
    let mut bodies = HashMap::new();
    for run in parsed.bodies().chunk_by(|_, next| next.op != Some(Op::Function)) {
        let [_, id] = run[0].first()?;
        let end = run.iter().position(|instruction| instruction.op == Some(Op::FunctionEnd));
        bodies.insert(id, &run[..end.ok_or(Error::Function(id))?]);
    }
    let (mut order, mut is_finished) = (Vec::new(), HashMap::new());
    // A function comes up again, with its blocks, once its callees are finished.
    let mut pending = vec![(entry, None)];
    while let Some((id, blocks)) = pending.pop() {
        match (blocks, is_finished.get(&id)) {
            (Some(blocks), _) => {
                is_finished.insert(id, true);
                order.push((id, blocks));
            }
            (None, Some(true)) => {}
            (None, Some(false)) => return Err(Error::Recursion(id)),
            (None, None) => {
                let blocks = blocks::read(bodies.get(&id).ok_or(Error::Function(id))?, values)?;
                if blocks.is_empty() {
                    return Err(Error::Function(id));
                }
                let callees: Vec<_> = reachable(&blocks)
                    .filter_map(|it| callee(it).or_else(|| callback(it)))
                    .collect();
                is_finished.insert(id, false);
                pending.push((id, Some(blocks)));
                pending.extend(callees.into_iter().map(|callee| (callee, None)));
            }
        }
    }
    Ok(order)
}

/// The functions, each before all that it calls, and their parts.
pub(super) fn read<'a>(
    parsed: &'a Parsed<'a>,
    values: &Values<'_>,
    entry: u32,
) -> Result<(Vec<Function>, Vec<Part<'a>>), Error> {
    let order = call_order(parsed, values, entry)?;
    let mut stopping = parsed.module.table();
    let stops = |instruction: &Instruction<'_>, stopping: &Table<bool>| {
        instruction.op.is_some_and(may_stop)
            || callee(instruction).is_some_and(|id| stopping.get(id))
    };
    for (id, blocks) in &order {
        stopping.set(*id, reachable(blocks).any(|instruction| stops(instruction, &stopping)))?;
    }

    let (mut functions, mut parts) = (Vec::new(), Vec::<Part<'a>>::new());
    let (mut calls, mut callbacks) = (HashMap::<u32, Vec<usize>>::new(), HashSet::new());
    for (id, blocks) in order.into_iter().rev() {
        let (start, is_callback) = (parts.len(), callbacks.contains(&id));
        let callers = calls.remove(&id).filter(|_| !is_callback).unwrap_or_default();
        let most_calls = callers.iter().try_fold(u32::from(id == entry), |sum, &caller| {
            Some(sum.saturating_add(parts[caller].most_executions?))
        });
        let most_calls = most_calls.filter(|_| !is_callback);
        let in_callback = is_callback || callers.iter().any(|&caller| parts[caller].in_callback);
        add_parts(&mut parts, &blocks, most_calls, in_callback, |it| stops(it, &stopping));
        for (at, part) in parts.iter().enumerate().skip(start) {
            for callee in part.instructions.iter().filter_map(callee) {
                calls.entry(callee).or_default().push(at);
            }
            callbacks.extend(part.instructions.iter().filter_map(callback));
        }
        functions.push(Function { id, parts: start..parts.len(), callers });
    }
    Ok((functions, parts))
}

fn add_parts<'a>(
    parts: &mut Vec<Part<'a>>,
    blocks: &[Block<'a>],
    most_calls: Option<u32>,
    in_callback: bool,
    stops: impl Fn(&Instruction<'_>) -> bool,
) {
    let mut ranges = Vec::with_capacity(blocks.len());
    for block in blocks {
        let (start, mut offset) = (parts.len(), 0);
        if let Some(loop_depth) = block.loop_depth {
            for instructions in block.instructions.split_inclusive(&stops) {
                let last = &instructions[instructions.len() - 1];
                let goes_on = stops(last) && !last.op.is_some_and(always_stops);
                parts.push(Part {
                    label: block.label,
                    offset,
                    instructions,
                    successors: Vec::from_iter(goes_on.then_some(parts.len() + 1)),
                    leaves_function: stops(last)
                        || matches!(last.op, Some(Op::Return | Op::ReturnValue)),
                    loop_depth,
                    most_executions: most_calls.filter(|_| loop_depth == 0),
                    in_callback,
                });
                offset += instructions.len() as u32;
            }
        }
        ranges.push(start..parts.len());
    }
    for (block, range) in blocks.iter().zip(&ranges).filter(|(_, range)| !range.is_empty()) {
        parts[range.end - 1].successors =
            block.successors.iter().map(|&at| ranges[at].start).collect();
    }
}
