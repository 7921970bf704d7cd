//! Finding explicit layers by the loader's variables, and opening them.

use std::{env, ffi::c_void, fs, mem::ManuallyDrop};

use ash::vk;
use libloading::Library;
use serde_json::Value;

/// A layer, or the driver below the last one.
#[derive(Clone, Copy)]
pub(crate) struct Layer {
    pub(crate) instance_proc: vk::PFN_vkGetInstanceProcAddr,
    pub(crate) device_proc: vk::PFN_vkGetDeviceProcAddr,
}

/// `VkNegotiateLayerInterface`.
#[repr(C)]
struct Negotiation {
    header: [usize; 2],
    version: u32,
    instance_proc: Option<vk::PFN_vkGetInstanceProcAddr>,
    device_proc: Option<vk::PFN_vkGetDeviceProcAddr>,
    physical_device_proc: *const c_void,
}

fn manifest(name: &str) -> Option<Value> {
    let folders = env::var_os("VK_LAYER_PATH").or(env::var_os("VK_ADD_LAYER_PATH"))?;
    let files =
        env::split_paths(&folders).flat_map(|folder| folder.read_dir().into_iter().flatten());
    let texts = files.filter_map(|file| fs::read(file.ok()?.path()).ok());
    let mut all =
        texts.filter_map(|text| Some(serde_json::from_slice::<Value>(&text).ok()?["layer"].take()));
    all.find(|layer| layer["name"] == name)
}

/// The library must be kept while the layer is in use.
pub(crate) unsafe fn open(name: &str) -> Option<(Layer, Library)> {
    let manifest = manifest(name)?;
    let library = Library::new(manifest["library_path"].as_str()?).ok()?;
    let symbol = |name: &str| Some(manifest["functions"][name].as_str()?.as_bytes());
    let layer = match symbol("vkNegotiateLoaderLayerInterfaceVersion") {
        Some(name) => {
            let mut asked = Negotiation { header: [1, 0], version: 2, ..std::mem::zeroed() };
            let negotiate =
                library.get::<unsafe extern "system" fn(&mut Negotiation) -> vk::Result>(name);
            negotiate.ok()?(&mut asked).result().ok()?;
            Layer { instance_proc: asked.instance_proc?, device_proc: asked.device_proc? }
        }
        None => Layer {
            instance_proc: *library.get(symbol("vkGetInstanceProcAddr")?).ok()?,
            device_proc: *library.get(symbol("vkGetDeviceProcAddr")?).ok()?,
        },
    };
    Some((layer, library))
}

/// Wine's driver, which passes calls on to Linux's loader.
pub(crate) unsafe fn driver() -> Layer {
    let library = ManuallyDrop::new(Library::new("winevulkan.dll").unwrap());
    Layer {
        instance_proc: *library.get(b"vkGetInstanceProcAddr").unwrap(),
        device_proc: *library.get(b"vkGetDeviceProcAddr").unwrap(),
    }
}
