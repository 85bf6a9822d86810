//! Signed tokens in the compact form of JWS: EdDSA for access tokens, ES256 for portal sessions.
//!
//! A token is `header.claims.signature`, each part in base64url. What is signed, the signing input,
//! is the first two parts with the dot between them.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use biscuit::{Empty, jwa::SignatureAlgorithm, jws};
use postern_application::{
    Fault, Result,
    ports::{KeyPair, TokenSigner},
};
use postern_domain::oauth::KeyPurpose;
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::Sha256;

/// How many verified access tokens each key remembers.
const VERIFIED_CACHE_CAPACITY: usize = 100_000;

/// Makes Postern's signing keys from their seeds, and reads which key a token names.
pub struct Signer;

impl TokenSigner for Signer {
    fn key(&self, purpose: KeyPurpose, id: &str, seed: &[u8]) -> Result<Arc<dyn KeyPair>> {
        match purpose {
            KeyPurpose::AccessToken => Ok(Arc::new(Ed25519KeyPair::from_seed(id, seed)?)),
            KeyPurpose::Session => Ok(Arc::new(P256KeyPair::from_seed(id, seed)?)),
        }
    }

    fn key_id(&self, purpose: KeyPurpose, token: &str) -> Option<String> {
        let (encoded_header, _) = token.split_once('.')?;
        let header_json = BASE64.decode(encoded_header).ok()?;
        let header: Header<'_> = serde_json::from_slice(&header_json).ok()?;
        let expected = Header::new(purpose, header.kid);
        if header != expected {
            return None;
        }
        Some(header.kid.to_owned())
    }
}

/// The header of a token: its algorithm, its type and the id of its key.
///
/// Any other member, such as `crit` or `jwk`, marks a token that Postern did not write.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Header<'a> {
    alg: &'a str,
    typ: &'a str,
    kid: &'a str,
}

impl<'a> Header<'a> {
    fn new(purpose: KeyPurpose, kid: &'a str) -> Self {
        match purpose {
            KeyPurpose::AccessToken => Self { alg: "EdDSA", typ: "at+jwt", kid },
            KeyPurpose::Session => Self { alg: "ES256", typ: "JWT", kid },
        }
    }

    /// Returns `header.claims`, the part of a token that is signed.
    fn signing_input(&self, claims: &[u8]) -> String {
        let header_json = json!(self).to_string();
        format!("{}.{}", BASE64.encode(header_json), BASE64.encode(claims))
    }
}

fn append_signature(signing_input: &str, signature: &[u8]) -> String {
    format!("{signing_input}.{}", BASE64.encode(signature))
}

fn unusable_key() -> Fault {
    Fault::message("a stored signing key is unusable")
}

/// A key that signs access tokens with EdDSA.
struct Ed25519KeyPair {
    id: String,
    key: ed25519_dalek::SigningKey,
    /// Digests of whole tokens whose signature was valid. A valid signature stays valid, and the
    /// cache is dropped with its key. Expiry and the grant are checked elsewhere, on every call.
    verified: Cache<[u8; 32], ()>,
}

impl Ed25519KeyPair {
    fn from_seed(id: &str, seed: &[u8]) -> Result<Self> {
        let key = ed25519_dalek::SigningKey::try_from(seed).map_err(|_| unusable_key())?;
        Ok(Self { id: id.to_owned(), key, verified: Cache::new(VERIFIED_CACHE_CAPACITY) })
    }
}

impl KeyPair for Ed25519KeyPair {
    fn sign(&self, claims: &[u8]) -> String {
        let signing_input = Header::new(KeyPurpose::AccessToken, &self.id).signing_input(claims);
        let signature: ed25519_dalek::Signature =
            ed25519_dalek::Signer::sign(&self.key, signing_input.as_bytes());
        append_signature(&signing_input, &signature.to_bytes())
    }

    fn verify(&self, token: &str) -> Option<Vec<u8>> {
        let (signing_input, encoded_signature) = token.rsplit_once('.')?;
        let digest: [u8; 32] = <Sha256 as sha2::Digest>::digest(token).into();
        let already_verified = self.verified.get(&digest).is_some();
        if !already_verified {
            let signature_bytes = BASE64.decode(encoded_signature).ok()?;
            let signature = ed25519_dalek::Signature::from_slice(&signature_bytes).ok()?;
            self.key.verify_strict(signing_input.as_bytes(), &signature).ok()?;
            self.verified.insert(digest, ());
        }
        let (_, encoded_claims) = signing_input.split_once('.')?;
        BASE64.decode(encoded_claims).ok()
    }

    fn public_jwk(&self) -> Option<Value> {
        let public_key = BASE64.encode(self.key.verifying_key());
        Some(json!({
            "kty": "OKP",
            "crv": "Ed25519",
            "alg": "EdDSA",
            "use": "sig",
            "kid": self.id,
            "x": public_key,
        }))
    }
}

/// A key that signs portal sessions with ES256.
struct P256KeyPair {
    id: String,
    key: p256::ecdsa::SigningKey,
    /// The public half, in the form that biscuit verifies with.
    public_key: jws::Secret,
}

impl P256KeyPair {
    fn from_seed(id: &str, seed: &[u8]) -> Result<Self> {
        let key = p256::ecdsa::SigningKey::from_slice(seed).map_err(|_| unusable_key())?;
        let uncompressed_point = key.verifying_key().to_sec1_point(false);
        let public_key = jws::Secret::PublicKey(uncompressed_point.as_bytes().into());
        Ok(Self { id: id.to_owned(), key, public_key })
    }
}

impl KeyPair for P256KeyPair {
    fn sign(&self, claims: &[u8]) -> String {
        let signing_input = Header::new(KeyPurpose::Session, &self.id).signing_input(claims);
        let signature: p256::ecdsa::Signature =
            p256::ecdsa::signature::Signer::sign(&self.key, signing_input.as_bytes());
        append_signature(&signing_input, &signature.to_bytes())
    }

    fn verify(&self, token: &str) -> Option<Vec<u8>> {
        // The payload stays bytes, since biscuit's own claims type panics on a huge `exp`.
        let token = jws::Compact::<Vec<u8>, Empty>::new_encoded(token);
        let verified = token.decode(&self.public_key, SignatureAlgorithm::ES256).ok()?;
        verified.payload().ok().cloned()
    }

    fn public_jwk(&self) -> Option<Value> {
        None
    }
}
