use std::collections::{BTreeSet, HashMap};

use async_trait::async_trait;
use postern_application::{
    Result, Verdict,
    ports::{AccountStore, PasswordChange, StoredAccount},
};
use postern_domain::{
    Timestamp,
    access::{
        AccountRefusal, Admission, ApiKey, Email, EmailOwner, Holding, Identity, Offboarding,
        PasswordLink, PasswordRefusal, Session, SignInRefusal, User, UserChange, UserStatus,
        WaysIn, admit,
    },
    catalog::Name,
    forms::Shown,
    id::{ApiKeyId, SessionId, UserId},
    secret::Digest,
};

use super::{MemoryStore, store::State};

#[derive(Default)]
pub(super) struct Accounts {
    pub users: HashMap<UserId, User>,
    hashes: HashMap<UserId, String>,
    identities: HashMap<(String, String), UserId>,
    pub sessions: HashMap<SessionId, Session>,
    pub links: HashMap<UserId, PasswordLink>,
    pub keys: HashMap<Digest, ApiKey>,
}

impl Accounts {
    pub fn named(&self, email: &Email) -> Option<User> {
        self.users.values().find(|user| user.email == *email).cloned()
    }

    fn link(&self, digest: &Digest) -> Option<(PasswordLink, User)> {
        let link = self.links.values().find(|link| link.digest == *digest)?;
        Some((link.clone(), self.users.get(&link.user)?.clone()))
    }

    fn ways_in(&self, user: UserId) -> WaysIn {
        WaysIn {
            password: self.hashes.contains_key(&user),
            identity: self.identities.values().any(|owner| *owner == user),
            api_key: self.keys.values().any(|key| key.user == user),
        }
    }
}

impl State {
    fn set_password(&mut self, user: UserId, hash: &str) {
        self.accounts.hashes.insert(user, hash.into());
        self.end_holdings(user, Holding::ENDED_BY_NEW_PASSWORD);
    }

    pub(super) fn store_change(&mut self, before: &User, after: &User, now: Timestamp) {
        self.accounts.users.insert(after.id, after.clone());
        if let Some(offboarding) = Offboarding::between(before, after, now) {
            self.offboard(&offboarding);
        }
        self.end_holdings(after.id, Holding::ended_between(before, after));
    }

    pub(super) fn end_holdings(&mut self, user: UserId, holdings: &[Holding]) {
        for holding in holdings {
            match holding {
                Holding::Sessions => self.accounts.sessions.retain(|_, each| each.user != user),
                Holding::ApiKeys => self.accounts.keys.retain(|_, each| each.user != user),
                Holding::Consents => self.oauth.end_consents(|each| each.user == user),
                Holding::Approvals => self.rules.keep_approvals(|each| each.user != user),
                Holding::KeptResults => self.stash.retain(|each| each.user != user),
                Holding::PasswordLink => drop(self.accounts.links.remove(&user)),
                Holding::IssuedLinks => {
                    self.accounts.links.retain(|_, each| each.issued_by != Some(user))
                }
                Holding::IssuedTokens => {
                    self.api_tokens.retain(|_, each| each.ends_with != Some(user))
                }
                Holding::Password => drop(self.accounts.hashes.remove(&user)),
                Holding::Identities => self.accounts.identities.retain(|_, owner| *owner != user),
                Holding::ScimGroups => {
                    for group in self.scim.groups.values_mut() {
                        group.members.remove(&user);
                    }
                }
                Holding::Connections => {
                    self.integrations.connections.retain(|_, each| each.user != user);
                }
            }
        }
    }
}

#[async_trait]
impl AccountStore for MemoryStore {
    async fn enroll(&self, user: User, password_hash: Option<String>) -> Result<User> {
        let mut state = self.state()?;
        let earlier = state.accounts.named(&user.email);
        let user = user.enrolled_over(earlier.clone());
        if let Some(earlier) = earlier {
            state.end_holdings(user.id, Holding::ended_between(&earlier, &user));
        }
        if let Some(hash) = password_hash {
            state.set_password(user.id, &hash);
        }
        state.accounts.users.insert(user.id, user.clone());
        Ok(user)
    }

