//! A module's header and instructions, and tables by id.

use spirv::Op;

use crate::Error;

const HEADER_WORDS: usize = 5;
/// One of the specification's universal limits.
const LARGEST_BOUND: usize = 0x3f_ffff;

pub(crate) struct Module<'a> {
    code: &'a [u32],
    bound: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Instruction<'a> {
    /// `None` if it is newer than this crate.
    pub(crate) op: Option<Op>,
    /// The words after the opcode, with the result type and result.
    pub(crate) operands: &'a [u32],
    position: usize,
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
