//! What a replay needs to know about a shader.

use spirv::Op;

use crate::{
    Error,
    declarations::Declarations,
    module::Module,
    writes::{UNBOUND, Writes},
};

/// A binding of a descriptor set, with all elements of its array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Binding {
    /// The number of the set.
    pub set: u32,
    /// The number of the binding in that set.
    pub binding: u32,
}

/// What any of a module's entry points may do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reflection {
    /// The storage buffers, images and texel buffers that it may write; sorted and distinct.
    pub written_bindings: Vec<Binding>,
    /// Whether it may write through a device address.
    pub writes_addresses: bool,
    /// Whether it may write through a descriptor with no set and binding, such as one from a
    /// descriptor heap or a bindless handle.
    pub writes_unbound: bool,
    /// Whether it declares the `DrawIndex` built-in, which is GLSL's `gl_DrawID`.
    pub reads_draw_index: bool,
}

/// Finds what a module may write, in one pass over its words.
///
/// Any use of a buffer or image that is not known to be a read counts as a write, unless the module
/// declares it `NonWritable`. The code is not validated: an error means that it could not be
/// followed, so the caller must assume that it writes everything.
pub fn reflect(code: &[u32]) -> Result<Reflection, Error> {
    reflect_functions(&Module::new(code)?, |_| true)
}

/// The same for the functions whose ids pass `is_wanted`.
pub(crate) fn reflect_functions(
    module: &Module<'_>,
    is_wanted: impl Fn(u32) -> bool,
) -> Result<Reflection, Error> {
    let (mut declarations, mut writes) = (Declarations::new(module), Writes::new(module));
    let mut in_wanted_function = None;
    module.for_each(|instruction| {
        if instruction.op == Some(Op::Function) {
            let [_, function] = instruction.first()?;
            in_wanted_function = Some(is_wanted(function));
        }
        match in_wanted_function {
            Some(true) => return writes.read(instruction, &declarations),
            Some(false) => return Ok(()),
            None => {}
        }
        declarations.read(instruction)?;
        writes.read_global(instruction, &declarations)
    })?;
    let (writes_addresses, written) = (writes.writes_addresses, writes.into_written());
    let variables = declarations.writable.iter().filter(|(id, _)| written.contains(id));
    let mut written_bindings: Vec<_> = variables.clone().filter_map(|&(_, at)| at).collect();
    written_bindings.sort_unstable();
    written_bindings.dedup();
    Ok(Reflection {
        written_bindings,
        writes_addresses,
        writes_unbound: written.contains(&UNBOUND) || variables.clone().any(|(_, at)| at.is_none()),
        reads_draw_index: declarations.has_draw_index,
    })
}
