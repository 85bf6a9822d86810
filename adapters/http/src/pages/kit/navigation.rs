//! The links at the top of each page.

use super::{Here, Screen};

/// Which segment of a path names the section: `runs` in `/runs/1`.
const MAIN_SEGMENT: usize = 0;
/// Which segment of a path names the admin's tab: `users` in `/admin/users/one`.
const ADMIN_SEGMENT: usize = 1;

/// One link of the navigation.
pub(crate) struct NavLink {
    pub path: &'static str,
    pub label: &'static str,
    /// Whether the page being shown is under this link.
    pub is_current: bool,
    /// How many things there wait for the reader.
    pub waiting: u64,
}

impl Screen {
    /// The main navigation, as this person sees it.
    pub fn links(&self) -> Vec<NavLink> {
        let link = |path, label| self.nav_link(MAIN_SEGMENT, path, label);
        let mut links = vec![
            link("/", "Home"),
            link("/runs", "Runs"),
            NavLink { waiting: self.to_answer, ..link("/inbox", "Inbox") },
            link("/connections", "Connections"),
            link("/apps", "Apps"),
            link("/keys", "API keys"),
            link("/activity", "Activity"),
            link("/account", "Account"),
        ];
        if self.is_admin() {
            links.push(NavLink { waiting: self.waiting.total(), ..link("/admin", "Admin") });
        }
        links
    }

    /// The tabs of the admin pages.
    pub fn admin_links(&self) -> Vec<NavLink> {
        let link = |path, label| self.nav_link(ADMIN_SEGMENT, path, label);
        vec![
            link("/admin", "Overview"),
            NavLink { waiting: self.waiting.people, ..link("/admin/users", "Users") },
            link("/admin/teams", "Teams"),
            link("/admin/services", "Services"),
            link("/admin/clients", "Clients"),
            NavLink { waiting: self.waiting.tools, ..link("/admin/integrations", "Integrations") },
            link("/admin/rules", "Rules"),
            link("/admin/settings", "Settings"),
            link("/admin/tokens", "Tokens"),
            link("/admin/signing-keys", "Signing keys"),
            link("/admin/audit", "Audit log"),
            link("/admin/usage", "Usage"),
        ]
    }

    fn nav_link(&self, segment: usize, path: &'static str, label: &'static str) -> NavLink {
        let is_current = Here::at(path).segment(segment) == self.here.segment(segment);
        NavLink { path, label, is_current, waiting: 0 }
    }
}
