//! Which extensions are drawn, which cannot change the geometry, and which are refused.

use anyhow::{Result, bail};
use serde_json::Value;

const DRAWN: [&str; 3] =
    ["EXT_mesh_gpu_instancing", "KHR_mesh_quantization", "KHR_node_visibility"];

/// Unless the file requires one of these, it holds the same geometry uncompressed too.
const COMPRESSION: [&str; 3] =
    ["EXT_meshopt_compression", "KHR_draco_mesh_compression", "KHR_meshopt_compression"];

/// Names with these parts change what a node draws, as `MSFT_lod` does.
const REFUSED: [&str; 5] = ["_billboard", "_instanc", "_lod", "_mesh", "_visibility"];

/// Names with these parts are about shading, which is the example's own anyway, or about
/// behaviour, sound and metadata.
const HARMLESS: [&str; 23] = [
    "_animation",
    "_audio",
    "_collision",
    "_feature",
    "_hoverability",
    "_image",
    "_implicit_shapes",
    "_interactivity",
    "_lightmap",
    "_lights",
    "_materials",
    "_metadata",
    "_packing",
    "_physics",
    "_selectability",
    "_technique",
    "_texture",
    "_xmp",
    "AGI_articulations",
    "CESIUM_RTC",
    "EXT_mesh_manifold",
    "FB_ngon_encoding",
    "MOZ_hubs_components",
];

fn is_understood(name: &str) -> bool {
    DRAWN.contains(&name) || (HARMLESS.iter().any(|part| name.contains(part)) && !displaces(name))
}

/// The one way in which a material changes geometry.
fn displaces(name: &str) -> bool {
    name.contains("_displacement")
}

fn required(root: &Value) -> impl Iterator<Item = &str> {
    root["extensionsRequired"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn names_on(item: &Value) -> impl Iterator<Item = &str> {
    item["extensions"].as_object().into_iter().flatten().map(|(name, _)| name.as_str())
}

/// Whether an object below `value` has the extension.
fn is_below(value: &Value, name: &str) -> bool {
    let has = |child: &Value| names_on(child).any(|own| own == name) || is_below(child, name);
    match value {
        Value::Array(items) => items.iter().any(has),
        Value::Object(fields) => fields.values().any(has),
        _ => false,
    }
}

/// Refuses a required extension that holds for the whole file. One that sits on parts is judged
/// when such a part is used.
pub(super) fn check_required(root: &Value) -> Result<()> {
    match required(root).find(|name| !is_understood(name) && !is_below(root, name)) {
        Some(name) => bail!("it needs the extension {name}; export it without that"),
        None => Ok(()),
    }
}

/// Refuses a part if an extension may change its geometry. Returns the unknown ones that the file
/// calls optional, on parts that hold no vertices: there they are mostly an engine's own data.
pub(super) fn check_part(root: &Value, array: &str, item: &Value) -> Result<Vec<String>> {
    let primitives = item["primitives"].as_array().into_iter().flatten();
    let names = primitives.chain([item]).flat_map(names_on);
    let mut ignored = Vec::new();
    let matters =
        |name: &&str| if array == "materials" { displaces(name) } else { !is_understood(name) };
    for name in names.filter(matters) {
        if required(root).any(|required| required == name) {
            bail!("it needs the extension {name}; export it without that");
        } else if COMPRESSION.contains(&name) {
            continue;
        } else if REFUSED.iter().any(|part| name.contains(part))
            || !matches!(array, "scenes" | "nodes")
        {
            bail!("the extension {name} may change its geometry; export it without that");
        }
        ignored.push(name.to_owned());
    }
    Ok(ignored)
}
