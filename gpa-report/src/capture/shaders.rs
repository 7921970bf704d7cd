//! Shaders in a capture file.

use base64::{Engine, prelude::BASE64_STANDARD};
use gpa_core::{BlockCount, Shader, ShaderUse};
use serde::{Deserialize, Serialize};

use super::{CaptureError, error::damaged};

#[derive(Serialize, Deserialize)]
pub(super) struct ShaderRecord {
    hash: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    spirv: Option<String>,
    uses: Vec<UseRecord>,
}

#[derive(Serialize, Deserialize)]
struct UseRecord {
    pipeline: String,
    stage: String,
    entry_point: String,
    subgroup_size: Option<u32>,
    specialization: Vec<(u32, String)>,
    blocks: Vec<(u32, u32, u64, u64)>,
}

/// As text, all of its digits survive JavaScript.
fn hexadecimal(number: u64) -> String {
    format!("{number:016x}")
}

fn number(text: &str) -> Result<u64, CaptureError> {
    u64::from_str_radix(text, 16)
        .map_err(|_| damaged("a shader has a hash or constant that is not hexadecimal"))
}

impl From<&Shader> for ShaderRecord {
    fn from(shader: &Shader) -> Self {
        let bytes = |code: &[u32]| Vec::from_iter(code.iter().flat_map(|word| word.to_le_bytes()));
        let record = |one: &ShaderUse| UseRecord {
            pipeline: hexadecimal(one.pipeline),
            stage: one.stage.clone(),
            entry_point: one.entry_point.clone(),
            subgroup_size: one.subgroup_size,
            specialization: one
                .specialization
                .iter()
                .map(|&(id, bits)| (id, hexadecimal(bits)))
                .collect(),
            blocks: one
                .blocks
                .iter()
                .map(|it| (it.label, it.offset, it.executions, it.divergent))
                .collect(),
        };
        Self {
            hash: hexadecimal(shader.hash),
            spirv: shader.code.as_deref().map(|code| BASE64_STANDARD.encode(bytes(code))),
            uses: shader.uses.iter().map(record).collect(),
        }
    }
}

impl TryFrom<ShaderRecord> for Shader {
    type Error = CaptureError;

    fn try_from(record: ShaderRecord) -> Result<Self, CaptureError> {
        let mut shader = Self::new(number(&record.hash)?);
        if let Some(text) = record.spirv {
            let bytes =
                BASE64_STANDARD.decode(text).ok().filter(|bytes| bytes.len().is_multiple_of(4));
            let bytes = bytes.ok_or_else(|| {
                damaged(format_args!(
                    "the code of shader {:016x} is not words in Base64",
                    shader.hash
                ))
            })?;
            shader.code =
                Some(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect());
        }
        for UseRecord { pipeline, stage, entry_point, subgroup_size, specialization, blocks } in
            record.uses
        {
            let own = shader.uses.push_mut(ShaderUse::default());
            (own.pipeline, own.stage, own.entry_point) = (number(&pipeline)?, stage, entry_point);
            own.subgroup_size = subgroup_size;
            for (id, bits) in specialization {
                own.specialization.push((id, number(&bits)?));
            }
            let block = |(label, offset, executions, divergent)| BlockCount {
                label,
                offset,
                executions,
                divergent,
            };
            own.blocks = blocks.into_iter().map(block).collect();
        }
        Ok(shader)
    }
}
