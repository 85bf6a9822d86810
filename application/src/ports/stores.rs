//! What Postern keeps. Every method is atomic.

use std::collections::BTreeSet;

use async_trait::async_trait;
use postern_domain::{
    Timestamp,
    access::{
        AccountRefusal, ApiKey, Email, Identity, IntegrationChoice, PasswordLink, PasswordRefusal,
        Session, SignInRefusal, User, UserChange, WaysIn,
    },
    catalog::Name,
    forms::{Shown, Stale},
    id::{ApiKeyId, ConsentId, GrantId, SessionId, UserId},
    oauth::{
        App, Approval, Client, ClientFilter, CodeExchange, Device, DirectGrant, KeyOrder,
        NewGrantIds, Redemption, Refresh, SigningKey, Standing,
    },
    runs::Paging,
    secret::Digest,
    settings::SettingChange,
};

use crate::{Result, Verdict};

/// A user with their password hash, which the domain's `User` does not carry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredAccount {
    pub user: User,
    pub password_hash: Option<String>,
}

/// A user's change of their own password.
#[derive(Clone, Debug)]
pub struct PasswordChange {
    pub user: UserId,
    pub session: SessionId,
    pub old_hash: String,
    pub new_hash: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClientUsage {
    pub client: Client,
    /// How many users have it connected.
    pub users: u64,
}

/// People, and the credentials that are theirs alone.
#[async_trait]
pub trait AccountStore: Send + Sync {
    /// Applies [`User::enrolled_over`]. A new password ends the user's sessions.
    async fn enroll(&self, user: User, password_hash: Option<String>) -> Result<User>;
    async fn by_email(&self, email: &Email) -> Result<Option<StoredAccount>>;
    async fn by_id(&self, id: UserId) -> Result<Option<User>>;
    async fn by_identity(&self, issuer: &str, subject: &str) -> Result<Option<User>>;
    async fn any_password(&self) -> Result<bool>;
    async fn any_admin(&self) -> Result<bool>;
    /// Applies [`postern_domain::access::admit`].
    async fn admit(
        &self,
        identity: &Identity,
        allowed_domains: &[String],
        new_id: UserId,
    ) -> Verdict<User, SignInRefusal>;
    /// Applies [`User::changed`], and ends what [`postern_domain::access::Holding::ended_between`] and
    /// [`postern_domain::access::Offboarding`] name.
    async fn change_user(
        &self,
        email: &Email,
        change: UserChange,
        shown: &Shown,
        now: Timestamp,
    ) -> Verdict<User, AccountRefusal>;
    /// Applies [`User::invited_over`].
    async fn invite(&self, user: User) -> Verdict<User, AccountRefusal>;
    /// Applies [`User::check_removable`], and deletes the user.
    async fn remove_user(&self, email: &Email, shown: &Shown) -> Verdict<(), AccountRefusal>;
    /// Applies [`User::placed`] to the stored user who was read as `seen`.
    async fn place(&self, seen: &User, teams: &BTreeSet<Name>) -> Result<Option<User>>;
    async fn ways_in(&self, user: UserId) -> Result<WaysIn>;
    async fn count_pending(&self) -> Result<u64>;
    /// Pending users first, then by email.
    async fn users(&self) -> Result<Vec<User>>;

    /// Stores the hash if the user's is still `old_hash`, and tells whether it did. It ends what a new
    /// password ends, but for the session in which it was changed.
    async fn change_password(&self, change: &PasswordChange) -> Result<bool>;
    /// Replaces the user's link.
    async fn put_password_link(&self, link: &PasswordLink) -> Result<()>;
    async fn password_link(&self, digest: &Digest) -> Result<Option<(PasswordLink, User)>>;
    async fn password_link_of(&self, user: UserId) -> Result<Option<PasswordLink>>;
    /// Applies [`PasswordLink::open`], stores the hash, and ends what a new password ends.
    async fn redeem_password_link(
        &self,
        digest: &Digest,
        hash: &str,
        now: Timestamp,
    ) -> Verdict<User, PasswordRefusal>;

    async fn add_session(&self, session: &Session) -> Result<()>;
    async fn session(&self, id: SessionId) -> Result<Option<(Session, User)>>;
    /// Newest first, expired ones included until they are swept.
    async fn sessions(&self, user: UserId) -> Result<Vec<Session>>;
    async fn end_session(&self, id: SessionId) -> Result<()>;

