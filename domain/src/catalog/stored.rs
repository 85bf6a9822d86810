//! The catalog as it is stored, which has a format number of its own.
//!
//! Replicas of two releases share it during an upgrade. It is written in the oldest format that can
//! hold it, so an older replica goes on serving until an operator uses something that it does not
//! know. That replica then refuses the whole catalog, since what it would skip may be a guard.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Catalog;
use crate::JsonObject;

/// Format 1 is stored without its number. Format 2 adds `oauth.issuer`.
const NEWEST_FORMAT: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "The stored catalog was written by a newer Postern, so this one serves no tools. Upgrade it."
)]
pub struct NewerCatalog;

#[derive(Serialize)]
struct Stored<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<u64>,
    #[serde(flatten)]
    catalog: &'a Catalog,
}

impl Catalog {
    pub fn to_stored(&self) -> impl Serialize {
        let format = Some(self.oldest_format()).filter(|format| *format > 1);
        Stored { format, catalog: self }
    }

    /// Reads what this release or an earlier one stored. A key that is not known is refused too.
    pub fn from_stored(json: &[u8]) -> Result<Self, NewerCatalog> {
        let mut members: JsonObject = serde_json::from_slice(json).map_err(|_| NewerCatalog)?;
        let format = members.remove("format").unwrap_or(1.into());
        if format.as_u64().is_none_or(|format| format > NEWEST_FORMAT) {
            return Err(NewerCatalog);
        }
        Self::deserialize(Value::Object(members)).map_err(|_| NewerCatalog)
    }

    /// For a new key, raise [`NEWEST_FORMAT`], give that number here while the key is in use, and mark
    /// the key `skip_serializing_if` unused. Without the last, older replicas refuse every catalog.
    fn oldest_format(&self) -> u64 {
        if self.integrations.iter().any(|entry| entry.oauth.issuer.is_some()) { 2 } else { 1 }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_catalog_is_stored_in_the_oldest_format_that_holds_it() {
        for (oauth, format) in [(json!({}), None), (json!({"issuer": "https://id.test"}), Some(2))]
        {
            let typed = json!({"integration": [{"name": "a", "oauth": oauth}]});
            let catalog: Catalog = serde_json::from_value(typed).unwrap();
            let stored = json!(catalog.to_stored());
            assert_eq!(stored["format"].as_u64(), format);
            assert_eq!(stored.to_string().contains("issuer"), format.is_some());
            assert_eq!(Catalog::from_stored(stored.to_string().as_bytes()), Ok(catalog));
        }
    }

    #[test]
    fn what_is_not_understood_is_refused_whole() {
        for stored in [
            json!({"format": NEWEST_FORMAT + 1}),
            json!({"format": "next"}),
            json!({"unknown_guard": []}),
            json!({"integration": [{"name": "a", "unknown_guard": true}]}),
        ] {
            assert_eq!(Catalog::from_stored(stored.to_string().as_bytes()), Err(NewerCatalog));
        }
    }
}
