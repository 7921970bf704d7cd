//! `gpa catalog`: installing catalogs where devices find them.

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Context;
use gpa_counters::amd::{self, Imported, Index};
use gpa_report::{Align, TextTable};

use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Read AMD's counter definitions, and install a catalog for each kind of Radeon
    ///
    /// They go to the user's data folder, or to the folder that GPA_CATALOGS names.
    ImportAmd {
        /// A clone of github.com/GPUOpen-Tools/gpu_performance_api; nothing in it is built
        #[arg(value_name = "GPUPERFAPI_CHECKOUT")]
        checkout: PathBuf,
        /// A clone of github.com/GPUOpen-Tools/device_info [default: external/device_info in the checkout]
        #[arg(long, value_name = "FOLDER")]
        device_info: Option<PathBuf>,
    },
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Command::ImportAmd { checkout, device_info } = args.command;
    let device_info = device_info.unwrap_or_else(|| checkout.join("external").join("device_info"));
    let (catalogs, index) = amd::import(&checkout, &device_info)?;
    let folder = gpa_vulkan::amd_catalog_folder().map_err(anyhow::Error::msg)?;
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let write = |path: &Path, text: &str| {
        output::deliver(Some(path), &[], |out| out.write_all(text.as_bytes()))
    };
    let (left, right) = (Align::Left, Align::Right);
    let mut table = TextTable::new([
        ("catalog", left),
        ("counters", right),
        ("devices", right),
        ("file", left),
    ]);
    for Imported { name, json, catalog } in &catalogs {
        let path = amd::catalog_path(&folder, name);
        write(&path, json)?;
        let [counters, devices] =
            [catalog.counters().len(), index.count(name)].map(|n| n.to_string());
        table.push([name, &counters, &devices, &path.display().to_string()]);
    }
    // Last, so that it never names a catalog that is not there.
    write(&Index::path(&folder), &index.to_json())?;
    output::print(|out| table.write(out))?;
    Ok(ExitCode::SUCCESS)
}
