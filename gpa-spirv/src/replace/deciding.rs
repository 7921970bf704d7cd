//! The values that decide a shader's path, or which memory it touches.
//!
//! It errs towards too many: a variable is one value wherever it is stored, and so is a parameter.

use std::collections::{HashMap, HashSet};

use spirv::Op;

use crate::{
    cost::{is_among, reads_image},
    module::Instruction,
    shader::{Shader, callback},
};

/// A selection with more instructions does enough for its path to matter.
const LONGEST_SELECTION: usize = 64;

struct Graph<'a> {
    shader: &'a Shader<'a>,
    /// Pairs of a value and one that it depends on.
    edges: Vec<(u32, u32)>,
    roots: Vec<u32>,
    parameters: HashMap<u32, Vec<u32>>,
}

/// If none of these changes, the shader ends as it did, and accesses the same addresses.
pub(super) fn values(shader: &Shader<'_>) -> HashSet<u32> {
    let (mut parameters, mut function) = (HashMap::<_, Vec<_>>::new(), 0);
    for instruction in shader.parsed.bodies() {
        match (instruction.op, instruction.operands) {
            (Some(Op::Function), &[_, id, ..]) => function = id,
            (Some(Op::FunctionParameter), &[_, id]) => {
                parameters.entry(function).or_default().push(id)
            }
            _ => {}
        }
    }
    let mut graph = Graph { shader, edges: Vec::new(), roots: Vec::new(), parameters };
    for function in &shader.functions {
        for part in function.parts.clone() {
            shader.parts[part].instructions.iter().for_each(|&one| graph.add(one, function.id));
            graph.add_branch(part);
        }
    }
    let Graph { mut edges, mut roots, .. } = graph;
    edges.sort_unstable();
    let mut found = HashSet::new();
    while let Some(value) = roots.pop() {
        if found.insert(value) {
            let own = &edges[edges.partition_point(|edge| edge.0 < value)..];
            roots.extend(own.iter().take_while(|edge| edge.0 == value).map(|edge| edge.1));
        }
    }
    found
}

impl Graph<'_> {
    /// Whether it refers to memory, as pointers and images do.
    fn is_reference(&self, value: u32) -> bool {
        let (values, own) = (&self.shader.values, self.shader.values.type_of(value));
        own.pointee != 0
            || values.points_into_buffer(value)
            || (values.type_id_of(value) != 0 && own.bytes == 0 && own.components == 0)
    }

    /// What is written through either of two references can be read through the other.
    fn depend(&mut self, value: u32, source: u32) {
        self.edges.push((value, source));
        if self.is_reference(value) && self.is_reference(source) {
            self.edges.push((source, value));
        }
    }

    fn add(&mut self, instruction: Instruction<'_>, function: u32) {
        use Op::*;
        let values = &self.shader.values;
        let (result, all) = match *instruction.operands {
            [type_id, id, ref rest @ ..] if type_id != 0 && values.type_id_of(id) == type_id => {
                (Some(id), rest)
            }
            _ => (None, instruction.operands),
        };
        // A literal could be mistaken for an id.
        let operands = match (instruction.op, all) {
            (
                Some(Line | LoopMerge | SelectionMerge | BranchConditional | Switch | Variable),
                _,
            ) => {
                return;
            }
            (Some(ExtInst), &[set, ..]) if values.declarations.is_non_semantic(set) => return,
            (Some(ExtInst), [_, _, rest @ ..]) => rest,
            (Some(Load | CompositeExtract), [_, ..]) => &all[..1],
            (Some(Store | CopyMemory | CompositeInsert | VectorShuffle), [_, _, ..]) => &all[..2],
            (Some(ImageWrite), [_, _, _, ..]) => &all[..3],
            (Some(FunctionCall), &[callee, ref arguments @ ..]) => {
                let parameters = self.parameters.get(&callee).cloned().unwrap_or_default();
                parameters.into_iter().zip(arguments).for_each(|(own, &it)| self.depend(own, it));
                return self.edges.extend(result.map(|result| (result, callee)));
            }
            (Some(ReturnValue), &[value]) => return self.edges.push((function, value)),
            _ => all,
        };
        let (references, plain): (Vec<u32>, Vec<u32>) =
            operands.iter().partition(|&&operand| self.is_reference(operand));
        if let Some(result) = result {
            operands.iter().for_each(|&operand| self.depend(result, operand));
        }
        if result.is_some_and(|result| self.is_reference(result))
            || callback(&instruction).is_some()
        {
            // These are indexes and addresses.
            self.roots.extend(plain);
        } else if !instruction.op.is_some_and(reads_image) {
            // It may write any operand through a reference. No instruction writes through a third.
            for &target in references.iter().take(2) {
                operands.iter().for_each(|&operand| self.depend(target, operand));
            }
        }
    }

    /// A condition decides, unless it only chooses between values.
    fn add_branch(&mut self, part: usize) {
        let last = self.shader.parts[part].last();
        let (Some(Op::BranchConditional | Op::Switch), &[condition, ..]) = (last.op, last.operands)
        else {
            return;
        };
        match self.chosen_by(part) {
            Some(chosen) => self.edges.extend(chosen.into_iter().map(|value| (value, condition))),
            None => self.roots.push(condition),
        }
    }

    /// The variables and `OpPhi`s that a short selection sets, if it does nothing else but arithmetic.
    fn chosen_by(&self, header: usize) -> Option<Vec<u32>> {
        use Op::*;
        let (parts, values) = (&self.shader.parts, &self.shader.values);
        let selection = parts[header].instructions.iter().rfind(|it| it.op == Some(SelectionMerge));
        let merge = *selection?.operands.first()?;
        let (mut pending, mut seen) = (parts[header].successors.clone(), HashSet::new());
        let (mut chosen, mut length) = (Vec::new(), 0);
        while let Some(at) = pending.pop() {
            let part = &parts[at];
            if !seen.insert(at) {
                continue;
            }
            let phis = part.instructions.iter().filter(|it| it.op == Some(Phi));
            chosen.extend(phis.filter_map(|it| it.operands.get(1)));
            if part.label == merge {
                continue;
            }
            length += part.instructions.len();
            if length > LONGEST_SELECTION || part.leaves_function || at == header {
                return None;
            }
            for instruction in part.instructions {
                let touches = |&operand: &u32| values.points_into_buffer(operand);
                match (instruction.op?, instruction.operands) {
                    (Store, &[pointer, ..]) if !touches(&pointer) => chosen.push(pointer),
                    (Load, [_, _, pointer, ..]) if !touches(pointer) => {}
                    // An index that is not constant may be in bounds only on this path.
                    (AccessChain, [_, _, _, indexes @ ..])
                        if indexes.iter().all(|&index| values.constants.get(index).is_some()) => {}
                    (ExtInst, &[_, _, set, ..]) if values.declarations.is_non_semantic(set) => {}
                    (ExtInst, [_, _, _, _, rest @ ..])
                        if !rest.iter().any(|&operand| self.is_reference(operand)) => {}
                    (op, _) if is_plain(op) => {}
                    _ => return None,
                }
            }
            pending.extend(&part.successors);
        }
        Some(chosen)
    }
}

/// Whether it only computes a value or goes forward.
fn is_plain(op: Op) -> bool {
    use Op::*;
    let ranges = [(VectorShuffle, Transpose), (ConvertFToU, QuantizeToF16), (Bitcast, BitCount)];
    is_among(op, &ranges)
        || matches!(op, Line | NoLine | Phi | SelectionMerge | Branch | BranchConditional | Switch)
}
