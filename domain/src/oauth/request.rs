//! The authorization request, from its parameters to the person's approval.

use super::{
    Approval, Client, ErrorCode, OAuthError, Params, RedirectUri, RequestedScope, WriteOffer,
    resource,
};
use crate::{
    access::{Endpoint, Person, PublicUrl},
    secret::Digest,
    settings::Settings,
};

/// A redirect URI that belongs to the client, and the state to echo there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReturnAddress {
    pub uri: RedirectUri,
    state: Option<String>,
}

impl ReturnAddress {
    pub fn with_code(&self, code: &str, base: &PublicUrl) -> String {
        self.with(&[("code", code)], base)
    }

    pub fn with_error(&self, error: &OAuthError, base: &PublicUrl) -> String {
        self.with(
            &[("error", error.code.as_str()), ("error_description", &error.description)],
            base,
        )
    }

    /// Every answer names the issuer (RFC 9207), so that a client can tell servers apart.
    fn with(&self, pairs: &[(&str, &str)], base: &PublicUrl) -> String {
        let state = self.state.as_deref().map(|state| ("state", state));
        self.uri.with_query(pairs.iter().copied().chain(state).chain([("iss", base.as_str())]))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum AuthorizeRefusal {
    /// The client or its redirect URI cannot be trusted, so the person is told instead.
    Show(OAuthError),
    Redirect(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuthorizationRequest {
    pub client: Client,
    pub return_to: ReturnAddress,
    pub endpoint: Endpoint,
    scope: RequestedScope,
    challenge: Digest,
}

impl AuthorizationRequest {
    pub fn validate(
        params: &Params,
        client: Option<Client>,
        base: &PublicUrl,
    ) -> Result<Self, AuthorizeRefusal> {
        let client = Client::usable(client).map_err(AuthorizeRefusal::Show)?;
        let uri = redirect_uri(params, &client).map_err(AuthorizeRefusal::Show)?;
        let state = params.optional("state").ok().flatten().map(str::to_owned);
        let return_to = ReturnAddress { uri, state };
        match terms(params, base) {
            Ok((endpoint, scope, challenge)) => {
                Ok(Self { client, return_to, endpoint, scope, challenge })
            }
            Err(error) => Err(AuthorizeRefusal::Redirect(return_to.with_error(&error, base))),
        }
    }

    pub fn write_offer(&self, settings: &Settings) -> WriteOffer {
        self.scope.write_offer(settings)
    }

    pub fn approve(&self, person: &Person, write_ticked: bool, settings: &Settings) -> Approval {
        Approval {
            user: person.user().id,
            client: self.client.id.clone(),
            endpoint: self.endpoint,
            scope: self.scope.granted(self.endpoint, write_ticked, settings),
            callback: Some(super::Callback {
                uri: self.return_to.uri.clone(),
                challenge: self.challenge.clone(),
            }),
        }
    }
}

fn redirect_uri(params: &Params, client: &Client) -> Result<RedirectUri, OAuthError> {
    let requested = match (params.optional("redirect_uri")?, client.redirect_uris.as_slice()) {
        (None, [only]) => Some(only.clone()),
        (text, _) => text.and_then(|text| text.to_owned().try_into().ok()),
    };
    let registered = |uri: &RedirectUri| client.redirect_uris.iter().any(|own| own.matches(uri));
    requested.filter(registered).ok_or_else(|| {
        ErrorCode::InvalidRequest.because(
            "The app's redirect_uri is not one that it registered. Remove this server from the app \
             and add it again.",
        )
    })
}

fn terms(
    params: &Params,
    base: &PublicUrl,
) -> Result<(Endpoint, RequestedScope, Digest), OAuthError> {
    params.optional("state")?;
    if params.required("response_type")? != "code" {
        return Err(ErrorCode::UnsupportedResponseType.because("Send response_type=code."));
    }
    let challenge = params.required("code_challenge")?;
    let base64url = challenge.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    if params.optional("code_challenge_method")? != Some("S256")
        || challenge.len() != 43
        || !base64url
    {
        return Err(ErrorCode::InvalidRequest.because(
            "PKCE is required. Send code_challenge_method=S256 and a code_challenge of 43 base64url \
             characters.",
        ));
    }
    let scope = params.scope()?;
    let endpoint = resource::for_authorization(params.optional("resource")?, scope, base)?;
    Ok((endpoint, scope, Digest(challenge.into())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        access::{Access, Session},
        testing::*,
    };

    fn validate(query: &str) -> Result<AuthorizationRequest, AuthorizeRefusal> {
        let registration = serde_json::json!({"redirect_uris": ["https://app.test/cb"]});
        let client = Client::register(
            serde_json::from_value(registration).unwrap(),
            "c".into(),
            &Settings::default(),
            at(0),
        );
        let mut params = Params::parse(query.as_bytes());
        params.or_insert("response_type", "code".into());
        params.or_insert("code_challenge", Digest::of("v").0);
        params.or_insert("code_challenge_method", "S256".into());
        AuthorizationRequest::validate(&params, client.ok(), &base())
    }

    #[test]
    fn errors_go_back_only_to_a_registered_uri() {
        assert!(matches!(validate("redirect_uri=https://x.test/"), Err(AuthorizeRefusal::Show(_))));
        for (query, error) in [
            ("response_type=token", "unsupported_response_type"),
            ("code_challenge_method=plain", "invalid_request"),
            ("code_challenge=short", "invalid_request"),
            ("scope=a&scope=b", "invalid_request"),
            ("resource=https://x.test/mcp", "invalid_target"),
        ] {
            let Err(AuthorizeRefusal::Redirect(url)) = validate(&format!("{query}&state=a%26b"))
            else {
                panic!("{query} was not sent back");
            };
            assert!(url.starts_with(&format!("https://app.test/cb?error={error}&")), "{url}");
            assert!(url.ends_with("&state=a%26b&iss=https%3A%2F%2Fgw.example.test"), "{url}");
        }
    }

    #[test]
    fn write_needs_the_client_the_person_and_the_settings() {
        let session = Session::begin(id(4), id(1), at(0));
        let person =
            Person::from_session(session.claims(&base()), &session, user(), &base(), at(0));
        for (scope, ticked, writes_on, access, reply) in [
            ("", true, true, Access::Write, "mcp"),
            ("mcp", false, true, Access::Read, "mcp"),
            ("mcp", true, false, Access::Read, "mcp"),
            ("mcp:read", true, true, Access::Read, "mcp:read"),
            ("mcp:write", false, true, Access::Read, "mcp:read"),
            (
                "mcp:write+offline_access",
                true,
                true,
                Access::Write,
                "mcp:read mcp:write offline_access",
            ),
        ] {
            let request =
                validate(&format!("scope={scope}&resource=https://gw.example.test")).unwrap();
            let granted =
                request.approve(person.as_ref().unwrap(), ticked, &writes(writes_on)).scope;
            assert_eq!((granted.access, granted.to_string().as_str()), (access, reply), "{scope}");
        }
    }
}
