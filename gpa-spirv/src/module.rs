//! A module's header and instructions, and tables by id.

use spirv::Op;

use crate::Error;

pub(crate) const HEADER_WORDS: usize = 5;
/// One of the specification's universal limits.
pub(crate) const LARGEST_BOUND: usize = 0x3f_ffff;

pub(crate) struct Module<'a> {
    pub(crate) code: &'a [u32],
    pub(crate) bound: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Instruction<'a> {
    /// `None` if it is newer than this crate.
    pub(crate) op: Option<Op>,
    /// The words after the opcode, with the result type and result.
    pub(crate) operands: &'a [u32],
    /// The index of its first word in the module.
    pub(crate) position: usize,
}

impl<'a> Module<'a> {
    pub(crate) fn new(code: &'a [u32]) -> Result<Self, Error> {
        let &[spirv::MAGIC_NUMBER, _, _, bound, _, ..] = code else { return Err(Error::Header) };
        if bound as usize > LARGEST_BOUND.max(code.len()) {
            return Err(Error::Bound(bound));
        }
        Ok(Self { code, bound: bound as usize })
    }

    pub(crate) fn for_each(
        &self,
        mut visit: impl FnMut(Instruction<'a>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut position = HEADER_WORDS;
        while let Some(&first) = self.code.get(position) {
            let end = position + (first >> 16) as usize;
            let operands = self.code.get(position + 1..end).ok_or(Error::Instruction(position))?;
            visit(Instruction { op: Op::from_u32(first & 0xffff), operands, position })?;
            position = end;
        }
        Ok(())
    }

    pub(crate) fn instructions(&self) -> Result<Vec<Instruction<'a>>, Error> {
        let mut instructions = Vec::with_capacity(self.code.len() / 4);
        self.for_each(|instruction| {
            instructions.push(instruction);
            Ok(())
        })?;
        Ok(instructions)
    }

    pub(crate) fn table<T: Copy + Default>(&self) -> Table<T> {
        Table(vec![T::default(); self.bound])
    }
}

impl<'a> Instruction<'a> {
    /// The first operands, and the rest.
    pub(crate) fn split<const N: usize>(self) -> Result<([u32; N], &'a [u32]), Error> {
        let parts = self.operands.split_first_chunk().map(|(first, rest)| (*first, rest));
        parts.ok_or(Error::Instruction(self.position))
    }

    pub(crate) fn first<const N: usize>(self) -> Result<[u32; N], Error> {
        Ok(self.split()?.0)
    }

    /// The index of the word after it.
    pub(crate) fn end(self) -> usize {
        self.position + 1 + self.operands.len()
    }
}

/// The bytes of the literal string that starts `words`.
pub(crate) fn bytes(words: &[u32]) -> impl Iterator<Item = u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
}

/// The literal string that starts `words`, and the words after it.
pub(crate) fn string(words: &[u32]) -> (String, &[u32]) {
    let bytes: Vec<_> = bytes(words).collect();
    let rest = words.get(bytes.len() / 4 + 1..).unwrap_or_default();
    (String::from_utf8_lossy(&bytes).into_owned(), rest)
}

/// A value for each id.
pub(crate) struct Table<T>(Vec<T>);

impl<T: Copy + Default> Table<T> {
    /// The default for a word that is no id, since the operands of an unknown opcode may be literals.
    pub(crate) fn get(&self, id: u32) -> T {
        self.0.get(id as usize).copied().unwrap_or_default()
    }

    pub(crate) fn set(&mut self, id: u32, value: T) -> Result<(), Error> {
        *self.0.get_mut(id as usize).filter(|_| id != 0).ok_or(Error::Id(id))? = value;
        Ok(())
    }
}
