//! The sandbox around agents, shell steps and stdio servers.

mod cause;
mod confinement;
mod hosts;
mod limits;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

pub use cause::{KernelSettings, SandboxCause};
pub use confinement::Confinement;
pub use hosts::{AllowedHosts, Destination, HostRefusal, RefusedHost};
pub use limits::{Breach, Limits};

// Where a sandbox with a `network` finds its proxy, and an agent its tools. The ports are above those
// that Linux hands out, and that a test's own server is likely to want.
pub const PROXY_ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 61280);
pub const TOOLS_ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 61281);
