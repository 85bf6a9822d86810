//! Issuing and revoking tokens.

use std::sync::Arc;

use postern_domain::{
    access::PublicUrl,
    oauth::{
        AccessClaims, Client, CodeExchange, DEVICE_GRANT, ErrorCode, KeyPurpose, OAuthError,
        Params, Redemption, Refresh,
    },
    secret::Digest,
    settings::Settings,
};
use serde::Serialize;

use super::find_client;
use crate::{
    Verdict,
    fault::granted,
    ports::{Clock, Entropy, GrantStore},
    signing_keys::SigningKeys,
};

#[derive(Serialize)]
pub struct TokenReply {
    pub access_token: String,
    pub token_type: &'static str,
    pub expires_in: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refresh_token: Option<String>,
    pub scope: String,
}

pub struct Tokens {
    pub base: PublicUrl,
    pub grants: Arc<dyn GrantStore>,
    pub keys: Arc<SigningKeys>,
    pub entropy: Arc<dyn Entropy>,
    pub clock: Arc<dyn Clock>,
}

impl Tokens {
    pub async fn issue(
        &self,
        params: &Params,
        settings: &Settings,
    ) -> Verdict<TokenReply, OAuthError> {
        let (successor, now) = (self.entropy.secret("psr_"), self.clock.now());
        let redemption = match granted!(params.required("grant_type")) {
            "authorization_code" => {
                granted!(self.client(params).await?);
                let exchange = granted!(CodeExchange::parse(params, &self.base));
                self.grants.redeem_code(&exchange, &successor.digest(), now).await?
            }
            "refresh_token" => {
                granted!(self.client(params).await?);
                let refresh = granted!(Refresh::parse(params, &self.base, settings));
                self.grants.redeem_refresh(&refresh, &successor.digest(), now).await?
            }
            DEVICE_GRANT if settings.device_flow_enabled => {
                let (client, code) = (
                    granted!(self.client(params).await?),
                    granted!(params.required("device_code")),
                );
                self.grants
                    .redeem_device(&Digest::of(code), &client.id, &successor.digest(), now)
                    .await?
            }
            _ => {
                let why = "Use grant_type=authorization_code or grant_type=refresh_token.";
                return Ok(Err(ErrorCode::UnsupportedGrantType.because(why)));
            }
        };
        match redemption {
            Redemption::Issue { standing, scope, refresh } => {
                let claims =
                    AccessClaims::new(&standing, scope, &self.base, self.entropy.id(), now);
                Ok(Ok(TokenReply {
                    access_token: self.keys.sign(KeyPurpose::AccessToken, &claims).await?,
                    token_type: "Bearer",
                    expires_in: claims.exp - claims.iat,
                    refresh_token: refresh.map(|_| successor.expose().into()),
                    scope: claims.scope,
                }))
            }
            Redemption::Revoke(grant, error) => {
                tracing::warn!(%grant, "a replayed code or refresh token ended its grant");
                Ok(Err(error))
            }
            Redemption::Refuse(error) => Ok(Err(error)),
        }
    }

    /// RFC 7009. Either kind of token ends its whole grant, and an unknown one is no error.
    pub async fn revoke(&self, params: &Params) -> Verdict<(), OAuthError> {
        let token = granted!(params.required("token"));
        let grant = match self.keys.verify::<AccessClaims>(KeyPurpose::AccessToken, token).await? {
            Some(claims) => Some(claims.grant),
            None => self.grants.grant_of_refresh(&Digest::of(token)).await?,
        };
        let Some(grant) = grant else { return Ok(Ok(())) };
        // A public client's id proves nothing, so whoever holds the token need not send one.
        if let Some(client_id) = granted!(params.optional("client_id"))
            && let Some(standing) = self.grants.standing(grant).await?
        {
            granted!(standing.belongs_to(client_id));
        }
        self.grants.revoke(grant).await.map(Ok)
    }

    async fn client(&self, params: &Params) -> Verdict<Client, OAuthError> {
        let id = granted!(params.required("client_id"));
        Ok(Client::usable(find_client(&*self.grants, id).await?))
    }
}
