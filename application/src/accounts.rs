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
    Error, Ports, Result,
    audit::Audit,
    catalog::LiveCatalog,
    common::Common,
    ports::{AccountStore, Entropy, Passwords},
    self_service::SelfService,
};

pub struct Accounts {
    accounts: Arc<dyn AccountStore>,
    self_service: Arc<SelfService>,
    catalog: Arc<LiveCatalog>,
    audit: Arc<Audit>,
    passwords: Arc<dyn Passwords>,
    entropy: Arc<dyn Entropy>,
}

impl Accounts {
    pub(crate) fn new(ports: &Ports, common: &Common, self_service: Arc<SelfService>) -> Self {
        Self {
            accounts: ports.accounts.clone(),
            self_service,
            catalog: common.catalog.clone(),
            audit: common.audit.clone(),
            passwords: ports.passwords.clone(),
            entropy: ports.entropy.clone(),
        }
    }

    /// Adds a user, or approves and updates the one who has this email.
    pub async fn add(
        &self,
        by: &Admin,
        email: Email,
        role: Role,
        password: Option<&Secret>,
    ) -> Result<User, Error<AccountRefusal>> {
        let mut hash = None;
        if let Some(password) = password {
            check_password(password).map_err(AccountRefusal::Invalid)?;
            hash = Some(self.passwords.hash(password).await?);
        }
        let user = User { id: self.entropy.id(), email, role, status: UserStatus::Active };
        let user = self.accounts.enroll(user, hash).await?;
        let action = if role == Role::Admin { "user.add-admin" } else { "user.add" };
        self.audit.note(by.person(), action, user.email.as_str()).await;
        Ok(user)
    }

    pub async fn change(
        &self,
        by: &Admin,
        email: &Email,
        change: UserChange,
    ) -> Result<User, Error<AccountRefusal>> {
        let user = self.accounts.change_user(email, change).await??;
        self.audit.note(by.person(), change.action(), email.as_str()).await;
        Ok(user)
    }

    /// Puts the user in exactly these teams.
    pub async fn set_teams(
        &self,
        by: &Admin,
        email: &Email,
        slugs: &[String],
    ) -> Result<(), Error<AccountRefusal>> {
        self.find(by, email).await?;
        let edit = |stored: &Catalog| {
            let file = stored.placing(email, slugs).map_err(AccountRefusal::NoTeam)?;
            stored.apply(&file, false).map_err(|problem| AccountRefusal::NoTeam(problem.name))
        };
        self.catalog.edit(edit).await?;
        let target = format!("{email}: {}", slugs.join(", "));
        self.audit.note(by.person(), "user.teams", &target).await;
        Ok(())
    }

    /// Those who wait for approval come first.
    pub async fn list(&self, _: &Admin, part_of_email: &str, paging: Paging) -> Result<Vec<User>> {
        self.accounts.users(&part_of_email.trim().to_ascii_lowercase(), paging).await
    }

    pub async fn find(&self, _: &Admin, email: &Email) -> Result<User, Error<AccountRefusal>> {
        let account = self.accounts.by_email(email).await?;
        Ok(account.ok_or_else(|| AccountRefusal::Unknown(email.clone()))?.user)
    }

    /// The catalog as it is stored now, which says who is in which team.
    pub async fn teams(&self, _: &Admin) -> Result<Arc<Catalog>> {
        self.catalog.reload().await
    }

    pub async fn create_key(
        &self,
        by: &Admin,
        email: &Email,
        request: &KeyRequest,
    ) -> Result<Secret, Error<AccountRefusal>> {
        let owner = self.find(by, email).await?;
        self.self_service.issue_key(by.person(), &owner, request).await
    }

    pub async fn keys(
        &self,
        by: &Admin,
        email: &Email,
    ) -> Result<Vec<ApiKey>, Error<AccountRefusal>> {
        let owner = self.find(by, email).await?;
        Ok(self.accounts.api_keys(owner.id).await?)
    }

    /// Tells whether the user had such a key.
    pub async fn revoke_key(
        &self,
        by: &Admin,
        email: &Email,
        id: ApiKeyId,
    ) -> Result<bool, Error<AccountRefusal>> {
        let owner = self.find(by, email).await?;
        Ok(self.self_service.end_key(by.person(), &owner, id).await?)
    }

    pub async fn has_admin(&self) -> Result<bool> {
        self.accounts.any_admin().await
    }
}
