//! The tools of one integration, made fit to show.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use serde_json::{Value, json};

use super::{Features, InputSchema, Pinned, PinnedText, words::Words};
use crate::{
    JsonObject, json,
    secret::Digest,
    text::{clean_description, clean_json, clean_name, clip},
};

pub(super) const MAX_NAME_CHARS: usize = 128;
const MAX_DESCRIPTION_CHARS: usize = 4000;
const MAX_VERSION_CHARS: usize = 64;
const MAX_WARNINGS: usize = 20;

/// A tool as its upstream describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Definition {
    pub name: String,
    pub title: Option<String>,
    pub description: String,
    pub input_schema: Value,
    pub output_schema: Option<JsonObject>,
    pub read_only: bool,
    pub annotations: Value,
    /// Arguments that the schema lacks because the catalog supplies them. A caller's are dropped.
    pub supplied_arguments: Vec<String>,
}

/// An upstream's tool, with all its text cleaned so that a model may read it.
#[derive(Debug)]
pub struct Tool {
    /// The cleaned name within its integration.
    pub name: String,
    /// The name as the upstream gave it, by which the tool is called there.
    pub upstream_name: String,
    pub description: String,
    pub schema: InputSchema,
    pub read_only: bool,
    pub(crate) annotations: Value,
    /// Its `title` and its `outputSchema`, if it has either.
    pub details: Option<PinnedText>,
    /// The digest of [`Tool::definition`].
    pub digest: Digest,
}

impl Tool {
    fn new(name: String, given: Definition) -> Self {
        let mut details = JsonObject::new();
        if let Some(title) = &given.title {
            details.insert("title".into(), clean_name(title, MAX_NAME_CHARS).into());
        }
        if let Some(schema) = given.output_schema {
            details.insert("outputSchema".into(), schema.into());
        }
        let mut tool = Self {
            details: (!details.is_empty()).then(|| PinnedText::details(&name, details.into())),
            name,
            upstream_name: given.name,
            description: clean_description(clip(&given.description, MAX_DESCRIPTION_CHARS)),
            schema: InputSchema::of_upstream(
                clean_json(given.input_schema, clean_description),
                given.supplied_arguments,
            ),
            read_only: given.read_only,
            annotations: clean_json(given.annotations, clean_description),
            digest: Digest(String::new()),
        };
        // Stored pins were taken of numbers that had been read as floats.
        let mut pinned = tool.definition();
        json::map_numbers(&mut pinned, json::rounded);
        tool.digest = Digest::of_json(pinned);
        tool
    }

    /// Everything about the tool that could steer a model or a guard.
    pub fn definition(&self) -> Value {
        json!({
            "description": self.description,
            "readOnly": self.read_only,
            "annotations": self.annotations,
            "inputSchema": self.schema.json(),
        })
    }
}

/// The tools of one integration, in the order of their names.
#[derive(Debug)]
pub struct Listing {
    pub integration: String,
    pub version: String,
    /// Listings of equal tools have equal digests, whichever user or connection they came through.
    pub digest: Digest,
    /// What was mended or left out, for admins.
    pub warnings: Vec<String>,
    tools: BTreeMap<String, Arc<Tool>>,
    features: Features,
    words: OnceLock<Words>,
}

impl Listing {
    /// Cleans an upstream's definitions. Of two tools with one cleaned name the first stays, so a
    /// look-alike cannot replace it.
    pub fn new(integration: &str, version: &str, definitions: Vec<Definition>) -> Self {
        let mut tools = BTreeMap::new();
        for definition in definitions {
            let name = clean_name(&definition.name, MAX_NAME_CHARS);
            if !name.is_empty() {
                tools.entry(name.clone()).or_insert_with(|| Arc::new(Tool::new(name, definition)));
            }
        }
        let listing = Self {
            integration: integration.into(),
            version: clean_name(version, MAX_VERSION_CHARS),
            digest: Digest(String::new()),
            warnings: Vec::new(),
            tools,
            features: Features::default(),
            words: OnceLock::new(),
        };
        listing.with_digest()
    }

    pub fn with_features(self, features: Features) -> Self {
        Self { features, ..self }.with_digest()
    }

    fn with_digest(self) -> Self {
        let digests = Vec::from_iter(self.pinned().map(|each| (each.key(), each.digest())));
        Self { digest: Digest::of(json!([self.integration, digests]).to_string()), ..self }
    }

    /// Adds the first few warnings, and counts the rest.
    pub fn with_warnings(self, mut warnings: Vec<String>) -> Self {
        warnings.dedup();
        if warnings.len() > MAX_WARNINGS {
            let more = warnings.split_off(MAX_WARNINGS).len();
            warnings.push(format!("and {more} more"));
        }
        Self { warnings, ..self }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.digest == other.digest
            && self.version == other.version
            && self.warnings == other.warnings
            && self.features.capabilities == other.features.capabilities
    }

    /// The tool with this cleaned name.
    pub fn get(&self, name: &str) -> Option<&Arc<Tool>> {
        self.tools.get(name)
    }

    pub fn tools(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.tools.values()
    }

    pub fn features(&self) -> &Features {
        &self.features
    }

    /// Builds its search index now, so that no search has to.
    pub fn prepare_search(&self) {
        self.words();
    }

    pub(super) fn words(&self) -> &Words {
        self.words.get_or_init(|| Words::of(self))
    }

    /// Everything in it that has a pin.
    pub fn pinned(&self) -> impl Iterator<Item = Pinned<'_>> {
        let details = self.tools().filter_map(|tool| tool.details.as_ref());
        let texts = details.chain(self.features.texts()).map(Pinned::Text);
        self.tools().map(|tool| Pinned::Tool(tool)).chain(texts)
    }

    /// The name by which a model knows the tool: `<integration>_<tool>`.
    pub fn full_name(&self, tool: &Tool) -> String {
        format!("{}_{}", self.integration, tool.name)
    }
}
