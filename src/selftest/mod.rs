//! `gpa selftest`: known work on each Vulkan device, and a result to paste into a bug report.

mod device;
mod expected;
mod shaders;
mod work;

use std::{env, process::ExitCode};

use anyhow::{Context, ensure};
use device::{Device, Instance};
use expected::Verdict;
use gpa_report::escape_controls;
use gpa_vulkan::ash::vk;

use crate::output;

/// How many wrong values of one counter are shown.
const SHOWN: usize = 2;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Test only the devices whose name holds this text
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    name: String,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let instance = Instance::new()?;
    let mut devices = instance.devices()?;
    devices.retain(|(name, _)| name.to_lowercase().contains(&args.name.to_lowercase()));
    ensure!(!devices.is_empty(), "there is no such Vulkan device; see `gpa devices`");
    let print = |line: &str| output::print(|out| writeln!(out, "{}", escape_controls(line)));
    let (version, system) = (env!("CARGO_PKG_VERSION"), [env::consts::OS, env::consts::ARCH]);
    print(&format!("gpa {version} on {}", system.join(" ")))?;
    let mut statuses = Vec::new();
    for (name, gpu) in devices {
        // A driver may crash, so each line is printed as soon as it is known.
        print(&name)?;
        let say = |line: String| print(&format!("  {line}"));
        statuses.push(match test(&instance, gpu, say) {
            Ok(is_right) => u8::from(!is_right),
            Err(error) => say(format!("ERROR: {error:#}")).map(|()| 2)?,
        });
    }
    // A wrong value says more than an error does.
    let status = if statuses.contains(&1) { 1 } else { statuses.into_iter().max().unwrap_or(0) };
    Ok(ExitCode::from(status))
}

/// Whether all values were right.
fn test(
    instance: &Instance,
    gpu: vk::PhysicalDevice,
    say: impl Fn(String) -> anyhow::Result<()>,
) -> anyhow::Result<bool> {
    let device = Device::new(instance, gpu)?;
    let (context, info) = (&*device.context, device.context.device());
    say(format!("driver: {}; Vulkan id {}", info.driver, device.ids))?;
    if let Some(why) = context.adapter().why_no_hardware_counters() {
        say(format!("no hardware counters: {why}"))?;
    }
    let counters = expected::counters(context.catalog());
    let (results, elapsed) =
        work::measure(&device, &counters).context("the work could not be measured")?;
    let (mut right, mut wrong) = (Vec::new(), 0);
    for counter in counters {
        match expected::judge(&results, counter, elapsed) {
            Verdict::Right => right.push(counter),
            Verdict::Missing(why) => say(format!("missing: {counter}: {why}"))?,
            Verdict::Wrong(values) => {
                say(format!("WRONG: {counter}: {}", values[..values.len().min(SHOWN)].join("; ")))?;
                wrong += 1;
            }
        }
    }
    ensure!(wrong + right.len() > 0, "the device has no counter whose value is known");
    say(format!("right: {}", right.join(", ")))?;
    let (word, passes) = (if wrong == 0 { "PASS" } else { "FAIL" }, results.passes.len());
    say(format!("{word}: {} counters right and {wrong} wrong, in {passes} passes", right.len()))?;
    Ok(wrong == 0)
}