    async fn add_api_key(&self, digest: &Digest, key: &ApiKey) -> Result<()>;
    async fn api_key(&self, digest: &Digest) -> Result<Option<(ApiKey, User)>>;
    /// Newest first.
    async fn api_keys(&self, user: UserId) -> Result<Vec<ApiKey>>;
    /// Tells whether the user had such a key.
    async fn remove_api_key(&self, user: UserId, id: ApiKeyId) -> Result<bool>;
}

/// Clients, consents, grants, codes and refresh tokens.
#[async_trait]
pub trait GrantStore: Send + Sync {
    /// A known client takes the new description, and stays disabled if it was.
    async fn put_client(&self, client: &Client) -> Result<()>;
    /// The most used come first, and then the newest.
    async fn clients(&self, filter: &ClientFilter, paging: Paging) -> Result<Vec<ClientUsage>>;
    async fn count_clients(&self, filter: &ClientFilter) -> Result<u64>;
    async fn set_disabled(&self, client: &str, disabled: bool) -> Result<()>;
    async fn client(&self, id: &str) -> Result<Option<Client>>;
    /// Applies [`Approval::record`], and stores the code under its digest.
    async fn approve(
        &self,
        approval: &Approval,
        code: &Digest,
        new_ids: NewGrantIds,
        now: Timestamp,
    ) -> Result<()>;
    /// Applies [`postern_domain::oauth::Code::redeem`]. A refresh token that is due is stored
    /// under `successor`.
    async fn redeem_code(
        &self,
        exchange: &CodeExchange,
        successor: &Digest,
        now: Timestamp,
    ) -> Result<Redemption>;
    /// Applies [`postern_domain::oauth::RefreshToken::redeem`], likewise.
    async fn redeem_refresh(
        &self,
        refresh: &Refresh,
        successor: &Digest,
        now: Timestamp,
    ) -> Result<Redemption>;
    /// Records its approval, and its client if that is new. Then it applies [`DirectGrant::redeem`].
    async fn grant_directly(
        &self,
        grant: &DirectGrant,
        new_ids: NewGrantIds,
        now: Timestamp,
    ) -> Result<Redemption>;
    /// Tells whether this is its first use. It is remembered for as long as an expired code is.
    async fn spend_assertion(&self, assertion: &Digest, now: Timestamp) -> Result<bool>;
    /// Read after this call began, never cached: this is what makes a revocation hold on the next call.
    async fn standing(&self, grant: GrantId) -> Result<Option<Standing>>;
    /// Whether this code could still be redeemed, but for its age.
    async fn is_code_unspent(&self, code: &Digest) -> Result<bool>;
    async fn grant_of_refresh(&self, token: &Digest) -> Result<Option<GrantId>>;
    async fn revoke(&self, grant: GrantId) -> Result<()>;
    async fn apps(&self, user: UserId) -> Result<Vec<App>>;
    /// Leaves the user's consent only those of its integrations that `choice` includes too.
    async fn narrow_consent(
        &self,
        user: UserId,
        consent: ConsentId,
        choice: &IntegrationChoice,
    ) -> Result<()>;
    /// Removes it with all its grants, codes and refresh tokens.
    async fn end_consent(&self, consent: ConsentId) -> Result<()>;
    async fn add_device(&self, device: &Device) -> Result<()>;
    async fn device(&self, user_code: &Digest) -> Result<Option<Device>>;
    /// Applies [`Device::answered`], and records the approval if there is one. Tells whether the
    /// device still waited.
    async fn answer_device(
        &self,
        code: &Digest,
        approval: Option<&Approval>,
        new_ids: NewGrantIds,
        now: Timestamp,
    ) -> Result<bool>;
    /// Applies [`Device::poll`].
    async fn redeem_device(
        &self,
        code: &Digest,
        client: &str,
        successor: &Digest,
        now: Timestamp,
    ) -> Result<Redemption>;
}

/// The catalog is encrypted whole, since any value in it may be a secret.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StoredCatalog {
    pub revision: i64,
    pub sealed: String,
    pub teams_listed_by_file: BTreeSet<Name>,
}

/// What configures the gateway: settings, the catalog and signing keys.
#[async_trait]
pub trait ConfigStore: Send + Sync {
    async fn settings(&self) -> Result<Vec<(String, String)>>;
    /// Stores all of the changes, unless [`postern_domain::settings::Settings::check_shown`] refuses.
    async fn put_settings(&self, changes: &[SettingChange], shown: &Shown) -> Verdict<(), Stale>;

    /// `None` unless the stored revision is above `known`. The first revision is 1.
    async fn catalog_after(&self, known: i64) -> Result<Option<StoredCatalog>>;
    /// Stores it only if its revision follows the stored one, and tells whether it did.
    async fn put_catalog(&self, catalog: &StoredCatalog) -> Result<bool>;

    /// Oldest first.
    async fn signing_keys(&self) -> Result<Vec<SigningKey>>;
    /// Applies [`KeyOrder::carry_out`] under a lock, so replicas that act together agree.
    async fn order_keys(&self, order: &KeyOrder, new_key: &SigningKey) -> Result<()>;
}
