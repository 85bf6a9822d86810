//! The access rule, which alone can build a [`Caller`] or a [`Person`].

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Access, ApiKey, Denial, IntegrationChoice, PublicUrl, Session, SessionClaims, User};
use crate::{
    Timestamp,
    id::{ApiKeyId, ConsentId, SessionId, WorkRequestId},
    oauth::{AccessClaims, Standing},
    runs::{Run, StepPass},
    secret::Digest,
    settings::Settings,
};

/// What a caller presented, kept so that a long call can have it checked again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Proof {
    AccessToken {
        claims: AccessClaims,
        consent: ConsentId,
        client_name: Option<String>,
    },
    ApiKey {
        id: ApiKeyId,
        digest: Digest,
        #[serde(default)]
        name: String,
    },
    Session(SessionClaims),
    Step {
        pass: StepPass,
        request: WorkRequestId,
        client_id: String,
    },
}

/// An agent acting for a user, as of this call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    user: User,
    access: Access,
    integrations: IntegrationChoice,
    proof: Proof,
}

impl Caller {
    /// Admits the bearer of an access token, if its grant is still valid. The caller's access is
    /// the token's, narrowed by the consent and by the settings.
    pub fn from_access_token(
        claims: AccessClaims,
        standing: Standing,
        settings: &Settings,
    ) -> Result<Self, Denial> {
        let matches_grant = claims.grant == standing.grant.id
            && claims.generation == standing.consent.generation
            && claims.sub == standing.user.id
            && claims.client_id == standing.consent.client;
        if !matches_grant || !standing.holds() || standing.check_admitted(settings).is_err() {
            return Err(Denial::Invalid);
        }
        let token_access = claims.access().ok_or(Denial::NoScope)?;
        let access = token_access.min(standing.consent.access);
        let proof = Proof::AccessToken {
            claims,
            consent: standing.consent.id,
            client_name: standing.client_name,
        };
        Self::new(standing.user, access, standing.consent.integrations, proof, settings)
    }

    /// Admits the holder of the API key that was found by `digest`, unless the key has expired.
    pub fn from_api_key(
        digest: Digest,
        key: ApiKey,
        user: User,
        settings: &Settings,
        now: Timestamp,
    ) -> Result<Self, Denial> {
        if !key.is_live(now) {
            return Err(Denial::Invalid);
        }
        let proof = Proof::ApiKey { id: key.id, digest, name: key.name };
        Self::new(user, key.access, key.integrations, proof, settings)
    }

    /// Admits an agent that holds a person's session token. It passes the same guards as any other
    /// credential.
    pub fn from_session(person: Person, settings: &Settings) -> Result<Self, Denial> {
        let proof = Proof::Session(person.claims);
        Self::new(person.user, Access::Write, IntegrationChoice::ALL, proof, settings)
    }

    /// Admits an agent step as its run's launcher, for as long as its worker is at that step.
    pub fn from_step(
        pass: StepPass,
        run: Run,
        launcher: User,
        settings: &Settings,
        now: Timestamp,
    ) -> Result<Self, Denial> {
        if run.head.id != pass.run
            || run.head.user != launcher.id
            || !run.is_held_by(pass.claim, now)
        {
            return Err(Denial::Invalid);
        }
        let client_id = run.progress.client_id;
        let proof = Proof::Step { pass, request: run.head.request, client_id };
        Self::new(launcher, Access::Write, run.progress.integrations, proof, settings)
    }

    fn new(
        user: User,
        access: Access,
        integrations: IntegrationChoice,
        proof: Proof,
        settings: &Settings,
    ) -> Result<Self, Denial> {
        if !user.is_active() {
            return Err(Denial::Invalid);
        }
        let access = access.min(Access::ceiling(settings));
        Ok(Self { user, access, integrations, proof })
    }

    pub fn user(&self) -> &User {
        &self.user
    }

    pub fn proof(&self) -> &Proof {
        &self.proof
    }

