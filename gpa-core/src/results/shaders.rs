//! Shaders, with how often each of their blocks ran.

use std::sync::Arc;

use super::Results;

/// A SPIR-V module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shader {
    /// That of its code.
    pub hash: u64,
    /// Its words, unless they were left out.
    pub code: Option<Arc<[u32]>>,
    /// One for each pipeline and entry point that ran it.
    pub uses: Vec<ShaderUse>,
}

/// A module as one stage of one pipeline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShaderUse {
    /// The hash that rows have as their `pipeline` attribute.
    pub pipeline: u64,
    /// Such as `vertex` or `closest-hit`.
    pub stage: String,
    /// The name of the entry point.
    pub entry_point: String,
    /// The id and the bits of each specialization constant that the pipeline sets.
    pub specialization: Vec<(u32, u64)>,
    /// The size that its subgroups were taken to have.
    pub subgroup_size: Option<u32>,
    /// Those that ran.
    pub blocks: Vec<BlockCount>,
}

/// How often a block ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlockCount {
    /// The block's id in the module.
    pub label: u32,
    /// 0, or how many instructions of the block precede those counted here. What follows an
    /// instruction that can end an invocation has a count of its own.
    pub offset: u32,
    /// How often an invocation got here.
    pub executions: u64,
    /// How often its subgroup then went several ways at the end of the block.
    pub divergent: u64,
}

impl Shader {
    /// One with no code and no uses.
    pub fn new(hash: u64) -> Self {
        Self { hash, code: None, uses: Vec::new() }
    }
}

impl ShaderUse {
    fn is_same(&self, other: &Self) -> bool {
        (self.pipeline, &self.stage, &self.entry_point, &self.specialization)
            == (other.pipeline, &other.stage, &other.entry_point, &other.specialization)
            && self.subgroup_size == other.subgroup_size
    }

    fn add(&mut self, blocks: &[BlockCount]) {
        self.blocks.extend(blocks);
        self.blocks.sort_by_key(|block| (block.label, block.offset));
        self.blocks.dedup_by(|later, kept| {
            let is_same = (later.label, later.offset) == (kept.label, kept.offset);
            if is_same {
                kept.executions = kept.executions.saturating_add(later.executions);
                kept.divergent = kept.divergent.saturating_add(later.divergent);
            }
            is_same
        });
    }
}

impl Results {
    /// Adds the counts of further work to its [`shaders`](Self::shaders).
    pub fn add_shaders<'a>(&mut self, shaders: impl IntoIterator<Item = &'a Shader>) {
        for shader in shaders {
            let known = self.shaders.binary_search_by_key(&shader.hash, |known| known.hash);
            let own = match known {
                Ok(position) => &mut self.shaders[position],
                Err(position) => self.shaders.insert_mut(position, Shader::new(shader.hash)),
            };
            own.code = own.code.take().or_else(|| shader.code.clone());
            for added in &shader.uses {
                match own.uses.iter_mut().find(|known| known.is_same(added)) {
                    Some(known) => known.add(&added.blocks),
                    None => own.uses.push(added.clone()),
                }
            }
        }
    }
}
