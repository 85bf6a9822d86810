//! Sign-in for a client with no browser (RFC 8628).

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Timestamp,
    access::{Endpoint, Person, PublicUrl},
    id::GrantId,
    oauth::{
        Approval, Client, ErrorCode, OAuthError, Params, Redemption, RequestedScope, Standing,
        UserCode, resource,
    },
    secret::{Digest, Secret},
    settings::Settings,
};

const LIFE: TimeDelta = TimeDelta::minutes(10);
const INTERVAL_SECONDS: i64 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Stage {
    Waiting,
    Denied,
    Approved(GrantId),
    Spent,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    pub code: Digest,
    pub user_code: Digest,
    pub client: String,
    pub endpoint: Endpoint,
    pub scope: RequestedScope,
    pub expires_at: Timestamp,
    interval_seconds: i64,
    polled_at: Option<Timestamp>,
    stage: Stage,
}

impl Device {
    /// Also returns the reply to the client.
    pub fn begin(
        params: &Params,
        client: &Client,
        (code, user_code): (&Secret, &UserCode),
        base: &PublicUrl,
        now: Timestamp,
    ) -> Result<(Self, Value), OAuthError> {
        if !client.device {
            return Err(ErrorCode::UnauthorizedClient
                .because("This app's metadata document does not list the device grant."));
        }
        let scope = params.scope()?;
        let device = Self {
            code: code.digest(),
            user_code: user_code.digest(),
            client: client.id.clone(),
            endpoint: resource::for_authorization(params.optional("resource")?, scope, base)?,
            scope,
            expires_at: now + LIFE,
            interval_seconds: INTERVAL_SECONDS,
            polled_at: None,
            stage: Stage::Waiting,
        };
        let reply = json!({
            "device_code": code.expose(),
            "user_code": user_code.to_string(),
            "verification_uri": base.at("/device"),
            "verification_uri_complete": base.at(&format!("/device?user_code={user_code}")),
            "expires_in": LIFE.num_seconds(),
            "interval": INTERVAL_SECONDS,
        });
        Ok((device, reply))
    }

    pub fn is_waiting(&self, now: Timestamp) -> bool {
        self.stage == Stage::Waiting && now < self.expires_at
    }

    pub fn approval(&self, person: &Person, write_ticked: bool, settings: &Settings) -> Approval {
        let scope = self.scope.granted(self.endpoint, write_ticked, settings);
        Approval {
            user: person.user().id,
            client: self.client.clone(),
            endpoint: self.endpoint,
            scope,
            callback: None,
        }
    }

    /// With no grant it is denied. `None` if it can no longer be answered.
    pub fn answered(self, grant: Option<GrantId>, now: Timestamp) -> Option<Self> {
        self.is_waiting(now)
            .then(|| Self { stage: grant.map_or(Stage::Denied, Stage::Approved), ..self })
    }

    pub fn grant(&self) -> Option<GrantId> {
        if let Stage::Approved(grant) = self.stage { Some(grant) } else { None }
    }

    /// `standing` is that of [`Self::grant`]. The device is to be stored again, whatever the verdict.
    pub fn poll(
        &mut self,
        client_id: &str,
        standing: Option<Standing>,
        now: Timestamp,
    ) -> Redemption {
        let refuse = |code: ErrorCode, why| Redemption::Refuse(code.because(why));
        if client_id != self.client || self.stage == Stage::Spent {
            return Redemption::unknown("device code");
        }
        if now >= self.expires_at {
            return refuse(ErrorCode::ExpiredToken, "This device code expired. Ask for another.");
        }
        match (self.stage, standing.filter(Standing::holds)) {
            (Stage::Waiting, _) => {
                // A second of leeway, since a punctual client's requests can arrive unevenly.
                let soonest = TimeDelta::seconds(self.interval_seconds - 1);
                if self.polled_at.replace(now).is_some_and(|last| now - last < soonest) {
                    self.interval_seconds += INTERVAL_SECONDS;
                    return refuse(
                        ErrorCode::SlowDown,
                        "Wait five seconds longer between requests.",
                    );
                }
                refuse(ErrorCode::AuthorizationPending, "The user has not answered yet.")
            }
            (Stage::Approved(_), Some(standing)) => {
                self.stage = Stage::Spent;
                let scope = standing.grant.scope;
                standing.issue(scope, now)
            }
            _ => refuse(ErrorCode::AccessDenied, "The user declined."),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        access::Access,
        testing::{at, base, client, id, standing},
    };

    fn device() -> Device {
        let codes = (&Secret::new("code"), &UserCode::from_random([7; 32]));
        Device::begin(&Params::default(), &client(), codes, &base(), at(0)).unwrap().0
    }

    #[test]
    fn a_poll_gets_the_answer_of_its_stage() {
        let (allow, deny) = (Some(Some(id(2))), Some(None));
        for (answer, polls) in [
            (
                None,
                &[
                    (0, "authorization_pending"),
                    (5, "authorization_pending"),
                    (600, "expired_token"),
                ][..],
            ),
            (
                None,
                &[
                    (0, "authorization_pending"),
                    (1, "slow_down"),
                    (7, "slow_down"),
                    (22, "authorization_pending"),
                ],
            ),
            (deny, &[(1, "access_denied")]),
            (allow, &[(1, "issue"), (9, "invalid_grant")]),
            (allow, &[(600, "expired_token")]),
        ] {
            let mut device =
                answer.map_or(device(), |grant| device().answered(grant, at(0)).unwrap());
            for (seconds, word) in polls {
                let standing = device.grant().map(|_| standing(Endpoint::Workbench, Access::Read));
                assert_eq!(
                    device.poll("other", standing.clone(), at(*seconds)).word(),
                    "invalid_grant"
                );
                assert_eq!(
                    device.poll("client", standing, at(*seconds)).word(),
                    *word,
                    "{polls:?}"
                );
            }
        }
    }

    #[test]
    fn it_is_answered_once_and_in_time() {
        assert_eq!(device().answered(None, at(600)), None);
        assert_eq!(device().answered(None, at(1)).unwrap().answered(Some(id(2)), at(2)), None);
    }
}