    /// The id of the consent, key, session or run. It outlasts the refresh of a token.
    pub fn credential_id(&self) -> Uuid {
        match &self.proof {
            Proof::AccessToken { consent, .. } => consent.0,
            Proof::ApiKey { id, .. } => id.0,
            Proof::Session(claims) => claims.sid.0,
            Proof::Step { pass, .. } => pass.run.0,
        }
    }

    pub fn integrations(&self) -> &IntegrationChoice {
        &self.integrations
    }

    /// Whether the caller has at least this access.
    pub fn may(&self, access: Access) -> bool {
        self.access >= access
    }
}

/// Someone signed in to the portal. Only they may consent or answer a human step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Person {
    user: User,
    claims: SessionClaims,
}

impl Person {
    /// Admits the holder of a session token, if its `claims` are those of a live `session` and the
    /// user is active.
    pub fn from_session(
        claims: SessionClaims,
        session: &Session,
        user: User,
        base: &PublicUrl,
        now: Timestamp,
    ) -> Result<Self, Denial> {
        let is_valid = claims == session.claims(base)
            && now < session.expires_at
            && user.may_sign_in().is_ok();
        if !is_valid {
            return Err(Denial::Invalid);
        }
        Ok(Self { user, claims })
    }

    pub fn user(&self) -> &User {
        &self.user
    }

    pub fn session(&self) -> SessionId {
        self.claims.sid
    }
}

#[cfg(test)]
mod tests {
    use super::{Access::*, *};
    use crate::{
        access::{Endpoint, UserStatus},
        testing::*,
    };

    fn claims(standing: &Standing) -> AccessClaims {
        AccessClaims::new(standing, standing.grant.scope, &base(), id(9), at(0))
    }

    #[test]
    fn effective_scope_is_the_least_of_token_consent_and_settings() {
        for (scope, consent, writes_on, expected) in [
            ("mcp", Write, true, Ok(true)),
            ("mcp:write", Write, true, Ok(true)),
            ("mcp", Read, true, Ok(false)),
            ("mcp:read", Write, true, Ok(false)),
            ("mcp:read mcp:write", Write, false, Ok(false)),
            ("offline_access", Write, true, Err(Denial::NoScope)),
        ] {
            let standing = standing(Endpoint::Workbench, consent);
            let claims = AccessClaims { scope: scope.into(), ..claims(&standing) };
            let caller = Caller::from_access_token(claims, standing, &writes(writes_on));
            assert_eq!(caller.map(|caller| caller.may(Write)), expected, "{scope}");
        }
    }

    #[test]
    fn any_withdrawal_ends_a_token() {
        let withdrawals: [fn(&mut Standing); 6] = [
            |s| s.grant.revoked = true,
            |s| s.consent.generation += 1,
            |s| s.client_disabled = true,
            |s| s.user.status = UserStatus::Deactivated,
            |s| s.user.id = id(77),
            |s| s.consent.client = "other".into(),
        ];
        for withdraw in withdrawals {
            let mut standing = standing(Endpoint::Runs, Read);
            let claims = claims(&standing);
            withdraw(&mut standing);
            let caller = Caller::from_access_token(claims, standing, &writes(true));
            assert_eq!(caller, Err(Denial::Invalid));
        }
    }

    #[test]
    fn a_session_ends_with_its_time_or_its_user() {
        let session = Session::begin(id(4), id(1), at(0));
        for (seconds, status, issuer, admitted) in [
            (43_199, UserStatus::Active, base(), true),
            (43_200, UserStatus::Active, base(), false),
            (0, UserStatus::Deactivated, base(), false),
            (0, UserStatus::Active, "https://other.test".parse().unwrap(), false),
        ] {
            let claims = session.claims(&issuer);
            let user = User { status, ..user() };
            let person = Person::from_session(claims, &session, user, &base(), at(seconds));
            assert_eq!(person.is_ok(), admitted);
        }
    }
}
