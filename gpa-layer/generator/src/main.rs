//! Prints gpa-layer's `src/generated/layouts.rs`, given the path of `vk.xml`. `make generate` runs it.

mod layouts;
mod registry;

use std::{env, fs};

use anyhow::Context;

fn main() -> anyhow::Result<()> {
    let path = env::args_os().nth(1).context("usage: gpa-layer-generator VK_XML")?;
    let text =
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let document = roxmltree::Document::parse(&text)?;
    print!("{}", layouts::source(&registry::Registry::read(&document)?)?);
    Ok(())
}
