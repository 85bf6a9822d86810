//! Finding a tool from a few words.

use std::sync::Arc;

use bm25::{Embedder, EmbedderBuilder, Language, Scorer};
use heck::ToTitleCase;
use serde_json::Value;

use super::{Listing, Tool, meaning::fuse, synonyms};
use crate::{json::elements, text::clip};

const MAX_QUERY_WORDS: usize = 24;
const MAX_QUERY_CHARS: usize = 10 * MAX_QUERY_WORDS;
const MAX_HEADLINE_CHARS: usize = 120;
const MAX_DETAILS_CHARS: usize = 400;
const MAX_ARGUMENTS_CHARS: usize = 1000;
/// How many levels of nested arguments are indexed.
const MAX_ARGUMENT_DEPTH: usize = 3;

/// How much a word's synonym counts, where the word itself counts 1.
const SYNONYM_WEIGHT: f32 = 0.8;
/// What a score gains for each two neighbouring words of the query that a headline has in order.
const WORD_PAIR_BONUS: f32 = 0.1;

/// Length counts in full in a title, so that `create_issue` beats `create_issue_comment_reaction`.
const TITLE: Tuning = Tuning { weight: 1.0, k1: 2.0, b: 1.0 };
const DETAILS: Tuning = Tuning { weight: 0.3, k1: 1.2, b: 0.75 };
const ARGUMENTS: Tuning = Tuning { weight: 0.3, k1: 0.5, b: 0.3 };

/// How one field is scored.
struct Tuning {
    /// How much the field counts beside the others.
    weight: f32,
    /// BM25's `k1`: the higher it is, the more a repeated word adds.
    k1: f32,
    /// BM25's `b`: how much a text's length counts against it, from 0 to 1.
    b: f32,
}

/// A word without its ending, as the number that the BM25 library hashes it to.
type Stem = u32;

/// A BM25 index of one text for each tool. Tools are known by their position in [`all_tools`].
struct Field {
    weight: f32,
    embedder: Embedder,
    scorer: Scorer<usize>,
}

impl Field {
    fn new(tuning: Tuning, texts: impl Iterator<Item = String>) -> Self {
        let texts: Vec<_> = texts.map(|text| split_words(&text)).collect();
        let corpus: Vec<_> = texts.iter().map(String::as_str).collect();
        let embedder = EmbedderBuilder::with_fit_to_corpus(Language::English, &corpus)
            .k1(tuning.k1)
            .b(tuning.b)
            .build();
        let mut scorer = Scorer::new();
        for (position, text) in corpus.into_iter().enumerate() {
            scorer.upsert(&position, embedder.embed(text));
        }
        Self { weight: tuning.weight, embedder, scorer }
    }

    fn stems(&self, text: &str) -> Vec<Stem> {
        self.embedder.embed(&split_words(text)).indices().copied().collect()
    }
}

/// The stems of the two short texts that say what a tool is.
struct TitleStems {
    name: Vec<Stem>,
    headline: Vec<Stem>,
}

impl TitleStems {
    /// A factor that favours a title that says little beyond the query, and one that has the
    /// query's words in the same order.
    fn boost(&self, query: &[Stem], query_and_synonyms: &[Stem]) -> f32 {
        let name_coverage = coverage(&self.name, query_and_synonyms);
        let headline_coverage = coverage(&self.headline, query_and_synonyms);
        let pairs_in_order = query.windows(2).filter(|pair| self.headline_has(pair)).count();
        let coverage_boost = 1.0 + name_coverage.max(headline_coverage);
        let order_boost = 1.0 + WORD_PAIR_BONUS * pairs_in_order as f32;
        coverage_boost * order_boost
    }

    fn headline_has(&self, pair: &[Stem]) -> bool {
        self.headline.windows(2).any(|neighbours| neighbours == pair)
    }
}

/// The share of the title's stems that the query has too, from 0 to 1.
fn coverage(title: &[Stem], query: &[Stem]) -> f32 {
    let shared = title.iter().filter(|stem| query.contains(stem)).count();
    shared as f32 / title.len().max(1) as f32
}

struct Hit<'a> {
    score: f32,
    listing: &'a Listing,
    tool: &'a Arc<Tool>,
}

/// A search index: BM25 with stemming, over each tool's title, description and arguments.
pub struct SearchIndex {
    listings: Vec<Arc<Listing>>,
    /// Each tool's integration, name and headline.
    titles: Field,
    /// What each tool's description says after its headline.
    details: Field,
    arguments: Field,
    title_stems: Vec<TitleStems>,
}

impl SearchIndex {
    pub fn new(listings: Vec<Arc<Listing>>) -> Self {
        let tools = || all_tools(&listings);
        let titles = Field::new(TITLE, tools().map(|(listing, tool)| title_text(listing, tool)));
        let details = Field::new(DETAILS, tools().map(|(_, tool)| details_text(tool)));
        let arguments = Field::new(ARGUMENTS, tools().map(|(_, tool)| arguments_text(tool)));
        let title_stems = tools()
            .map(|(_, tool)| TitleStems {
                name: titles.stems(&tool.name),
                headline: titles.stems(headline(tool)),
            })
            .collect();
        Self { listings, titles, details, arguments, title_stems }
    }

