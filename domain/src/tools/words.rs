//! The words of one listing's tools, indexed. Every search that covers the listing shares them.

use std::sync::LazyLock;

use bm25::{DefaultTokenizer, Language, TokenEmbedder, Tokenizer};
use heck::ToTitleCase;
use serde_json::Value;

use super::{Listing, Tool};
use crate::{json::elements, text::clip};

const MAX_HEADLINE_CHARS: usize = 120;
const MAX_DETAILS_CHARS: usize = 400;
const MAX_ARGUMENTS_CHARS: usize = 1000;
/// How many levels of nested arguments are indexed.
const MAX_ARGUMENT_DEPTH: usize = 3;

static TOKENIZER: LazyLock<DefaultTokenizer> =
    LazyLock::new(|| DefaultTokenizer::new(Language::English));

/// A word without its ending, as the number that the BM25 library hashes it to.
pub(super) type Stem = u32;

#[derive(Debug)]
pub(super) struct Words {
    /// Each tool's integration, name and headline.
    pub titles: Field,
    /// What each tool's description says after its headline.
    pub details: Field,
    pub arguments: Field,
    /// One for each tool, in the listing's order.
    pub names: Vec<Names>,
}

/// The short texts that say what a tool is.
#[derive(Debug)]
pub(super) struct Names {
    /// In lower case.
    pub full_name: String,
    pub name: Vec<Stem>,
    pub headline: Vec<Stem>,
}

/// An inverted index of one text for each tool.
#[derive(Debug, Default)]
pub(super) struct Field {
    /// In the order of their stems.
    postings: Vec<Posting>,
    /// How many stems all texts have together.
    pub total_length: usize,
}

/// A stem in one tool's text.
#[derive(Debug)]
pub(super) struct Posting {
    stem: Stem,
    /// The tool's position in the listing.
    pub tool: u32,
    pub count: u16,
    /// How many stems the text has.
    pub length: u16,
}

impl Words {
    pub fn of(listing: &Listing) -> Self {
        let names = listing.tools().map(|tool| Names {
            full_name: listing.full_name(tool).to_lowercase(),
            name: stems(&tool.name),
            headline: stems(headline(tool)),
        });
        Self {
            titles: Field::new(listing.tools().map(|tool| title_text(listing, tool))),
            details: Field::new(listing.tools().map(|tool| details_text(tool))),
            arguments: Field::new(listing.tools().map(|tool| arguments_text(tool))),
            names: names.collect(),
        }
    }
}

impl Field {
    fn new(texts: impl Iterator<Item = String>) -> Self {
        let mut field = Self::default();
        for (tool, text) in (0..).zip(texts) {
            let mut stems = stems(&text);
            stems.sort_unstable();
            field.total_length += stems.len();
            // The texts are clipped, so both numbers fit.
            let length = stems.len() as u16;
            for same in stems.chunk_by(Stem::eq) {
                let count = same.len() as u16;
                field.postings.push(Posting { stem: same[0], tool, count, length });
            }
        }
        field.postings.sort_by_key(|posting| posting.stem);
        field.postings.shrink_to_fit();
        field
    }

    pub fn postings_of(&self, stem: Stem) -> &[Posting] {
        let start = self.postings.partition_point(|posting| posting.stem < stem);
        let end = self.postings.partition_point(|posting| posting.stem <= stem);
        &self.postings[start..end]
    }
}

/// The stems of a text's words, in their order and without stop words.
pub(super) fn stems(text: &str) -> Vec<Stem> {
    let words = Tokenizer::tokenize(&*TOKENIZER, &split_words(text));
    words.iter().map(|word| <Stem as TokenEmbedder>::embed(word)).collect()
}

/// Splits `snake_case` and `camelCase` into words, which is what title case does.
pub(super) fn split_words(text: &str) -> String {
    text.to_title_case()
}

/// The description's first sentence.
fn headline(tool: &Tool) -> &str {
    let first_sentence = tool.description.split(['.', '(', '\n']).next().unwrap_or_default();
    clip(first_sentence, MAX_HEADLINE_CHARS)
}

fn title_text(listing: &Listing, tool: &Tool) -> String {
    format!("{} {} {}", listing.integration, tool.name, headline(tool))
}

fn details_text(tool: &Tool) -> String {
    let after_headline = &tool.description[headline(tool).len()..];
    clip(after_headline, MAX_DETAILS_CHARS).to_owned()
}

fn arguments_text(tool: &Tool) -> String {
    let text = argument_words(tool.schema.json(), MAX_ARGUMENT_DEPTH).join(" ");
    clip(&text, MAX_ARGUMENTS_CHARS).to_owned()
}

/// The names of a schema's arguments, and the choices that they offer. Choices count because an
/// issue is closed by an `update` tool, which only its `state: closed` tells.
fn argument_words(schema: &Value, depth: usize) -> Vec<&str> {
    let mut words: Vec<_> = elements(&schema["enum"]).iter().filter_map(Value::as_str).collect();
    if depth > 0
        && let Some(properties) = schema["properties"].as_object()
    {
        for (name, property) in properties {
            words.push(name.as_str());
            words.extend(argument_words(property, depth - 1));
        }
    }
    for keyword in ["oneOf", "anyOf", "allOf"] {
        for subschema in elements(&schema[keyword]) {
            words.extend(argument_words(subschema, depth));
        }
    }
    words
}
