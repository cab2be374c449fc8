//! The environment variables that warpmat reads. An empty one counts as unset.

use std::env;
use std::sync::LazyLock;

use crate::{Error, Result, Tier};

/// The values of `WARPMAT_DEVICE`.
#[derive(Debug, PartialEq)]
pub(crate) enum DeviceSelection {
    Emulator,
    Checker,
    Cuda(usize),
}

/// The device for [`Device::auto`](crate::Device::auto). `without_cuda` is the default of a build without that feature.
pub(crate) fn read_device(without_cuda: DeviceSelection) -> Result<DeviceSelection> {
    Setting::read("WARPMAT_DEVICE").parse_device(without_cuda)
}

/// The tier for a device whose default is `preferred`, and which supports none above `highest`.
pub(crate) fn read_tier(preferred: Tier, highest: Tier) -> Result<Tier> {
    // Every matrix product needs it, so it is read once and cached.
    static TIER: LazyLock<Setting> = LazyLock::new(|| Setting::read("WARPMAT_TIER"));
    TIER.parse_tier(preferred, highest)
}

/// Whether a GPU caches freed memory in a pool.
pub(crate) fn read_pool_enabled() -> Result<bool> {
    Setting::read("WARPMAT_POOL").parse_bool()
}

struct Setting {
    variable: &'static str,
    value: String,
}

impl Setting {
    fn read(variable: &'static str) -> Self {
        Self { variable, value: env::var_os(variable).unwrap_or_default().to_string_lossy().into() }
    }

    fn parse_device(&self, without_cuda: DeviceSelection) -> Result<DeviceSelection> {
        match &*self.value {
            "" if cfg!(feature = "cuda") => Ok(DeviceSelection::Cuda(0)),
            "" => Ok(without_cuda),
            "emulator" => Ok(DeviceSelection::Emulator),
            "checker" => Ok(DeviceSelection::Checker),
            other => match other.strip_prefix("cuda:").map(str::parse) {
                Some(Ok(ordinal)) => Ok(DeviceSelection::Cuda(ordinal)),
                _ => self.reject("`emulator`, `checker` or `cuda:N`"),
            },
        }
    }

    fn parse_tier(&self, preferred: Tier, highest: Tier) -> Result<Tier> {
        let tier = match &*self.value {
            "" => preferred,
            "baseline" => Tier::Baseline,
            "portable" => Tier::Portable,
            "sm90" => Tier::Sm90,
            "hopper" => Tier::Hopper,
            _ => return self.reject("`baseline`, `portable`, `sm90` or `hopper`"),
        };
        if tier <= highest { Ok(tier) } else { self.reject("a tier that this GPU and its driver have") }
    }

    fn parse_bool(&self) -> Result<bool> {
        match &*self.value {
            "" | "on" => Ok(true),
            "off" => Ok(false),
            _ => self.reject("`on` or `off`"),
        }
    }

    fn reject<T>(&self, expected: &'static str) -> Result<T> {
        Err(Error::BadSetting { variable: self.variable, value: self.value.clone(), expected })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_setting(value: &str) -> Setting {
        Setting { variable: "X", value: value.into() }
    }

    #[test]
    fn device_setting_is_parsed_or_rejected() {
        assert_eq!(
            create_setting("emulator").parse_device(DeviceSelection::Emulator).unwrap(),
            DeviceSelection::Emulator
        );
        assert_eq!(
            create_setting("checker").parse_device(DeviceSelection::Emulator).unwrap(),
            DeviceSelection::Checker
        );
        assert_eq!(create_setting("cuda:3").parse_device(DeviceSelection::Emulator).unwrap(), DeviceSelection::Cuda(3));
        assert_eq!(
            create_setting("").parse_device(DeviceSelection::Emulator).unwrap() == DeviceSelection::Cuda(0),
            cfg!(feature = "cuda")
        );
        for value in ["gpu", "cuda", "cuda:", "cuda:-1", "cuda:1x"] {
            let message = create_setting(value).parse_device(DeviceSelection::Emulator).unwrap_err().to_string();
            assert_eq!(message, format!("X is {value:?}, but must be `emulator`, `checker` or `cuda:N`"));
        }
    }

    #[test]
    fn tier_setting_must_be_supported_by_the_device() {
        let parse_on_ampere =
            |value| create_setting(value).parse_tier(Tier::Portable, Tier::Portable).map_err(|error| error.to_string());
        assert_eq!(parse_on_ampere(""), Ok(Tier::Portable));
        assert_eq!(parse_on_ampere("baseline"), Ok(Tier::Baseline));
        assert!(parse_on_ampere("hopper").unwrap_err().ends_with("must be a tier that this GPU and its driver have"));
        assert!(parse_on_ampere("fast").unwrap_err().starts_with("X is \"fast\", but must be `baseline`"));
    }
}
