use std::collections::HashMap;

use async_trait::async_trait;
use postern_application::{
    Result, Verdict,
    ports::{AccountStore, StoredAccount},
};
use postern_domain::{
    access::{
        AccountRefusal, Admission, ApiKey, Email, EmailOwner, Holding, Identity, Session,
        SignInRefusal, User, UserChange, UserStatus, admit,
    },
    id::{ApiKeyId, SessionId, UserId},
    runs::Paging,
    secret::Digest,
};

use super::{MemoryStore, store::State};

#[derive(Default)]
pub(super) struct Accounts {
    pub users: HashMap<UserId, User>,
    hashes: HashMap<UserId, String>,
    identities: HashMap<(String, String), UserId>,
    pub sessions: HashMap<SessionId, Session>,
    pub keys: HashMap<Digest, ApiKey>,
}

impl Accounts {
    fn named(&self, email: &Email) -> Option<User> {
        self.users.values().find(|user| user.email == *email).cloned()
    }
}

impl State {
    fn end_holdings(&mut self, user: UserId, holdings: &[Holding]) {
        for holding in holdings {
            match holding {
                Holding::Sessions => self.accounts.sessions.retain(|_, each| each.user != user),
                Holding::ApiKeys => self.accounts.keys.retain(|_, each| each.user != user),
                Holding::Consents => self.oauth.end_consents(|each| each.user == user),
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
            state.accounts.hashes.insert(user.id, hash);
            state.end_holdings(user.id, Holding::ENDED_BY_NEW_PASSWORD);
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
    ) -> Verdict<User, AccountRefusal> {
        let mut state = self.state()?;
        let admins = state.accounts.users.values().filter(|user| user.administers()).count() as u64;
        let Some(before) = state.accounts.named(email) else {
            return Ok(Err(AccountRefusal::Unknown(email.clone())));
        };
        let verdict = before.changed(change, admins);
        if let Ok(user) = &verdict {
            state.accounts.users.insert(user.id, user.clone());
            state.end_holdings(user.id, Holding::ended_between(&before, user));
        }
        Ok(verdict)
    }

    async fn users(&self, part_of_email: &str, paging: Paging) -> Result<Vec<User>> {
        let mut users: Vec<_> = self
            .state()?
            .accounts
            .users
            .values()
            .filter(|user| user.email.as_str().contains(part_of_email))
            .cloned()
            .collect();
        users.sort_by_key(|user| (user.status != UserStatus::Pending, user.email.clone()));
        Ok(users.into_iter().skip(paging.offset as usize).take(paging.limit as usize).collect())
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
