//! Where operations come from.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use postern_domain::{
    JsonObject,
    access::{Actor, Departure},
    calls::{Answer, CallError, Operation, TouchedRun},
    catalog::Target,
    id::UserId,
    tools::Listing,
    upstream::{Condition, Outage},
};

use super::{
    client::ClientChannel,
    upstreams::{UpstreamCredential, Wait},
};

/// Lists operations and performs one. A source knows no guard: the gateway gives it only calls that
/// have passed them all, and filters what it answers.
#[async_trait]
pub trait ToolSource: Send + Sync {
    /// The tools that can be found by name. A source whose operations have no names lists none.
    async fn list(&self, _context: ListContext) -> Result<Arc<Listing>, CallError> {
        Ok(Arc::new(Listing::new("", "", Vec::new())))
    }

    /// What is known of the upstream without asking it.
    fn condition(&self) -> Condition {
        Condition::Up
    }

    /// Why the upstream cannot be used, if it cannot. It may be asked, so this is for admins only.
    async fn diagnose(&self) -> Option<Arc<Outage>> {
        None
    }

    /// Performs an operation once, within its target's timeout. To drop the future is to cancel it.
    ///
    /// The error must tell truly whether the call may have been sent, since that decides whether a
    /// retry is made again.
    async fn perform(
        &self,
        operation: &Operation,
        arguments: JsonObject,
        context: CallContext<'_>,
    ) -> Result<Answer, CallError>;
}

/// Makes the sources of one kind of integration.
#[async_trait]
pub trait SourceFactory: Send + Sync {
    /// The source of this integration, or `None` if it is of another kind.
    fn open(&self, target: &Arc<Target>) -> Option<Arc<dyn ToolSource>>;

    /// Like [`Self::open`], for an integration that is not in the catalog. Whatever the source
    /// connects to ends when it is dropped.
    fn open_apart(&self, target: &Arc<Target>) -> Option<Arc<dyn ToolSource>> {
        self.open(target)
    }

    /// Is told of all the integrations that it opened, whenever the catalog has changed. A kind that
    /// keeps connections ends here those that are no longer needed.
    fn retain(&self, _targets: Vec<Arc<Target>>) {}

    /// Erases what this machine has kept of the user from before they left. It may be told again.
    async fn erase(&self, _departure: Departure) -> crate::Result<()> {
        Ok(())
    }
}

pub struct ListContext {
    /// Who asks, where each user is offered their own tools.
    pub user: Option<UserId>,
    /// That user's own account, if the integration takes one.
    pub credential: Option<UpstreamCredential>,
    pub wait: Wait,
}

pub struct CallContext<'a> {
    pub actor: &'a Actor,
    /// The user's own account, if the integration takes one.
    pub credential: Option<UpstreamCredential>,
    /// Present if the client can hear of the call while it is under way.
    pub client: Option<&'a dyn ClientChannel>,
    /// A source that starts or changes a run names it here, for the audit log.
    pub touched_run: &'a OnceLock<TouchedRun>,
}
