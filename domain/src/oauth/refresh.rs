//! Refresh tokens, which rotate on every use.

use chrono::TimeDelta;

use super::{
    ErrorCode, OAuthError, Params, Redemption, RefreshToken, RequestedScope, Standing, resource,
};
use crate::{
    Timestamp,
    access::{Endpoint, PublicUrl},
    secret::Digest,
    settings::Settings,
};

/// A reuse this soon after rotation is a client's own processes racing, not theft.
const RACE_WINDOW: TimeDelta = TimeDelta::seconds(60);

/// A client's request to trade a refresh token for new tokens.
#[derive(Clone, Debug)]
pub struct Refresh {
    pub token: Digest,
    pub client_id: String,
    pub scope: RequestedScope,
    pub resource: Option<Endpoint>,
    pub grace: TimeDelta,
}

impl Refresh {
    pub fn parse(
        params: &Params,
        base: &PublicUrl,
        settings: &Settings,
    ) -> Result<Self, OAuthError> {
        Ok(Self {
            token: Digest::of(params.required("refresh_token")?),
            client_id: params.required("client_id")?.into(),
            scope: params.scope()?,
            resource: params.resource(base)?,
            grace: TimeDelta::seconds(settings.refresh_grace_seconds.into()),
        })
    }
}

impl RefreshToken {
    /// The token is spent only by a verdict of `Issue`, and keeps the time of its first use.
    pub fn redeem(&self, standing: Standing, request: &Refresh, now: Timestamp) -> Redemption {
        if let Err(error) = standing.check(&request.client_id) {
            return Redemption::Refuse(error);
        }
        let invalid = |why| ErrorCode::InvalidGrant.because(why);
        // The loser of a race may have read the clock before the winner did.
        let since_spent = self.spent_at.map(|spent_at| (now - spent_at).max(TimeDelta::zero()));
        match since_spent.filter(|since| *since >= request.grace) {
            Some(since) if since > RACE_WINDOW => {
                let why =
                    "This refresh token was replayed, so its grant has ended. Authorize again.";
                return Redemption::Revoke(self.grant, invalid(why));
            }
            Some(_) => {
                return Redemption::Refuse(invalid(
                    "This refresh token was used. Use its successor.",
                ));
            }
            None if now >= self.expires_at => {
                return Redemption::Refuse(invalid("This refresh token expired. Authorize again."));
            }
            None => {}
        }
        let scope = resource::confirm(request.resource, standing.consent.endpoint, false)
            .and_then(|()| standing.grant.scope.narrow(request.scope));
        scope.map_or_else(Redemption::Refuse, |scope| standing.issue(scope, now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{access::Access, testing::*};

    #[test]
    fn a_race_is_refused_and_a_late_replay_ends_the_family() {
        for (spent_at, now, grace, client, expected) in [
            (None, 999, 0, "client", "issue"),
            (None, 1000, 0, "client", "invalid_grant"),
            (None, 0, 0, "other", "invalid_grant"),
            (Some(10), 9, 0, "client", "invalid_grant"),
            (Some(10), 70, 0, "client", "invalid_grant"),
            (Some(10), 71, 0, "client", "revoke"),
            (Some(10), 71, 0, "other", "invalid_grant"),
            (Some(10), 14, 5, "client", "issue"),
            (Some(10), 15, 5, "client", "invalid_grant"),
            (Some(10), 100, 120, "client", "issue"),
            (Some(10), 130, 120, "client", "revoke"),
        ] {
            let token =
                RefreshToken { grant: id(2), expires_at: at(1000), spent_at: spent_at.map(at) };
            let request = Refresh {
                token: Digest::of("t"),
                client_id: client.into(),
                scope: RequestedScope::parse(""),
                resource: None,
                grace: TimeDelta::seconds(grace),
            };
            let verdict = token.redeem(standing(Endpoint::Runs, Access::Read), &request, at(now));
            assert_eq!(verdict.word(), expected, "{spent_at:?} {now} {grace} {client}");
        }
    }
}
