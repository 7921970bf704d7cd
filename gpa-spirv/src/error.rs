//! Why code cannot be read or instrumented.

/// Code that is not well-formed SPIR-V, or that this crate cannot work with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The header is missing, or not in this machine's byte order.
    #[error("the code does not start with a SPIR-V header")]
    Header,
    /// The header's bound on ids is beyond the specification's limit.
    #[error("the shader's id bound of {0} is too large")]
    Bound(u32),
    /// An instruction lacks an operand, or goes on past the end of the code.
    #[error("the shader's instruction at word {0} is incomplete")]
    Instruction(usize),
    /// An id is 0, or not below the header's bound.
    #[error("the shader's id {0} is out of bounds")]
    Id(u32),
    /// No entry point has the name and stage that were asked for.
    #[error("the shader has no entry point with that name and stage")]
    EntryPoint,
    /// A function is called or named as an entry point, but has no body.
    #[error("the shader does not define its function %{0}")]
    Function(u32),
    /// A function calls itself, directly or not.
    #[error("the shader's function %{0} is recursive")]
    Recursion(u32),
    /// A branch leads to no block of its function, or a label is used twice.
    #[error("the shader does not define its block %{0} exactly once")]
    Label(u32),
    /// A block does not end in a way that this crate knows.
    #[error("the shader's block %{0} ends with an unknown instruction")]
    Terminator(u32),
    /// The module is well-formed, but counters cannot be added to it.
    #[error("the shader cannot be instrumented, because {0}")]
    Unsupported(&'static str),
    /// Without its texture reads the shader would do other work, or might never end.
    #[error("most of the shader's texture reads decide its branches or its addresses")]
    DecidingReads,
}
