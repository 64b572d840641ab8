//! What a module is made for, and what it may use.

use std::str::FromStr;

use rspirv::spirv::Capability;
use thrust_lower::vulkan::Abilities;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub environment: Environment,
    pub memory_model: MemoryModel,
    pub features: Features,
    /// Names and lines.
    pub debug: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Environment {
    #[default]
    Vulkan1_1,
    Vulkan1_2,
    Vulkan1_3,
}

impl Environment {
    pub fn name(self) -> &'static str {
        ["vulkan1.1", "vulkan1.2", "vulkan1.3"][self as usize]
    }

    /// The minor version of SPIR-V.
    pub(crate) fn version(self) -> u8 {
        [3, 5, 6][self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MemoryModel {
    #[default]
    Glsl450,
    Vulkan,
}

impl MemoryModel {
    pub fn name(self) -> &'static str {
        ["glsl450", "vulkan"][self as usize]
    }
}

/// Each with the minor version of SPIR-V that made it core, and its capabilities.
const EXTENSIONS: [(&str, u8, &[Capability]); 4] = [
    ("SPV_KHR_8bit_storage", 5, &[Capability::StorageBuffer8BitAccess]),
    ("SPV_KHR_16bit_storage", 3, &[Capability::StorageBuffer16BitAccess]),
    (
        "SPV_KHR_float_controls",
        4,
        &[Capability::SignedZeroInfNanPreserve, Capability::RoundingModeRTE, Capability::DenormPreserve],
    ),
    ("SPV_KHR_vulkan_memory_model", 5, &[Capability::VulkanMemoryModel]),
];

/// The extension that a capability needs in an environment.
pub(crate) fn extension_for(capability: Capability, environment: Environment) -> Option<&'static str> {
    let mut missing = EXTENSIONS.iter().filter(|&&(_, core, _)| environment.version() < core);
    missing.find(|(.., capabilities)| capabilities.contains(&capability)).map(|&(name, ..)| name)
}

/// The capabilities that a module may use. Allowing one allows its extension, and the reverse.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Features(pub(crate) Vec<Capability>);

impl Features {
    /// The extensions in a list of features that no module of ours uses, whether or not they exist.
    pub fn unknown_extensions(list: &str) -> impl Iterator<Item = &str> {
        let names = list.split(',').filter_map(|item| item.trim().strip_prefix(['+', '-'])?.strip_prefix("ext:"));
        names.filter(|name| EXTENSIONS.iter().all(|known| known.0 != *name))
    }

    pub(crate) fn has(&self, capability: Capability) -> bool {
        self.0.contains(&capability)
    }

    pub(crate) fn abilities(&self) -> Abilities {
        Abilities {
            int8: self.has(Capability::Int8),
            int16: self.has(Capability::Int16),
            int64: self.has(Capability::Int64),
            float64: self.has(Capability::Float64),
            storage8: self.has(Capability::StorageBuffer8BitAccess),
            storage16: self.has(Capability::StorageBuffer16BitAccess),
            subgroups: self.has(Capability::GroupNonUniformArithmetic),
        }
    }
}

/// Reads a list such as `+Int8,+ext:SPV_KHR_8bit_storage`. A `-` takes back what came before it.
impl FromStr for Features {
    type Err = String;

    fn from_str(text: &str) -> Result<Features, String> {
        let mut allowed = Vec::new();
        for item in text.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let Some(name) = item.strip_prefix(['+', '-']) else {
                return Err(format!("`{item}` needs a `+` before it, as in `+Int64,+ext:SPV_KHR_8bit_storage`"));
            };
            let capabilities = match name.strip_prefix("ext:") {
                Some(name) if name.starts_with("SPV_") => {
                    EXTENSIONS.iter().filter(|known| known.0 == name).flat_map(|known| known.2).copied().collect()
                }
                Some(name) => return Err(format!("`{name}` is no SPIR-V extension: their names start with `SPV_`")),
                None => vec![name.parse().map_err(|()| {
                    format!("`{name}` is no SPIR-V capability, such as `Int8`, `Int16`, `Int64` or `Float64`")
                })?],
            };
            allowed.retain(|capability| !capabilities.contains(capability));
            allowed.extend(capabilities.into_iter().filter(|_| item.starts_with('+')));
        }
        Ok(Features(allowed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_extension_allows_its_capabilities() {
        let features: Features = "+Int8,+Int64,+ext:SPV_KHR_8bit_storage,-Int64".parse().unwrap();
        assert_eq!(features.abilities(), Abilities { int8: true, storage8: true, ..Abilities::default() });
    }

    #[test]
    fn a_wrong_feature_is_named() {
        for (text, name) in [("+Int9", "`Int9`"), ("Int8", "`Int8`"), ("+ext:KHR_x", "`KHR_x`")] {
            assert!(text.parse::<Features>().unwrap_err().starts_with(name));
        }
    }
}
