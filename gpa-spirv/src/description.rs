//! What the caller must know about an entry point before it instruments it.

use std::collections::HashSet;

use spirv::{BuiltIn, ExecutionMode, StorageClass};

use crate::{
    EntryPoint, Error,
    cost::is_discard,
    reflection::reflect_functions,
    shader::{Parsed, Shader},
};

/// What one entry point declares, and what the functions that it calls may do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Description {
    /// The size of a workgroup after specialization, in the stages that have one.
    pub workgroup_size: Option<[u32; 3]>,
    /// Whether it declares `EarlyFragmentTests`.
    pub has_early_tests: bool,
    /// Whether it replaces the fragment's depth or stencil reference.
    pub writes_depth_or_stencil: bool,
    /// Whether it can kill, terminate or demote a fragment, or has a `SampleMask` output.
    pub drops_coverage: bool,
    /// Whether it may write to a buffer, an image or a device address.
    pub writes_memory: bool,
}

/// Describes an entry point.
pub fn describe(code: &[u32], entry: &EntryPoint) -> Result<Description, Error> {
    let parsed = Parsed::new(code)?;
    let shader = Shader::new(&parsed, entry)?;
    let called: HashSet<_> = shader.functions.iter().map(|function| function.id).collect();
    let writes = reflect_functions(&parsed.module, |function| called.contains(&function))?;
    let declares = |mode| shader.mode(mode).is_some();
    let has_output = |built_in| shader.built_in(built_in, StorageClass::Output).is_some();
    let mut instructions = shader.parts.iter().flat_map(|part| part.instructions);
    Ok(Description {
        workgroup_size: shader.workgroup_size,
        has_early_tests: declares(ExecutionMode::EarlyFragmentTests),
        writes_depth_or_stencil: declares(ExecutionMode::DepthReplacing)
            || declares(ExecutionMode::StencilRefReplacingEXT)
            || has_output(BuiltIn::FragDepth)
            || has_output(BuiltIn::FragStencilRefEXT),
        drops_coverage: has_output(BuiltIn::SampleMask)
            || instructions.any(|instruction| instruction.op.is_some_and(is_discard)),
        writes_memory: !writes.written_bindings.is_empty()
            || writes.writes_addresses
            || writes.writes_unbound,
    })
}
