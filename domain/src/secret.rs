//! Secrets, and the digests that are stored in their place.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest as _, Sha256};
use subtle::ConstantTimeEq;

use crate::json;

/// Shorter secrets, such as `1` or `debug`, are not redacted: they hide nothing, and replacing them
/// would shred the text.
const MIN_REDACTED_BYTES: usize = 8;

/// Text that must not reach a log or an error. It has no `Display`, and `Debug` hides it.
#[derive(Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// Makes a new secret of random bytes. The prefix lets people and secret scanners tell what it
    /// is.
    pub fn from_random(prefix: &str, bytes: &[u8]) -> Self {
        Self(format!("{prefix}{}", URL_SAFE_NO_PAD.encode(bytes)))
    }

    /// The secret's text, which the caller must keep out of logs and errors.
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// The forms in which an upstream might echo this secret. The token of `Bearer <token>` may
    /// come back without its scheme.
    pub fn spellings(&self) -> Vec<Self> {
        match self.0.split_once(' ') {
            Some((_scheme, token)) => vec![Self::new(token), self.clone()],
            None => vec![self.clone()],
        }
    }

    /// This text, with a placeholder such as `{home}` filled in.
    pub fn filled(&self, placeholder: &str, value: &str) -> Self {
        Self(self.0.replace(placeholder, value))
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }
}

/// Serializes a secret in the clear. It is for `serialize_with` on a field of something that is
/// encrypted as soon as it is serialized.
pub fn exposed<S: serde::Serializer>(secret: &Secret, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(secret.expose())
}

/// Compares in constant time, so that timing does not show how much of a guess was right.
impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_bytes().ct_eq(other.0.as_bytes()).into()
    }
}

impl Eq for Secret {}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secret(…)")
    }
}

/// SHA-256 in unpadded base64url, which is also the form of an S256 code challenge.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest(pub String);

impl Digest {
    /// The digest of a JSON value, to which neither the order of keys nor the spelling of a number
    /// makes a difference.
    pub fn of_json(mut value: Value) -> Self {
        value.sort_all_objects();
        json::map_numbers(&mut value, json::canonical);
        Self::of(value.to_string())
    }

    pub fn of(data: impl AsRef<[u8]>) -> Self {
        Self(URL_SAFE_NO_PAD.encode(Sha256::digest(data)))
    }
}

/// Replaces each of `secrets`, except very short ones, in text that came from outside.
pub fn redact(text: &str, secrets: &[Secret]) -> String {
    let exposed = secrets.iter().map(Secret::expose);
    let mut long: Vec<_> = exposed.filter(|secret| secret.len() >= MIN_REDACTED_BYTES).collect();
    // The longest goes first, so that a secret which contains another is replaced whole.
    long.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let mut redacted = text.to_owned();
    for secret in long {
        redacted = redacted.replace(secret, "[redacted]");
    }
    redacted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_digest_is_the_s256_challenge_of_rfc_7636() {
        let verifier = Secret::new("dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk");
        assert_eq!(verifier.digest().0, "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM");
        assert!(!format!("{verifier:?}").contains("dBj"));
    }

    #[test]
    fn redaction_takes_the_longest_secret_first() {
        let secrets = ["1", "abcdefgh", "abcdefgh-tail"].map(Secret::new);
        assert_eq!(redact("1 abcdefgh-tail abcdefgh", &secrets), "1 [redacted] [redacted]");
    }
}
