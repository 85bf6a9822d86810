//! Tools: how they are described, found and called, and what comes back.

mod allowlist;
mod arguments;
mod blocks;
pub mod browser;
mod features;
mod listing;
mod meaning;
pub mod meta;
mod narrowed;
mod outcome;
mod own;
mod pin;
mod pinned;
mod policy;
mod search;
mod spec;
mod synonyms;
mod validator;
mod words;

pub use allowlist::FieldPath;
pub(crate) use allowlist::select;
pub use arguments::{InputSchema, InvalidArguments};
pub(crate) use blocks::{relayed_block, text_block};
pub use features::{Capabilities, Features, Prompt};
pub use listing::{Definition, Listing, Tool};
pub use meaning::{Embedding, Passage};
pub(crate) use narrowed::narrowed_schema;
pub use outcome::{Image, RpcDetails, ToolFailure, ToolOutput, UpstreamReply};
pub use own::{OWN_INTEGRATION, OwnTool, own_listing};
pub use pin::{Held, Pin, PinChange, PinReview};
pub use pinned::{Pinned, PinnedText};
pub use policy::ToolStanding;
pub use search::SearchIndex;
pub use spec::{Effect, ToolSpec, schema_of};
