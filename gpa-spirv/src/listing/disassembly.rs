//! The text of instructions.
//!
//! rspirv gets one instruction at a time, so that one which it does not know costs only that line.

use std::collections::HashMap;

use rspirv::{
    binary::{Consumer, Disassemble, ParseAction, parse_words},
    dr,
    grammar::{ExtInstOp, InstructionTable, ext_inst_table},
};
use spirv::Op;

use crate::module::{HEADER_WORDS, Instruction, string};

#[derive(Clone, Copy)]
enum Number {
    Signed,
    Float,
}

pub(super) struct Disassembler<'a> {
    code: &'a [u32],
    sets: HashMap<u32, &'static InstructionTable<ExtInstOp>>,
    numbers: HashMap<u32, Number>,
}

impl<'a> Disassembler<'a> {
    pub(super) fn new(code: &'a [u32]) -> Self {
        Self { code, sets: HashMap::new(), numbers: HashMap::new() }
    }

    /// Takes the module's instructions in order.
    pub(super) fn text(&mut self, instruction: Instruction<'_>) -> String {
        self.note(instruction);
        let text = match (instruction.op, instruction.operands) {
            // Alone, rspirv would know neither the constant's type nor the instruction set.
            (Some(op @ (Op::Constant | Op::SpecConstant)), &[type_id, id, ref words @ ..]) => {
                Some(format!("%{id} = Op{op:?} %{type_id} {}", self.number(type_id, words)))
            }
            (Some(Op::ExtInst), &[type_id, id, set, op, ref operands @ ..]) => {
                let known = self.sets.get(&set).and_then(|set| set.lookup_opcode(op));
                let name = known.map_or_else(|| op.to_string(), |it| it.opname.to_owned());
                Some(format!("%{id} = OpExtInst %{type_id} %{set} {name}{}", list(" %", operands)))
            }
            // It panics if the inner opcode is one that has no place here.
            (Some(Op::SpecConstantOp), &[type_id, id, op, ref operands @ ..]) => Op::from_u32(op)
                .map(|op| {
                    let ids = match op {
                        Op::CompositeExtract => 1,
                        Op::CompositeInsert | Op::VectorShuffle => 2,
                        _ => usize::MAX,
                    };
                    let (ids, literals) = operands.split_at(ids.min(operands.len()));
                    let (ids, literals) = (list(" %", ids), list(" ", literals));
                    format!("%{id} = OpSpecConstantOp %{type_id} {op:?}{ids}{literals}")
                }),
            // It doubles the spaces on both sides of a result type.
            _ => self
                .parse(instruction)
                .map(|it| it.disassemble().replacen("  ", " ", it.result_type.map_or(0, |_| 2))),
        };
        text.unwrap_or_else(|| {
            let opcode = self.code[instruction.position] & 0xffff;
            let name = instruction.op.map_or_else(|| opcode.to_string(), |op| format!("{op:?}"));
            format!("Op{name}{}", list(" ", instruction.operands))
        })
    }

    fn note(&mut self, instruction: Instruction<'_>) {
        match (instruction.op, instruction.operands) {
            (Some(Op::ExtInstImport), &[id, ref name @ ..]) => {
                self.sets.extend(ext_inst_table(&string(name).0).map(|set| (id, set)));
            }
            (Some(Op::TypeInt), &[id, _, 1]) => _ = self.numbers.insert(id, Number::Signed),
            (Some(Op::TypeFloat), &[id, 32 | 64]) => _ = self.numbers.insert(id, Number::Float),
            _ => {}
        }
    }

    fn number(&self, type_id: u32, words: &[u32]) -> String {
        let bits = words.iter().rfold(0, |bits, &word| bits << 32 | u64::from(word));
        match (self.numbers.get(&type_id), words.len()) {
            (Some(Number::Float), 1) => format!("{:?}", f32::from_bits(bits as u32)),
            (Some(Number::Float), _) => format!("{:?}", f64::from_bits(bits)),
            (Some(Number::Signed), 1) => (bits as i32).to_string(),
            (Some(Number::Signed), _) => (bits as i64).to_string(),
            (None, _) => bits.to_string(),
        }
    }

    fn parse(&self, instruction: Instruction<'_>) -> Option<dr::Instruction> {
        let words =
            [&self.code[..HEADER_WORDS], &self.code[instruction.position..instruction.end()]];
        let mut parsed = Single(None);
        parse_words(words.concat(), &mut parsed).ok().and(parsed.0)
    }
}

fn list(prefix: &str, words: &[u32]) -> String {
    words.iter().map(|word| format!("{prefix}{word}")).collect()
}

struct Single(Option<dr::Instruction>);

impl Consumer for Single {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: dr::ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, instruction: dr::Instruction) -> ParseAction {
        self.0 = Some(instruction);
        ParseAction::Continue
    }
}