    async fn by_email(&self, email: &Email) -> Result<Option<StoredAccount>> {
        let all = &self.state()?.accounts;
        Ok(all
            .named(email)
            .map(|user| StoredAccount { password_hash: all.hashes.get(&user.id).cloned(), user }))
    }

    async fn by_id(&self, id: UserId) -> Result<Option<User>> {
        Ok(self.state()?.accounts.users.get(&id).cloned())
    }

    async fn by_identity(&self, issuer: &str, subject: &str) -> Result<Option<User>> {
        let all = &self.state()?.accounts;
        Ok(all.identities.get(&(issuer.into(), subject.into())).map(|id| all.users[id].clone()))
    }

    async fn any_password(&self) -> Result<bool> {
        let all = &self.state()?.accounts;
        Ok(all.hashes.keys().any(|id| all.users[id].is_active()))
    }

    async fn any_admin(&self) -> Result<bool> {
        Ok(self.state()?.accounts.users.values().any(|user| user.administers()))
    }

    async fn admit(
        &self,
        identity: &Identity,
        domains: &[String],
        new_id: UserId,
    ) -> Verdict<User, SignInRefusal> {
        let all = &mut self.state()?.accounts;
        let name = (identity.issuer.clone(), identity.subject.clone());
        let known = all.identities.get(&name).map(|id| all.users[id].clone());
        let here = |user: &User| {
            all.identities.iter().any(|((issuer, _), id)| *id == user.id && *issuer == name.0)
        };
        let namesake = all
            .named(&identity.email)
            .map(|user| EmailOwner { has_other_identity: here(&user), user });
        Ok(match admit(identity, known, namesake, domains, new_id) {
            Admission::Refuse(refusal) => Err(refusal),
            Admission::Known(user) | Admission::Link(user) | Admission::Create(user) => {
                all.identities.insert(name, user.id);
                all.users.insert(user.id, user.clone());
                Ok(user)
            }
        })
    }

    async fn change_user(
        &self,
        email: &Email,
        change: UserChange,
        shown: &Shown,
        now: Timestamp,
    ) -> Verdict<User, AccountRefusal> {
        let mut state = self.state()?;
        let admins = state.accounts.users.values().filter(|user| user.administers()).count() as u64;
        let Some(before) = state.accounts.named(email) else {
            return Ok(Err(AccountRefusal::Unknown(email.clone())));
        };
        let verdict = before.changed(change, shown, admins);
        if let Ok(user) = &verdict {
            state.store_change(&before, user, now);
        }
        Ok(verdict)
    }

    async fn invite(&self, user: User) -> Verdict<User, AccountRefusal> {
        let all = &mut self.state()?.accounts;
        let earlier = all.named(&user.email);
        Ok(user.invited_over(earlier).inspect(|user| drop(all.users.insert(user.id, user.clone()))))
    }

    async fn remove_user(&self, email: &Email, shown: &Shown) -> Verdict<(), AccountRefusal> {
        let all = &mut self.state()?.accounts;
        let Some(user) = all.named(email) else {
            return Ok(Err(AccountRefusal::Unknown(email.clone())));
        };
        let verdict = user.check_removable(all.ways_in(user.id), shown);
        if verdict.is_ok() {
            all.users.remove(&user.id);
            all.identities.retain(|_, owner| *owner != user.id);
        }
        Ok(verdict)
    }

    async fn place(&self, seen: &User, teams: &BTreeSet<Name>) -> Result<Option<User>> {
        let users = &mut self.state()?.accounts.users;
        let stored = users.get(&seen.id).cloned();
        let placed = stored.and_then(|user| user.placed(&seen.memberships.teams, teams));
        users.extend(placed.clone().map(|user| (user.id, user)));
        Ok(placed)
    }

