//! What admins do to people.

use std::sync::Arc;

use postern_domain::{
    access::{
        AccountRefusal, Admin, ApiKey, Email, KeyRequest, Role, User, UserChange, UserStatus,
        check_password,
    },
    catalog::Catalog,
    id::ApiKeyId,
    runs::Paging,
    secret::Secret,
};

use crate::{
    Result, Verdict,
    audit::Audit,
    catalog::LiveCatalog,
    fault::granted,
    ports::{AccountStore, Entropy, Passwords},
    self_service::SelfService,
};

pub struct Accounts {
    pub accounts: Arc<dyn AccountStore>,
    pub self_service: Arc<SelfService>,
    pub catalog: Arc<LiveCatalog>,
    pub audit: Arc<Audit>,
    pub passwords: Arc<dyn Passwords>,
    pub entropy: Arc<dyn Entropy>,
}

impl Accounts {
    /// Adds a user, or approves and updates the one who has this email.
    pub async fn add(
        &self,
        by: &Admin,
        email: Email,
        role: Role,
        password: Option<&Secret>,
    ) -> Verdict<User, AccountRefusal> {
        let mut hash = None;
        if let Some(password) = password {
            granted!(check_password(password).map_err(AccountRefusal::Invalid));
            hash = Some(self.passwords.hash(password).await?);
        }
        let user = User { id: self.entropy.id(), email, role, status: UserStatus::Active };
        let user = self.accounts.enroll(user, hash).await?;
        let action = if role == Role::Admin { "user.add-admin" } else { "user.add" };
        self.audit.note(by.person(), action, user.email.as_str()).await;
        Ok(Ok(user))
    }

    pub async fn change(
        &self,
        by: &Admin,
        email: &Email,
        change: UserChange,
    ) -> Verdict<User, AccountRefusal> {
        let user = granted!(self.accounts.change_user(email, change).await?);
        self.audit.note(by.person(), change.action(), email.as_str()).await;
        Ok(Ok(user))
    }

    pub async fn set_teams(
        &self,
        by: &Admin,
        email: &Email,
        slugs: &[String],
    ) -> Verdict<(), AccountRefusal> {
        granted!(self.find(by, email).await?);
        let edit = |stored: &Catalog| {
            let file = stored.placing(email, slugs).map_err(AccountRefusal::NoTeam)?;
            stored.apply(&file, false).map_err(|problem| AccountRefusal::NoTeam(problem.name))
        };
        granted!(self.catalog.edit(edit).await?);
        self.audit.note(by.person(), "user.teams", &format!("{email}: {}", slugs.join(", "))).await;
        Ok(Ok(()))
    }

    /// Those who wait for approval come first.
    pub async fn list(&self, _: &Admin, part_of_email: &str, paging: Paging) -> Result<Vec<User>> {
        self.accounts.users(&part_of_email.trim().to_ascii_lowercase(), paging).await
    }

    pub async fn find(&self, _: &Admin, email: &Email) -> Verdict<User, AccountRefusal> {
        let found = self.accounts.by_email(email).await?;
        Ok(found.map(|(user, _)| user).ok_or_else(|| AccountRefusal::Unknown(email.clone())))
    }

    pub async fn create_key(
        &self,
        by: &Admin,
        email: &Email,
        request: &KeyRequest,
    ) -> Verdict<Secret, AccountRefusal> {
        self.self_service
            .issue_key(by.person(), &granted!(self.find(by, email).await?), request)
            .await
    }

    pub async fn keys(&self, by: &Admin, email: &Email) -> Verdict<Vec<ApiKey>, AccountRefusal> {
        self.accounts.api_keys(granted!(self.find(by, email).await?).id).await.map(Ok)
    }

    pub async fn revoke_key(
        &self,
        by: &Admin,
        email: &Email,
        id: ApiKeyId,
    ) -> Verdict<bool, AccountRefusal> {
        self.self_service
            .end_key(by.person(), &granted!(self.find(by, email).await?), id)
            .await
            .map(Ok)
    }

    pub async fn has_admin(&self) -> Result<bool> {
        self.accounts.any_admin().await
    }
}
