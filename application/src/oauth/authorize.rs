//! The authorization request and the person's decision on it.

use std::{net::IpAddr, sync::Arc};

use postern_domain::{
    access::{Person, PublicUrl},
    oauth::{AuthorizationRequest, AuthorizeRefusal, ErrorCode, Params},
    settings::Settings,
};

use crate::{
    Result, Verdict,
    audit::Audit,
    fault::granted,
    oauth::Clients,
    ports::{Clock, Entropy, GrantStore},
};

pub struct Authorize {
    pub base: PublicUrl,
    pub clients: Arc<Clients>,
    pub grants: Arc<dyn GrantStore>,
    pub audit: Arc<Audit>,
    pub entropy: Arc<dyn Entropy>,
    pub clock: Arc<dyn Clock>,
}

impl Authorize {
    /// Nothing is stored until a person approves, so the request is checked at each step.
    pub async fn review(
        &self,
        params: &Params,
        settings: &Settings,
        address: IpAddr,
    ) -> Verdict<AuthorizationRequest, AuthorizeRefusal> {
        let client = granted!(
            self.clients
                .introduce(params, settings, address)
                .await?
                .map_err(AuthorizeRefusal::Show)
        );
        Ok(AuthorizationRequest::validate(params, Some(client), &self.base))
    }

    /// Returns where to send the browser.
    pub async fn allow(
        &self,
        request: &AuthorizationRequest,
        person: &Person,
        write: bool,
        settings: &Settings,
    ) -> Result<String> {
        let approval = request.approve(person, write, settings);
        let (code, fresh) = (self.entropy.secret(""), (self.entropy.id(), self.entropy.id()));
        self.grants.approve(&approval, &code.digest(), fresh, self.clock.now()).await?;
        self.audit
            .note_app(Some(person), "app.connect", approval.client, request.client.name.clone())
            .await;
        Ok(request.return_to.with_code(code.expose(), &self.base))
    }

    /// Returns where to send the browser.
    pub fn deny(&self, request: &AuthorizationRequest) -> String {
        let error = ErrorCode::AccessDenied.because("The user declined.");
        request.return_to.with_error(&error, &self.base)
    }
}