    async fn ways_in(&self, user: UserId) -> Result<WaysIn> {
        Ok(self.state()?.accounts.ways_in(user))
    }

    async fn count_pending(&self) -> Result<u64> {
        let users = self.users().await?;
        Ok(users.iter().filter(|user| user.status == UserStatus::Pending).count() as u64)
    }

    async fn users(&self) -> Result<Vec<User>> {
        let mut users: Vec<_> = self.state()?.accounts.users.values().cloned().collect();
        users.sort_by_key(|user| (user.status != UserStatus::Pending, user.email.clone()));
        Ok(users)
    }

    async fn sessions(&self, user: UserId) -> Result<Vec<Session>> {
        let all = &self.state()?.accounts.sessions;
        let mut own: Vec<_> = all.values().filter(|each| each.user == user).cloned().collect();
        own.sort_by_key(|session| std::cmp::Reverse(session.expires_at));
        Ok(own)
    }

    async fn api_keys(&self, user: UserId) -> Result<Vec<ApiKey>> {
        let mut keys: Vec<_> =
            self.state()?.accounts.keys.values().filter(|key| key.user == user).cloned().collect();
        keys.sort_by_key(|key| std::cmp::Reverse(key.created_at));
        Ok(keys)
    }

    async fn remove_api_key(&self, user: UserId, id: ApiKeyId) -> Result<bool> {
        Ok(self
            .state()?
            .accounts
            .keys
            .extract_if(|_, key| (key.user, key.id) == (user, id))
            .count()
            == 1)
    }

    async fn change_password(&self, change: &PasswordChange) -> Result<bool> {
        let mut state = self.state()?;
        if state.accounts.hashes.get(&change.user) != Some(&change.old_hash) {
            return Ok(false);
        }
        let own = state.accounts.sessions.remove_entry(&change.session);
        state.set_password(change.user, &change.new_hash);
        state.accounts.sessions.extend(own);
        Ok(true)
    }

    async fn put_password_link(&self, link: &PasswordLink) -> Result<()> {
        self.state()?.accounts.links.insert(link.user, link.clone());
        Ok(())
    }

    async fn password_link(&self, digest: &Digest) -> Result<Option<(PasswordLink, User)>> {
        Ok(self.state()?.accounts.link(digest))
    }

    async fn password_link_of(&self, user: UserId) -> Result<Option<PasswordLink>> {
        Ok(self.state()?.accounts.links.get(&user).cloned())
    }

    async fn redeem_password_link(
        &self,
        digest: &Digest,
        hash: &str,
        now: Timestamp,
    ) -> Verdict<User, PasswordRefusal> {
        let mut state = self.state()?;
        let verdict = PasswordLink::open(state.accounts.link(digest), now);
        Ok(verdict.inspect(|user| state.set_password(user.id, hash)))
    }

    async fn add_session(&self, session: &Session) -> Result<()> {
        self.state()?.accounts.sessions.insert(session.id, session.clone());
        Ok(())
    }

    async fn session(&self, id: SessionId) -> Result<Option<(Session, User)>> {
        let all = &self.state()?.accounts;
        Ok(all.sessions.get(&id).map(|session| (session.clone(), all.users[&session.user].clone())))
    }

    async fn end_session(&self, id: SessionId) -> Result<()> {
        self.state()?.accounts.sessions.remove(&id);
        Ok(())
    }

    async fn add_api_key(&self, digest: &Digest, key: &ApiKey) -> Result<()> {
        self.state()?.accounts.keys.insert(digest.clone(), key.clone());
        Ok(())
    }

    async fn api_key(&self, digest: &Digest) -> Result<Option<(ApiKey, User)>> {
        let all = &self.state()?.accounts;
        Ok(all.keys.get(digest).map(|key| (key.clone(), all.users[&key.user].clone())))
    }
}
