//! Writes gpa-layer's `src/generated` from `vk.xml`. `make generate` runs it.

mod commands;
mod layouts;
mod registry;

use std::{env, fs, path::PathBuf};

use anyhow::Context;

fn main() -> anyhow::Result<()> {
    let mut paths = env::args_os().skip(1).map(PathBuf::from);
    let (path, folder) =
        paths.next().zip(paths.next()).context("usage: gpa-layer-generator VK_XML FOLDER")?;
    let text =
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let document = roxmltree::Document::parse(&text)?;
    let registry = registry::Registry::read(&document)?;
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("layouts.rs"), layouts::source(&registry)?)?;
    fs::write(folder.join("commands.rs"), commands::source(&registry)?)?;
    Ok(())
}
