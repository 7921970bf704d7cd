//! Why code cannot be read.

/// Code that is not well-formed SPIR-V.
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
}
