//! A module's source files, line numbers and names, from either kind of debug information.

use std::{collections::HashMap, sync::Arc};

use spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op};

use super::{Place, printable};
use crate::{
    module::{Instruction, bytes, string},
    shader::Parsed,
};

pub(super) struct File {
    pub(super) name: Arc<str>,
    /// Bytes, since a long text is cut into instructions with no regard for characters.
    pub(super) text: Vec<u8>,
}

#[derive(Clone)]
pub(super) struct Location {
    pub(super) place: Place,
    /// It was given in an earlier block. SPIR-V ends a line with its block, but older versions of
    /// glslang name a line only when it changes.
    pub(super) is_inherited: bool,
}

#[derive(Default)]
pub(super) struct DebugInfo {
    pub(super) files: Vec<File>,
    /// By the index of the instruction.
    pub(super) locations: Vec<Option<Location>>,
    names: HashMap<u32, String>,
}

impl DebugInfo {
    pub(super) fn new(parsed: &Parsed<'_>) -> Self {
        let mut reader = Reader::default();
        parsed.instructions.iter().for_each(|&instruction| reader.read(instruction));
        reader.found
    }

    pub(super) fn function_name(&self, id: u32) -> Arc<str> {
        // glslang appends the types of the parameters.
        let name = self.names.get(&id).and_then(|name| name.split('(').next());
        name.filter(|it| !it.is_empty()).map_or_else(|| format!("%{id}"), printable).into()
    }
}

#[derive(Default)]
struct Reader<'a> {
    found: DebugInfo,
    /// Each is taken when it becomes a file's text, so that no text is listed twice.
    strings: HashMap<u32, &'a [u32]>,
    /// By the id of an `OpString` or a `DebugSource`.
    file_names: HashMap<u32, Arc<str>>,
    constants: HashMap<u32, u32>,
    debug_set: Option<u32>,
    current: Option<Location>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, instruction: Instruction<'a>) {
        match (instruction.op, instruction.operands) {
            (Some(Op::ExtInstImport), &[id, ref name @ ..])
                if string(name).0.starts_with("NonSemantic.Shader.DebugInfo.") =>
            {
                self.debug_set = Some(id);
            }
            (Some(Op::String), &[id, ref text @ ..]) => _ = self.strings.insert(id, text),
            (Some(Op::Constant), &[_, id, value]) => _ = self.constants.insert(id, value),
            (Some(Op::EntryPoint), &[_, id, ref name @ ..])
            | (Some(Op::Name), &[id, ref name @ ..]) => {
                self.found.names.insert(id, string(name).0);
            }
            (Some(Op::Source), &[_, _, file, ref text @ ..]) => {
                let name = self.file_name(file);
                self.found.files.push(File { name, text: bytes(text).collect() });
            }
            (Some(Op::SourceContinued), text) => self.continue_file(text),
            (Some(Op::Line), &[file, line, ..]) => self.move_to(file, line),
            (Some(Op::NoLine | Op::FunctionEnd), _) => self.current = None,
            (Some(Op::Label), _) => self.current.iter_mut().for_each(|it| it.is_inherited = true),
            (Some(Op::ExtInst), &[_, id, set, op, ref operands @ ..])
                if Some(set) == self.debug_set =>
            {
                self.read_extended(id, DebugOp::from_u32(op), operands);
            }
            _ => {}
        }
        self.found.locations.push(self.current.clone());
    }

    fn read_extended(&mut self, id: u32, op: Option<DebugOp>, operands: &[u32]) {
        match (op, operands) {
            (Some(DebugOp::DebugSource), &[file, ref text @ ..]) => {
                let name = self.file_name(file);
                self.file_names.insert(id, name.clone());
                self.found.files.push(File { name, text: Vec::new() });
                self.read_extended(id, Some(DebugOp::DebugSourceContinued), text);
            }
            (Some(DebugOp::DebugSourceContinued), [text]) => {
                let text = self.strings.remove(text).unwrap_or_default();
                self.continue_file(text);
            }
            (Some(DebugOp::DebugLine), &[source, line, ..]) => {
                self.move_to(source, self.constants.get(&line).copied().unwrap_or(0));
            }
            (Some(DebugOp::DebugNoLine), _) => self.current = None,
            _ => {}
        }
    }

    fn file_name(&mut self, id: u32) -> Arc<str> {
        let name =
            || printable(&string(self.strings.get(&id).copied().unwrap_or_default()).0).into();
        self.file_names.entry(id).or_insert_with(name).clone()
    }

    fn continue_file(&mut self, text: &[u32]) {
        if let Some(file) = self.found.files.last_mut() {
            file.text.extend(bytes(text));
        }
    }

    /// Compilers give line 0 to code that has no line.
    fn move_to(&mut self, file: u32, line: u32) {
        let place = Place { file: self.file_name(file), line };
        self.current = (line != 0).then_some(Location { place, is_inherited: false });
    }
}
