//! Shaders that take the place of a program's own for one replay.

mod coverage;
mod deciding;
mod flat;
mod texture_reads;

pub use coverage::{Grid, coverage_shader};
pub use flat::with_flat_colour;
pub use texture_reads::without_texture_reads;

use crate::{Error, builder::Builder, module::LARGEST_BOUND};

/// Gives a module the bound of the ids that `builder` has added to it.
fn with_bound(mut code: Vec<u32>, builder: &Builder<'_>) -> Result<Vec<u32>, Error> {
    if builder.bound as usize > LARGEST_BOUND {
        return Err(Error::Unsupported("it would need more ids than SPIR-V allows"));
    }
    code[3] = builder.bound;
    Ok(code)
}
