//! The instance, its layers, and the messages that they send.

use std::{
    env,
    ffi::{CString, c_void},
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use ash::{ext::debug_utils, vk};
use parking_lot::Mutex;

use crate::Options;

/// Debian 12's validation layer reports three rules about queries wrongly. Those are not
/// ignored for later versions.
const FIRST_TRUSTED: u32 = vk::make_api_version(0, 1, 3, 250);

/// A folder with the manifest of the test layer, which cargo has built beside the running test.
pub fn test_layer_folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let exe = env::current_exe().unwrap();
        let name = format!("{}gpa_test_layer{}", env::consts::DLL_PREFIX, env::consts::DLL_SUFFIX);
        let folder = exe.with_file_name("gpa-test-layer");
        fs::create_dir_all(&folder).unwrap();
        // Other tests may be reading it, so it is replaced in one step.
        let draft = folder.join(std::process::id().to_string());
        fs::write(&draft, gpa_test_layer::manifest(&exe.with_file_name(name))).unwrap();
        fs::rename(draft, folder.join("layer.json")).unwrap();
        folder
    });
    &FOLDER
}

static ENTRY: LazyLock<ash::Entry> = LazyLock::new(|| {
    let others = env::var_os("VK_ADD_LAYER_PATH").unwrap_or_default();
    let paths = env::split_paths(&others).filter(|path| !path.as_os_str().is_empty());
    let paths = env::join_paths(paths.chain([test_layer_folder().into()])).unwrap();
    // No C code reads the environment yet: every use of Vulkan waits for this.
    unsafe {
        env::set_var("VK_ADD_LAYER_PATH", paths);
        ash::Entry::load().expect("the Vulkan loader is missing; `make test` installs it")
    }
});

/// Debian's loader and drivers do not all survive being loaded and unloaded on several threads.
static LOADING: Mutex<()> = Mutex::new(());

/// An instance and the device to test on.
pub struct Instance {
    /// The loader.
    pub entry: ash::Entry,
    /// The instance.
    pub handle: ash::Instance,
    /// The device.
    pub gpu: vk::PhysicalDevice,
    messenger: vk::DebugUtilsMessengerEXT,
    messages: Box<Mutex<Vec<String>>>,
    is_outdated: bool,
}

unsafe extern "system" fn keep_message(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    let (text, messages) =
        unsafe { ((*data).message_as_c_str(), &*messages.cast::<Mutex<Vec<String>>>()) };
    messages.lock().push(text.unwrap_or_default().to_string_lossy().into_owned());
    vk::FALSE
}

impl Instance {
    pub(crate) fn new(options: &Options) -> Self {
        let (entry, _loading) = (ENTRY.clone(), LOADING.lock());
        let validation = c"VK_LAYER_KHRONOS_validation";
        let layers = [
            options.validation.then_some(validation),
            options.control.map(|_| gpa_test_layer::NAME),
        ];
        let layers: Vec<_> = layers.into_iter().flatten().map(|name| name.as_ptr()).collect();
        let name = CString::new(options.control.map(|c| c.application_name()).unwrap_or_default())
            .unwrap();
        let application =
            vk::ApplicationInfo::default().application_name(&name).api_version(vk::API_VERSION_1_3);
        let extensions = [debug_utils::NAME.as_ptr()];
        let mut info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_layer_names(&layers)
            .enabled_extension_names(&extensions);
        let mut checks = vk::ValidationFeaturesEXT::default().enabled_validation_features(&[
            vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION,
        ]);
        if options.validation && options.synchronization_validation {
            info = info.push_next(&mut checks);
        }
        let messages = Box::<Mutex<Vec<String>>>::default();
        use vk::{
            DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Type,
        };
        let listening = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(Type::VALIDATION | Type::PERFORMANCE)
            .pfn_user_callback(Some(keep_message))
            .user_data(std::ptr::from_ref(&*messages).cast_mut().cast());
        let chosen = env::var("GPA_TEST_DEVICE").ok().filter(|_| options.control.is_none());
        let wanted = options.device.or(chosen.as_deref()).unwrap_or("llvmpipe");
        unsafe {
            let handle = entry.create_instance(&info, None);
            let handle =
                handle.expect("a Vulkan driver or layer is missing; `make test` installs them");
            let messenger = debug_utils::Instance::new(&entry, &handle)
                .create_debug_utils_messenger(&listening, None);
            let is_wanted = |&gpu: &_| {
                let properties = handle.get_physical_device_properties(gpu);
                properties.device_name_as_c_str().unwrap().to_string_lossy().contains(wanted)
            };
            let gpu = handle.enumerate_physical_devices().unwrap().into_iter().find(is_wanted);
            let gpu = gpu.unwrap_or_else(|| panic!("no Vulkan device has {wanted:?} in its name"));
            let is_old = |layer: &vk::LayerProperties| {
                layer.layer_name_as_c_str() == Ok(validation) && layer.spec_version < FIRST_TRUSTED
            };
            let layers = entry.enumerate_instance_layer_properties().unwrap();
            let is_outdated = layers.iter().any(is_old);
            Self { entry, handle, gpu, messenger: messenger.unwrap(), messages, is_outdated }
        }
    }

    /// Takes the validation messages so far, which then do not fail the test.
    pub fn take_messages(&self) -> Vec<String> {
        std::mem::take(&mut self.messages.lock())
    }

    /// Ignores the messages that an old validation layer sends wrongly for a pass group.
    pub fn excuse_pass_group(&self) {
        if self.is_outdated {
            self.excuse("not reset");
        }
    }

    /// Ignores the message that an old validation layer sends for every query of command-buffer scope.
    pub fn ignore_command_buffer_scope(&self) {
        if self.is_outdated {
            self.excuse("03227");
        }
    }

    /// Ignores the message that an old validation layer sends when a secondary inherits more statistics
    /// than are open. The specification forbids only fewer.
    pub fn ignore_inherited_statistics(&self) {
        if self.is_outdated {
            self.excuse("00104");
        }
    }

    /// Ignores an old validation layer's advice against transfers in the general layout, which are valid.
    pub fn ignore_general_layout(&self) {
        if self.is_outdated {
            self.excuse("_OPTIMAL instead of GENERAL");
        }
    }

    /// Ignores the validation layer's belief that a timestamp with several views writes only its
    /// first query, which version 1.4.341 still holds.
    pub fn ignore_queries_of_later_views(&self) {
        self.excuse("has been reset and not issued");
    }

    /// Ignores that the instance lacks the extension on which `VK_EXT_debug_marker` depends. Only a
    /// newer validation layer offers that itself, and so gets to see it enabled.
    pub fn ignore_markers_without_reports(&self) {
        if !self.is_outdated {
            self.excuse("VK_EXT_debug_report");
        }
    }

    /// Ignores the messages so far that contain `part`.
    pub fn excuse(&self, part: &str) {
        self.messages.lock().retain(|text| !text.contains(part));
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        unsafe {
            let _loading = LOADING.lock();
            debug_utils::Instance::new(&self.entry, &self.handle)
                .destroy_debug_utils_messenger(self.messenger, None);
            self.handle.destroy_instance(None);
        }
        // Some loaders or drivers look this up for each device. Nothing in this project does.
        self.excuse("grab vkGetPhysicalDeviceVideoEncodeQualityLevelPropertiesKHR");
        let messages = self.take_messages();
        let first = &messages[..messages.len().min(3)];
        assert!(
            std::thread::panicking() || first.is_empty(),
            "{} validation messages: {first:#?}",
            messages.len()
        );
    }
}