    /// The tools that match, best first: an exact name, then by score, then names that merely
    /// contain the query. An empty query therefore lists everything.
    pub fn search(&self, query: &str) -> Vec<(&Listing, &Arc<Tool>)> {
        self.rank(query, self.query_scores(query))
    }

    /// Like [`Self::search`], given how alike in meaning the query is to each tool of [`Self::listings`].
    pub fn search_with_meaning(
        &self,
        query: &str,
        similarities: &[f32],
    ) -> Vec<(&Listing, &Arc<Tool>)> {
        self.rank(query, fuse(self.query_scores(query), similarities))
    }

    pub fn listings(&self) -> &[Arc<Listing>] {
        &self.listings
    }

    fn rank(&self, query: &str, scores: Vec<f32>) -> Vec<(&Listing, &Arc<Tool>)> {
        let fragment = query.trim().trim_matches('*').to_lowercase();
        let mut hits = Vec::new();
        for ((listing, tool), score) in all_tools(&self.listings).zip(scores) {
            let full_name = listing.full_name(tool).to_lowercase();
            let is_exact = full_name == fragment || tool.name.eq_ignore_ascii_case(&fragment);
            let score = if is_exact { f32::MAX } else { score };
            if score > 0.0 || full_name.contains(&fragment) {
                hits.push(Hit { score, listing, tool });
            }
        }
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits.into_iter().map(|hit| (hit.listing, hit.tool)).collect()
    }

    /// For each tool, the sum of its scores for the query's words, boosted by its title.
    fn query_scores(&self, query: &str) -> Vec<f32> {
        let query_words = split_words(query).to_lowercase();
        let query_stems = self.titles.stems(clip(query, MAX_QUERY_CHARS));
        let mut with_synonyms = query_stems.clone();
        let mut totals = self.zero_scores();
        for word in query_words.split(' ').take(MAX_QUERY_WORDS) {
            for synonym in synonyms::of(word) {
                with_synonyms.extend(self.titles.stems(synonym));
            }
            for (total, score) in totals.iter_mut().zip(self.word_scores(word)) {
                *total += score;
            }
        }
        for (total, title) in totals.iter_mut().zip(&self.title_stems) {
            if *total > 0.0 {
                *total *= title.boost(&query_stems, &with_synonyms);
            }
        }
        totals
    }

    /// For each tool, the best of its scores for the word and for the word's synonyms.
    fn word_scores(&self, word: &str) -> Vec<f32> {
        let mut best_scores = self.phrase_scores(word, 1.0);
        for synonym in synonyms::of(word) {
            let scores = self.phrase_scores(synonym, SYNONYM_WEIGHT);
            for (best, score) in best_scores.iter_mut().zip(scores) {
                *best = score.max(*best);
            }
        }
        best_scores
    }

    /// For each tool, its score for the phrase in all fields together.
    fn phrase_scores(&self, phrase: &str, weight: f32) -> Vec<f32> {
        // Each word of a phrase scores, yet the phrase stands for only one word of the query.
        let word_count = phrase.split(' ').count() as f32;
        let weight = weight / word_count.sqrt();
        let mut scores = self.zero_scores();
        for field in [&self.titles, &self.details, &self.arguments] {
            for document in field.scorer.matches(&field.embedder.embed(phrase)) {
                scores[document.id] += weight * field.weight * document.score;
            }
        }
        scores
    }

    fn zero_scores(&self) -> Vec<f32> {
        vec![0.0; self.title_stems.len()]
    }
}

fn all_tools(listings: &[Arc<Listing>]) -> impl Iterator<Item = (&Listing, &Arc<Tool>)> {
    listings.iter().flat_map(|listing| listing.tools().map(move |tool| (&**listing, tool)))
}

/// Splits `snake_case` and `camelCase` into words, which is what title case does.
fn split_words(text: &str) -> String {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::Definition;

    #[test]
    fn the_best_match_comes_first() {
        let tools = [
            ("createIssue", "Opens a ticket."),
            ("list_issues", "Shows tickets, such as one that was just created."),
            ("get-sum", "Adds two numbers."),
        ];
        let definitions = tools.map(|(name, description)| Definition {
            name: name.into(),
            description: description.into(),
            input_schema: serde_json::json!({}),
            ..Definition::default()
        });
        let index =
            SearchIndex::new(vec![Arc::new(Listing::new("forge", "1", definitions.into()))]);
        for (query, first, total) in [
            ("creating issues", Some("createIssue"), 2),
            ("sum of two numbers", Some("get-sum"), 1),
            ("file a bug", Some("createIssue"), 2),
            ("forge_list_issues", Some("list_issues"), 3),
            ("et-su", Some("get-sum"), 1),
            ("", Some("createIssue"), 3),
            ("weather", None, 0),
        ] {
            let hits = index.search(query);
            let top = hits.first().map(|(_, tool)| tool.name.as_str());
            assert_eq!(top, first, "{query}");
            assert_eq!(hits.len(), total, "{query}");
        }
        assert!(SearchIndex::new(vec![]).search("x").is_empty());
    }
}
