//! The links at the top of each page.

use super::visitor::SignedIn;

/// Which segment of a path names the section: `runs` in `/runs/1`.
const MAIN_SEGMENT: usize = 1;
/// Which segment of a path names the admin's tab: `users` in `/admin/users/one`.
const ADMIN_SEGMENT: usize = 2;

/// One link of the navigation.
pub(super) struct NavLink {
    pub path: &'static str,
    pub label: &'static str,
    /// Whether the page being shown is under this link.
    pub is_current: bool,
}

impl SignedIn {
    /// The main navigation, as this person sees it.
    pub(super) fn links(&self) -> Vec<NavLink> {
        let link = |path, label| self.nav_link(MAIN_SEGMENT, path, label);
        let mut links = vec![
            link("/", "Home"),
            link("/runs", "Runs"),
            link("/inbox", "Inbox"),
            link("/connections", "Connections"),
            link("/apps", "Apps"),
            link("/keys", "API keys"),
            link("/activity", "Activity"),
        ];
        if self.person.user().is_admin() {
            links.push(link("/admin/users", "Admin"));
        }
        links
    }

    /// The tabs of the admin pages.
    pub(super) fn admin_links(&self) -> Vec<NavLink> {
        let link = |path, label| self.nav_link(ADMIN_SEGMENT, path, label);
        vec![
            link("/admin/users", "Users"),
            link("/admin/clients", "Clients"),
            link("/admin/integrations", "Integrations"),
            link("/admin/settings", "Settings"),
            link("/admin/signing-keys", "Signing keys"),
            link("/admin/audit", "Audit log"),
        ]
    }

    fn nav_link(&self, segment: usize, path: &'static str, label: &'static str) -> NavLink {
        let linked_section = path.split('/').nth(segment);
        let current_section = self.current_path().split('/').nth(segment);
        NavLink { path, label, is_current: linked_section == current_section }
    }
}
