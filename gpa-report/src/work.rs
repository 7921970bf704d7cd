//! What makes two rows the same work, in two passes or in two captures.

use std::hash::{DefaultHasher, Hash, Hasher};

use gpa_core::{Row, SampleKind};

/// What a row says of its work. `gpa run` writes these attributes, and an engine may.
#[derive(Clone, Copy)]
pub(crate) struct Work<'a> {
    pub(crate) kind: SampleKind,
    pub(crate) label: &'a str,
    pub(crate) pipeline: Option<&'a str>,
    pub(crate) arguments: Option<&'a str>,
    /// The size of the render area.
    pub(crate) target: Option<&'a str>,
    /// The names of the buffers or images.
    pub(crate) objects: Option<&'a str>,
}

impl<'a> Work<'a> {
    pub(crate) fn of(row: Row<'a>) -> Self {
        let (kind, label) = (row.kind(), row.label());
        let mut work =
            Self { kind, label, pipeline: None, arguments: None, target: None, objects: None };
        for (key, value) in row.attributes() {
            let field = match key {
                "pipeline" => &mut work.pipeline,
                "arguments" => &mut work.arguments,
                "target" => &mut work.target,
                "objects" => &mut work.objects,
                _ => continue,
            };
            field.get_or_insert(value);
        }
        work
    }

    /// Equal for the same command, whatever it draws to. Object names are left out, since programs
    /// put addresses in them; a render pass is labelled with one.
    pub(crate) fn command(&self) -> u64 {
        let label = (self.kind != SampleKind::RenderPass).then_some(self.label);
        hash((self.kind, label, self.pipeline, self.arguments))
    }
}

pub(crate) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
