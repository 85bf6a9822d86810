//! What an operator declares with `postern apply`.

mod agent;
mod auth;
mod confined;
mod differences;
mod edit;
mod export;
mod integration;
mod interpolated;
mod merge;
mod name;
mod owner;
mod partial;
mod pattern;
mod presets;
mod remote;
mod report;
mod repository;
mod request;
mod short_list;
mod stored;
mod tables;
mod target;
mod team;
mod template;
mod toolset;
mod validation;

pub use agent::{Agent, Prices, Sandbox};
pub use auth::{ApiKeySetup, Auth, OAuthSetup, TokenAuth};
pub use differences::KeyChange;
pub use edit::{CatalogEdit, EditRefusal, IntegrationAccess};
pub use export::Exported;
pub use integration::{ClientLimits, Integration, Source, ToolAccess, ToolRule};
pub use interpolated::{Interpolated, Resolver, UnsetVariable, is_variable_name};
pub use merge::{Change, ChangeKind};
pub use name::{BranchName, Name};
pub use owner::Owner;
pub use partial::{FileKind, Kept};
pub use pattern::Pattern;
pub(crate) use report::people;
pub use report::{
    AccessChange, ApplyRequest, Breadth, Direction, EntryName, EntryReport, Report, Subject,
    ToolScope,
};
pub use repository::{Forge, Organization, Repository};
pub use request::{IntegrationRequest, SignInBy};
pub(crate) use short_list::short_list;
pub use stored::NewerCatalog;
pub use tables::Catalog;
pub(crate) use target::is_credential_name;
pub use target::{BrowserLimits, OAuthApp, PerUser, Personal, Program, Target, Transport};
pub use team::{Placement, Team};
pub use template::{Action, Delivery, Step, Template, TemplateStatus};
pub use toolset::Toolset;
pub use validation::{Fault, Problem};
