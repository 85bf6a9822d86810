//! Signing people in and out.

use std::{net::IpAddr, sync::Arc};

use postern_domain::{
    access::{Email, Person, Provider, PublicUrl, Session, SignInRefusal, User, local_path},
    limits::{RateLimit, Throttled},
    oauth::KeyPurpose,
    secret::{Digest, Secret},
};
use serde::{Deserialize, Serialize};

use crate::{
    Fault, Result, Verdict,
    fault::granted,
    ports::{
        AccountStore, Clock, Entropy, IdentityProvider, Passwords, ProviderAttempt, RateLimiter,
        Vault,
    },
    signing_keys::SigningKeys,
};

const ATTEMPT_SECONDS: i64 = 15 * 60;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SignInError {
    #[error(transparent)]
    Refused(#[from] SignInRefusal),
    #[error(transparent)]
    Throttled(#[from] Throttled),
    #[error("This way of signing in is not set up here.")]
    NoSuchProvider,
    #[error("Your identity provider cannot be reached. Try again, or tell your admin.")]
    ProviderDown,
}

pub struct SignInMethods {
    pub providers: Vec<(Provider, String)>,
    pub password: bool,
}

impl SignInMethods {
    /// The provider to go straight to, when there is nothing to choose from.
    pub fn only_provider(&self) -> Option<Provider> {
        match self.providers[..] {
            [(provider, _)] if !self.password => Some(provider),
            _ => None,
        }
    }
}

/// Travels encrypted as the `state`, and opens only with the cookie of the browser that began it.
#[derive(Serialize, Deserialize)]
struct Pending {
    seed: String,
    next: String,
    expires: i64,
}

pub struct SignIn {
    pub base: PublicUrl,
    pub allowed_domains: Vec<String>,
    pub providers: Vec<Arc<dyn IdentityProvider>>,
    pub accounts: Arc<dyn AccountStore>,
    pub passwords: Arc<dyn Passwords>,
    pub limiter: Arc<dyn RateLimiter>,
    pub keys: Arc<SigningKeys>,
    pub vault: Arc<dyn Vault>,
    pub entropy: Arc<dyn Entropy>,
    pub clock: Arc<dyn Clock>,
}

impl SignIn {
    pub async fn methods(&self) -> Result<SignInMethods> {
        let providers = self.providers.iter().map(|found| (found.kind(), found.label())).collect();
        Ok(SignInMethods { providers, password: self.accounts.any_password().await? })
    }

    /// A value for the cookie that ties forms and sign-ins to one browser.
    pub fn new_browser(&self) -> Secret {
        self.entropy.secret("")
    }

    /// Returns the session token.
    pub async fn with_password(
        &self,
        email: &str,
        password: &Secret,
        address: IpAddr,
    ) -> Verdict<Secret, SignInError> {
        let email: Email = granted!(email.parse().map_err(|_| SignInRefusal::WrongPassword));
        // Counted before the check, or a burst of guesses would all be tried.
        let limits = RateLimit::password_attempts(&email, address);
        for limit in &limits {
            granted!(self.limiter.admit(Some(limit)).await);
        }
        let (user, hash) = self.accounts.by_email(&email).await?.unzip();
        let right = self.passwords.verify(password, hash.flatten().as_deref()).await?;
        let user = granted!(user.filter(|_| right).ok_or(SignInRefusal::WrongPassword));
        for limit in &limits {
            self.limiter.forget(&limit.key).await;
        }
        self.begin_session(&user).await
    }

    /// Returns the provider's URL to send the browser to.
    pub async fn begin_with(
        &self,
        slug: &str,
        browser: &Secret,
        next: &str,
    ) -> Verdict<String, SignInError> {
        let provider = granted!(self.provider(slug));
        let pending = Pending {
            seed: self.entropy.secret("").expose().into(),
            next: local_path(next).into(),
            expires: self.clock.now().timestamp() + ATTEMPT_SECONDS,
        };
        let state = self.vault.seal_json(&context(slug, browser), &pending)?;
        Ok(provider.authorization_url(&self.attempt(slug, &pending), &state).await.map_err(down))
    }

    /// Returns the session token and where to go next.
    pub async fn finish_with(
        &self,
        slug: &str,
        browser: &Secret,
        state: &str,
        code: Option<&Secret>,
    ) -> Verdict<(Secret, String), SignInError> {
        let provider = granted!(self.provider(slug));
        let pending = self
            .vault
            .open_json::<Pending>(&context(slug, browser), state)
            .filter(|pending| self.clock.now().timestamp() < pending.expires);
        let pending = granted!(pending.ok_or(SignInRefusal::StaleAttempt));
        let code = granted!(code.ok_or(SignInRefusal::Declined));

        let attempt = self.attempt(slug, &pending);
        let claims = granted!(granted!(provider.exchange(&attempt, code).await.map_err(down)));
        let issuer = granted!(provider.issuer().await.map_err(down));
        let identity = granted!(claims.verify(
            &issuer,
            &provider.client_id(),
            &attempt.nonce,
            self.clock.now()
        ));
        let user = granted!(
            self.accounts.admit(&identity, &self.allowed_domains, self.entropy.id()).await?
        );
        Ok(self.begin_session(&user).await?.map(|token| (token, pending.next)))
    }

    pub async fn sign_out(&self, person: &Person) -> Result<()> {
        self.accounts.end_session(person.session()).await
    }

    async fn begin_session(&self, user: &User) -> Verdict<Secret, SignInError> {
        granted!(user.may_sign_in());
        let session = Session::begin(self.entropy.id(), user.id, self.clock.now());
        self.accounts.add_session(&session).await?;
        Ok(Ok(Secret::new(self.keys.sign(KeyPurpose::Session, &session.claims(&self.base)).await?)))
    }

    fn provider(&self, slug: &str) -> Result<&Arc<dyn IdentityProvider>, SignInError> {
        self.providers
            .iter()
            .find(|found| found.kind().slug() == slug)
            .ok_or(SignInError::NoSuchProvider)
    }

    fn attempt(&self, slug: &str, pending: &Pending) -> ProviderAttempt {
        let derive = |label| Secret::new(Digest::of(format!("{label}:{}", pending.seed)).0);
        ProviderAttempt {
            redirect_uri: self.base.at(&format!("/login/{slug}/callback")),
            nonce: derive("nonce"),
            verifier: derive("verifier"),
        }
    }
}

fn context(slug: &str, browser: &Secret) -> String {
    format!("sign-in:{slug}:{}", browser.expose())
}

fn down(fault: Fault) -> SignInError {
    tracing::error!(%fault, "the identity provider failed");
    SignInError::ProviderDown
}
