//! The loader, and what each of its devices offers.

use std::ffi::CStr;
use std::sync::OnceLock;

use ash::vk;

use super::check;
use crate::device::Description;
use crate::fault;
use crate::fault::{Fault, Result};

/// SPIR-V's numbers for them.
pub mod capability {
    pub const SHADER: u32 = 1;
    pub const FLOAT64: u32 = 10;
    pub const INT64: u32 = 11;
    pub const INT16: u32 = 22;
    pub const INT8: u32 = 39;
    pub const SUBGROUPS: u32 = 61;
    pub const SUBGROUP_ARITHMETIC: u32 = 63;
    pub const STORAGE16: u32 = 4433;
    pub const STORAGE8: u32 = 4448;
}

const EXTENSIONS: [&CStr; 4] = [
    vk::KHR_SHADER_FLOAT16_INT8_NAME,
    vk::KHR_8BIT_STORAGE_NAME,
    vk::KHR_SHADER_FLOAT_CONTROLS_NAME,
    vk::KHR_PORTABILITY_SUBSET_NAME,
];

/// For `f32` and for `f64`, whether a module can ask for it.
#[derive(Clone, Copy, Debug, Default)]
pub struct FloatControls {
    pub special_values: [bool; 2],
    pub round_to_even: [bool; 2],
    pub subnormals: [bool; 2],
}

pub struct Adapter {
    pub instance: &'static ash::Instance,
    pub handle: vk::PhysicalDevice,
    pub queue_family: u32,
    pub limits: vk::PhysicalDeviceLimits,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    /// Those that it has, of those that kernels use.
    pub extensions: Vec<&'static CStr>,
    pub capabilities: Vec<u32>,
    pub float_controls: FloatControls,
    name: String,
    kind: vk::PhysicalDeviceType,
    subgroup_items: u32,
}

