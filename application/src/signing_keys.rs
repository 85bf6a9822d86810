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
    Fault, Ports, Result,
    ports::{Clock, ConfigStore, Entropy, KeyPair, TokenSigner, Vault},
    snapshot::Snapshot,
};

/// A server also calls [`SigningKeys::reload`] every second, so that a revoked key fails at once.
const CACHE_SECONDS: i64 = 300;
/// An unknown key id causes one read in this time at most, so random ids cannot load the database.
const REREAD_SECONDS: i64 = 10;

/// The stored keys, as of one read.
#[derive(Default)]
struct Ring {
    stored: Vec<SigningKey>,
    /// Each of them opened, by its id.
    pairs: HashMap<String, Arc<dyn KeyPair>>,
}

impl Ring {
    fn signing_pair(&self, purpose: KeyPurpose, now: Timestamp) -> Option<&dyn KeyPair> {
        let mut of_purpose = self.stored.iter().filter(|key| key.purpose == purpose);
        let key = of_purpose.find(|key| key.state(&self.stored, now) == KeyState::Signing)?;
        self.pairs.get(&key.id).map(Arc::as_ref)
    }

    fn verifying_pair(&self, purpose: KeyPurpose, id: &str) -> Option<&dyn KeyPair> {
        let key = self.stored.iter().find(|key| key.id == id && key.purpose == purpose)?;
        self.pairs.get(&key.id).map(Arc::as_ref)
    }
}

/// A key as admins are shown it.
pub struct ListedKey {
    pub key: SigningKey,
    pub state: KeyState,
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
    pub(crate) fn new(ports: &Ports) -> Self {
        Self {
            store: ports.config.clone(),
            signer: ports.signer.clone(),
            vault: ports.vault.clone(),
            entropy: ports.entropy.clone(),
            clock: ports.clock.clone(),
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
        self.read().await?;
        Ok(())
    }

    pub async fn sign(&self, purpose: KeyPurpose, claims: &impl Serialize) -> Result<String> {
        let claims = serde_json::to_vec(claims);
        let claims = claims.map_err(|error| Fault::new("writing claims", error))?;
        let ring = self.ring().await?;
        match ring.signing_pair(purpose, self.clock.now()) {
            Some(pair) => Ok(pair.sign(&claims)),
            None => Err(Fault::message("there is no signing key")),
        }
    }

    /// The token's claims, or `None` for a token that Postern did not sign for this purpose.
    pub async fn verify<T: DeserializeOwned>(
        &self,
        purpose: KeyPurpose,
        token: &str,
    ) -> Result<Option<T>> {
        let Some(id) = self.signer.key_id(purpose, token) else { return Ok(None) };
        let mut ring = self.ring().await?;
        if !ring.pairs.contains_key(&id) {
            ring = self.look_again_for(&id).await?;
        }
        let claims = ring.verifying_pair(purpose, &id).and_then(|pair| pair.verify(token));
        Ok(claims.and_then(|claims| serde_json::from_slice(&claims).ok()))
    }

    /// The public keys, as a JSON Web Key Set.
    pub async fn jwks(&self) -> Result<Value> {
        let ring = self.ring().await?;
        let keys = ring.stored.iter().filter_map(|key| ring.pairs.get(&key.id)?.public_jwk());
        Ok(json!({"keys": Vec::from_iter(keys)}))
    }

    /// Carries out an order for each purpose. The store is given a new key in case it needs one.
    pub(crate) async fn order(&self, order: &KeyOrder) -> Result<()> {
        for purpose in KeyPurpose::ALL {
            let id = self.entropy.id::<Uuid>().simple().to_string();
            let sealed = self.vault.seal(&sealing_context(&id), &self.entropy.bytes())?;
            let new_key = SigningKey { id, purpose, sealed, signs_from: self.clock.now() };
            self.store.order_keys(order, &new_key).await?;
        }
        self.reload().await
    }

    pub(crate) async fn states(&self) -> Result<Vec<ListedKey>> {
        let keys = self.store.signing_keys().await?;
        let now = self.clock.now();
        let listed =
            |key: &SigningKey| ListedKey { key: key.clone(), state: key.state(&keys, now) };
        Ok(keys.iter().map(listed).collect())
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

    /// Reads the keys again, since another replica may have just made the one of this id.
    async fn look_again_for(&self, id: &str) -> Result<Arc<Ring>> {
        let mut last_look = self.reading.lock().await;
        let now = self.clock.now();
        let ring = self.snapshot.last().unwrap_or_default();
        let has_just_looked = (now - *last_look).num_seconds().abs() < REREAD_SECONDS;
        if ring.pairs.contains_key(id) || has_just_looked {
            return Ok(ring);
        }
        let ring = self.read().await?;
        *last_look = now;
        Ok(ring)
    }

    async fn read(&self) -> Result<Arc<Ring>> {
        let stored = self.store.signing_keys().await?;
        let earlier = self.snapshot.last().unwrap_or_default();
        let mut pairs = HashMap::new();
        for key in &stored {
            // A key that is already open is kept, with its memory of the signatures it has verified.
            let pair = match earlier.pairs.get(&key.id) {
                Some(pair) => pair.clone(),
                None => self.open(key)?,
            };
            pairs.insert(key.id.clone(), pair);
        }
        Ok(self.snapshot.put(Arc::new(Ring { stored, pairs }), self.clock.now()))
    }

    fn open(&self, key: &SigningKey) -> Result<Arc<dyn KeyPair>> {
        let seed = self.vault.open_stored(&sealing_context(&key.id), &key.sealed)?;
        self.signer.key(key.purpose, &key.id, &seed)
    }
}

fn sealing_context(key_id: &str) -> String {
    format!("signing-key:{key_id}")
}
