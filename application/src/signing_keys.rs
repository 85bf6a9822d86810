//! Signing and verifying Postern's own tokens.

use std::{collections::HashMap, sync::Arc};

use futures::lock::Mutex;
use postern_domain::{
    Timestamp,
    oauth::{KeyOrder, KeyPurpose, KeyState, SigningKey},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    Fault, Result,
    ports::{Clock, ConfigStore, Entropy, KeyPair, TokenSigner, Vault},
    snapshot::Snapshot,
};

/// A server also calls [`SigningKeys::reload`] every second, so that a revoked key fails at once.
const CACHE_SECONDS: i64 = 300;
/// An unknown key id causes one read in this time at most, so random ids cannot load the database.
const REREAD_SECONDS: i64 = 10;

#[derive(Default)]
struct Ring {
    stored: Vec<SigningKey>,
    pairs: HashMap<String, Arc<dyn KeyPair>>,
}

pub struct SigningKeys {
    store: Arc<dyn ConfigStore>,
    signer: Arc<dyn TokenSigner>,
    vault: Arc<dyn Vault>,
    entropy: Arc<dyn Entropy>,
    clock: Arc<dyn Clock>,
    snapshot: Snapshot<Ring>,
    /// Held while reading. It holds the time of the last read that an unknown id caused.
    reading: Mutex<Timestamp>,
}

impl SigningKeys {
    pub fn new(
        store: Arc<dyn ConfigStore>,
        signer: Arc<dyn TokenSigner>,
        vault: Arc<dyn Vault>,
        entropy: Arc<dyn Entropy>,
        clock: Arc<dyn Clock>,
    ) -> Self {
        Self {
            store,
            signer,
            vault,
            entropy,
            clock,
            snapshot: Snapshot::empty(),
            reading: Mutex::default(),
        }
    }

    /// Makes the first keys. It fails, having written nothing, if the server's secret is wrong.
    pub async fn prepare(&self) -> Result<()> {
        self.reload().await?;
        self.order(&KeyOrder::Upkeep).await
    }

    pub async fn reload(&self) -> Result<()> {
        let _one_reader = self.reading.lock().await;
        self.read().await.map(drop)
    }

    pub async fn sign(&self, purpose: KeyPurpose, claims: &impl Serialize) -> Result<String> {
        let claims = serde_json::to_vec(claims).map_err(|e| Fault::new("writing claims", e))?;
        let (ring, now) = (self.ring().await?, self.clock.now());
        let key = ring.stored.iter().find(|key| {
            key.purpose == purpose && key.state(&ring.stored, now) == KeyState::Signing
        });
        Ok(key
            .and_then(|key| ring.pairs.get(&key.id))
            .ok_or_else(|| Fault("there is no signing key".into()))?
            .sign(&claims))
    }

    /// `None` for a token that Postern did not sign for this purpose.
    pub async fn verify<T: DeserializeOwned>(
        &self,
        purpose: KeyPurpose,
        token: &str,
    ) -> Result<Option<T>> {
        let Some(id) = self.signer.key_id(purpose, token) else { return Ok(None) };
        let mut ring = self.ring().await?;
        if !ring.pairs.contains_key(&id) {
            let (mut missed_at, now) = (self.reading.lock().await, self.clock.now());
            ring = self.snapshot.within(i64::MAX, now).unwrap_or(ring);
            if !ring.pairs.contains_key(&id)
                && (now - *missed_at).num_seconds().abs() >= REREAD_SECONDS
            {
                (ring, *missed_at) = (self.read().await?, now);
            }
        }
        let pair = ring
            .pairs
            .get(&id)
            .filter(|_| ring.stored.iter().any(|key| key.id == id && key.purpose == purpose));
        Ok(pair.and_then(|pair| serde_json::from_slice(&pair.verify(token)?).ok()))
    }

    pub async fn jwks(&self) -> Result<Value> {
        let ring = self.ring().await?;
        Ok(
            json!({"keys": ring.stored.iter().filter_map(|key| ring.pairs.get(&key.id)?.public_jwk()).collect::<Vec<_>>()}),
        )
    }

    pub(crate) async fn order(&self, order: &KeyOrder) -> Result<()> {
        for purpose in KeyPurpose::ALL {
            let id = self.entropy.id::<Uuid>().simple().to_string();
            let sealed = self.vault.seal(&context(&id), &self.entropy.bytes())?;
            self.store
                .order_keys(
                    order,
                    &SigningKey { id, purpose, sealed, signs_from: self.clock.now() },
                )
                .await?;
        }
        self.reload().await
    }

    pub(crate) async fn states(&self) -> Result<Vec<(SigningKey, KeyState)>> {
        let (keys, now) = (self.store.signing_keys().await?, self.clock.now());
        Ok(keys.iter().map(|key| (key.clone(), key.state(&keys, now))).collect())
    }

    async fn ring(&self) -> Result<Arc<Ring>> {
        let cached = || self.snapshot.within(CACHE_SECONDS, self.clock.now());
        if let Some(ring) = cached() {
            return Ok(ring);
        }
        let _one_reader = self.reading.lock().await;
        match cached() {
            Some(ring) => Ok(ring),
            None => self.read().await,
        }
    }

    /// A key that is already open is kept, with its memory of the signatures that it has verified.
    async fn read(&self) -> Result<Arc<Ring>> {
        let (stored, now) = (self.store.signing_keys().await?, self.clock.now());
        let earlier = self.snapshot.within(i64::MAX, now).unwrap_or_default();
        let open = |SigningKey { id, purpose, sealed, .. }: &SigningKey| match earlier.pairs.get(id)
        {
            Some(pair) => Ok((id.clone(), pair.clone())),
            None => Ok((
                id.clone(),
                self.signer.key(*purpose, id, &self.vault.open_stored(&context(id), sealed)?)?,
            )),
        };
        let pairs = stored.iter().map(open).collect::<Result<_>>()?;
        Ok(self.snapshot.put(Arc::new(Ring { stored, pairs }), now))
    }
}

fn context(key_id: &str) -> String {
    format!("signing-key:{key_id}")
}