impl Adapter {
    /// Discrete cards first, and software last.
    pub fn all() -> Result<&'static [Adapter]> {
        static ALL: OnceLock<Result<Vec<Adapter>>> = OnceLock::new();
        ALL.get_or_init(load).as_deref().map_err(Fault::clone)
    }

    pub fn has(&self, capability: u32) -> bool {
        self.capabilities.contains(&capability)
    }

    pub fn describe(&self) -> Description {
        use capability::*;
        let widths = [(INT8, "Int8"), (INT16, "Int16"), (INT64, "Int64"), (FLOAT64, "Float64")];
        let mut features: Vec<String> =
            widths.iter().filter(|width| self.has(width.0)).map(|width| width.1.into()).collect();
        features.extend(self.float_controls.special_values[0].then(|| "float controls".into()));
        features.extend(self.has(SUBGROUP_ARITHMETIC).then(|| format!("subgroups of {}", self.subgroup_items)));
        features.extend([
            format!("{} items in a workgroup", self.limits.max_compute_work_group_invocations),
            format!("{} KiB shared", self.limits.max_compute_shared_memory_size >> 10),
            format!("buffers up to {} MiB", self.limits.max_storage_buffer_range >> 20),
        ]);
        Description { name: self.name.clone(), is_software: self.kind == vk::PhysicalDeviceType::CPU, features }
    }

    /// `None` if it cannot run kernels.
    ///
    /// # Safety
    /// The handle came from the instance.
    unsafe fn inspect(instance: &'static ash::Instance, handle: vk::PhysicalDevice) -> Option<Adapter> {
        // SAFETY: the caller's promise.
        let (properties, families, offered, memory) = unsafe {
            (
                instance.get_physical_device_properties(handle),
                instance.get_physical_device_queue_family_properties(handle),
                instance.enumerate_device_extension_properties(handle).ok()?,
                instance.get_physical_device_memory_properties(handle),
            )
        };
        let queue_family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE))?;
        let is_offered =
            |&name: &&CStr| offered.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name));
        let mut adapter = Adapter {
            instance,
            handle,
            queue_family: queue_family as u32,
            limits: properties.limits,
            memory,
            extensions: EXTENSIONS.into_iter().filter(is_offered).collect(),
            capabilities: vec![capability::SHADER],
            float_controls: FloatControls::default(),
            name: properties.device_name_as_c_str().ok()?.to_string_lossy().into_owned(),
            kind: properties.device_type,
            subgroup_items: 0,
        };
        (properties.api_version >= vk::API_VERSION_1_1).then(|| {
            adapter.read_widths();
            adapter.read_properties();
            adapter
        })
    }

    fn read_widths(&mut self) {
        let mut int8 = vk::PhysicalDeviceShaderFloat16Int8Features::default();
        let mut storage8 = vk::PhysicalDevice8BitStorageFeatures::default();
        let mut storage16 = vk::PhysicalDevice16BitStorageFeatures::default();
        let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut storage16);
        if self.extensions.contains(&vk::KHR_SHADER_FLOAT16_INT8_NAME) {
            all = all.push_next(&mut int8);
        }
        if self.extensions.contains(&vk::KHR_8BIT_STORAGE_NAME) {
            all = all.push_next(&mut storage8);
        }
        // SAFETY: the device has Vulkan 1.1, and the extension of each structure in the chain.
        unsafe { self.instance.get_physical_device_features2(self.handle, &mut all) };
        let core = all.features;
        let offered = [
            (capability::FLOAT64, core.shader_float64),
            (capability::INT64, core.shader_int64),
            (capability::INT16, core.shader_int16),
            (capability::INT8, int8.shader_int8),
            (capability::STORAGE16, storage16.storage_buffer16_bit_access),
            (capability::STORAGE8, storage8.storage_buffer8_bit_access),
        ];
        self.capabilities.extend(offered.into_iter().filter(|feature| feature.1 != 0).map(|feature| feature.0));
    }

    fn read_properties(&mut self) {
        let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
        let mut floats = vk::PhysicalDeviceFloatControlsProperties::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups);
        if self.extensions.contains(&vk::KHR_SHADER_FLOAT_CONTROLS_NAME) {
            all = all.push_next(&mut floats);
        }
        // SAFETY: as above.
        unsafe { self.instance.get_physical_device_properties2(self.handle, &mut all) };
        self.subgroup_items = subgroups.subgroup_size;
        if subgroups.supported_stages.contains(vk::ShaderStageFlags::COMPUTE)
            && subgroups.supported_operations.contains(vk::SubgroupFeatureFlags::ARITHMETIC)
        {
            self.capabilities.extend([capability::SUBGROUPS, capability::SUBGROUP_ARITHMETIC]);
        }
        // Where the widths cannot be set apart, a mode counts only if both have it.
        let usable = |single: vk::Bool32, double: vk::Bool32, independence| {
            let is_possible = single == double || independence != vk::ShaderFloatControlsIndependence::NONE;
            [single, double].map(|is_offered| is_offered != 0 && is_possible)
        };
        self.float_controls = FloatControls {
            special_values: [
                floats.shader_signed_zero_inf_nan_preserve_float32 != 0,
                floats.shader_signed_zero_inf_nan_preserve_float64 != 0,
            ],
            round_to_even: usable(
                floats.shader_rounding_mode_rte_float32,
                floats.shader_rounding_mode_rte_float64,
                floats.rounding_mode_independence,
            ),
            subnormals: usable(
                floats.shader_denorm_preserve_float32,
                floats.shader_denorm_preserve_float64,
                floats.denorm_behavior_independence,
            ),
        };
    }
}

fn load() -> Result<Vec<Adapter>> {
    // SAFETY: the system's loader is trusted to be one. It is never unloaded.
    let entry =
        unsafe { ash::Entry::load() }.map_err(|error| Fault(format!("the Vulkan loader is missing: {error}")))?;
    // In statics, where the leak sanitizer finds them.
    static ENTRY: OnceLock<ash::Entry> = OnceLock::new();
    static INSTANCE: OnceLock<ash::Instance> = OnceLock::new();
    let entry = ENTRY.get_or_init(|| entry);
    let application = vk::ApplicationInfo::default().engine_name(c"Thrust").api_version(vk::API_VERSION_1_1);
    // SAFETY: the description is complete, and the instance lives as long as the process.
    let (instance, handles) = unsafe {
        let instance = entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None);
        let instance = check("loading it", instance).map(|instance| INSTANCE.get_or_init(|| instance))?;
        (instance, check("looking for devices", instance.enumerate_physical_devices())?)
    };
    // SAFETY: the handles came from the instance.
    let mut adapters: Vec<Adapter> =
        handles.iter().filter_map(|&it| unsafe { Adapter::inspect(instance, it) }).collect();
    if adapters.is_empty() && !handles.is_empty() {
        return fault!("no device offers Vulkan 1.1 with a compute queue");
    }
    use vk::PhysicalDeviceType as Kind;
    adapters.sort_by_key(|adapter| (adapter.kind == Kind::CPU, adapter.kind != Kind::DISCRETE_GPU));
    Ok(adapters)
}
