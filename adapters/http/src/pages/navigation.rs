//! The links at the top of each page.

use super::visitor::SignedIn;

impl SignedIn {
    /// Each link of the navigation: its path, its label, and whether this page is under it.
    pub fn links(&self) -> impl Iterator<Item = (&str, &str, bool)> {
        let own = [
            ("/", "Home"),
            ("/runs", "Runs"),
            ("/inbox", "Inbox"),
            ("/connections", "Connections"),
            ("/apps", "Apps"),
            ("/keys", "API keys"),
            ("/activity", "Activity"),
        ];
        self.marked(
            1,
            own.into_iter()
                .chain(self.person.user().is_admin().then_some(("/admin/users", "Admin"))),
        )
    }

    pub fn admin_links(&self) -> impl Iterator<Item = (&str, &str, bool)> {
        let links = [
            ("/admin/users", "Users"),
            ("/admin/clients", "Clients"),
            ("/admin/integrations", "Integrations"),
            ("/admin/settings", "Settings"),
            ("/admin/signing-keys", "Signing keys"),
            ("/admin/audit", "Audit log"),
        ];
        self.marked(2, links.into_iter())
    }

    fn marked(
        &self,
        depth: usize,
        links: impl Iterator<Item = (&'static str, &'static str)>,
    ) -> impl Iterator<Item = (&str, &str, bool)> {
        let section = self.request.path().split('/').nth(depth);
        links.map(move |(path, label)| (path, label, path.split('/').nth(depth) == section))
    }
}
