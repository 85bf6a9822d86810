//! Scopes, as clients ask for them and as they are granted.

use serde::{Deserialize, Serialize};

use super::{ErrorCode, OAuthError};
use crate::{
    access::{Access, Endpoint},
    settings::Settings,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteOffer {
    No,
    Unticked,
    /// The client asked for write by name.
    Ticked,
}

/// Scopes that Postern does not know are passed over, as RFC 6749 3.3 allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequestedScope {
    /// `mcp`, which asks for as much as the user allows.
    pub mcp: bool,
    /// The wider of `mcp:read` and `mcp:write`, if either is named.
    pub named: Option<Access>,
    pub offline: bool,
}

impl RequestedScope {
    pub fn parse(text: &str) -> Self {
        let has = |scope| text.split_ascii_whitespace().any(|word| word == scope);
        let read = has("mcp:read").then_some(Access::Read);
        let write = has("mcp:write").then_some(Access::Write);
        Self { mcp: has("mcp"), named: write.or(read), offline: has("offline_access") }
    }

    pub fn write_offer(self, settings: &Settings) -> super::WriteOffer {
        use super::WriteOffer::{No, Ticked, Unticked};
        match self.named {
            _ if !settings.writes_enabled => No,
            _ if self.mcp => Unticked,
            // Some clients cannot ask again after a 403, so the choice is offered from the start.
            None => Unticked,
            Some(Access::Write) => Ticked,
            Some(Access::Read) => No,
        }
    }

    pub fn granted(self, endpoint: Endpoint, write_ticked: bool, settings: &Settings) -> Scope {
        let write = write_ticked && self.write_offer(settings) != super::WriteOffer::No;
        let by_default = self.named.is_none() && endpoint == Endpoint::Workbench;
        Scope {
            access: if write { Access::Write } else { Access::Read },
            spelled_mcp: self.mcp || by_default,
            offline: self.offline,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    pub access: Access,
    /// The client asked for `mcp`, and is told `mcp` whatever the user chose.
    pub spelled_mcp: bool,
    pub offline: bool,
}

impl Scope {
    /// A refresh may ask for less than was granted, but never for more.
    pub fn narrow(self, requested: RequestedScope) -> Result<Self, OAuthError> {
        match requested.named.filter(|_| !requested.mcp) {
            None => Ok(self),
            Some(access) if access <= self.access => {
                Ok(Self { access, spelled_mcp: false, ..self })
            }
            Some(_) => Err(ErrorCode::InvalidScope
                .because("mcp:write was not granted. Leave scope out, or authorize again.")),
        }
    }
}

impl std::fmt::Display for Scope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self.access {
            _ if self.spelled_mcp => "mcp",
            Access::Read => "mcp:read",
            Access::Write => "mcp:read mcp:write",
        })?;
        f.write_str(if self.offline && !self.spelled_mcp { " offline_access" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::{Access::*, *};

    #[test]
    fn a_refresh_narrows_but_never_widens() {
        for (access, spelled_mcp, asked, expected) in [
            (Write, true, "", Some("mcp")),
            (Write, true, "mcp:read", Some("mcp:read")),
            (Write, false, "offline_access openid", Some("mcp:read mcp:write")),
            (Read, true, "mcp mcp:write", Some("mcp")),
            (Read, false, "mcp", Some("mcp:read")),
            (Read, true, "mcp:write", None),
        ] {
            let scope = Scope { access, spelled_mcp, offline: false };
            let narrowed = scope.narrow(RequestedScope::parse(asked)).ok();
            assert_eq!(narrowed.map(|scope| scope.to_string()).as_deref(), expected, "{asked}");
        }
    }
}
