//! The features that exist only while an admin has them on.

use crate::settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SwitchedOff {
    #[error("MCP is off here. An admin can turn on mcp.enabled.")]
    Mcp,
    #[error("Sign-in by device code is off here. An admin can turn on mcp.deviceFlowEnabled.")]
    DeviceFlow,
}

impl Settings {
    pub fn require_mcp(&self) -> Result<(), SwitchedOff> {
        if !self.mcp_enabled {
            return Err(SwitchedOff::Mcp);
        }
        Ok(())
    }

    /// A device signs in only to use MCP, so both must be on.
    pub fn require_device_flow(&self) -> Result<(), SwitchedOff> {
        self.require_mcp()?;
        if !self.device_flow_enabled {
            return Err(SwitchedOff::DeviceFlow);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_device_flow_needs_both_switches() {
        for (mcp_enabled, device_flow_enabled, expected) in [
            (true, true, Ok(())),
            (true, false, Err(SwitchedOff::DeviceFlow)),
            (false, true, Err(SwitchedOff::Mcp)),
            (false, false, Err(SwitchedOff::Mcp)),
        ] {
            let settings = Settings { mcp_enabled, device_flow_enabled, ..Settings::default() };
            assert_eq!(settings.require_device_flow(), expected);
        }
    }
}
