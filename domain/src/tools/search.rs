//! Finding a tool from a few words.

use std::sync::Arc;

use super::{
    Listing, Tool,
    meaning::fuse,
    synonyms,
    words::{Field, Names, Posting, Stem, Words, split_words, stems},
};
use crate::text::clip;

const MAX_QUERY_WORDS: usize = 24;
const MAX_QUERY_CHARS: usize = 10 * MAX_QUERY_WORDS;

/// How much a word's synonym counts, where the word itself counts 1.
const SYNONYM_WEIGHT: f32 = 0.8;
/// What a score gains for each two neighbouring words of the query that a headline has in order.
const WORD_PAIR_BONUS: f32 = 0.1;

const FIELDS: [Tuning; 3] = [
    // Length counts in full in a title, so that `create_issue` beats `create_issue_comment_reaction`.
    Tuning { field: |words| &words.titles, weight: 1.0, k1: 2.0, b: 1.0 },
    Tuning { field: |words| &words.details, weight: 0.3, k1: 1.2, b: 0.75 },
    Tuning { field: |words| &words.arguments, weight: 0.3, k1: 0.5, b: 0.3 },
];

/// How one field is scored.
struct Tuning {
    field: fn(&Words) -> &Field,
    /// How much the field counts beside the others.
    weight: f32,
    /// BM25's `k1`: the higher it is, the more a repeated word adds.
    k1: f32,
    /// BM25's `b`: how much a text's length counts against it, from 0 to 1.
    b: f32,
}

impl Tuning {
    /// BM25's measure of how much a text is about a stem.
    fn saturation(&self, posting: &Posting, mean_length: f32) -> f32 {
        let count = f32::from(posting.count);
        let relative_length = f32::from(posting.length) / mean_length;
        count * (self.k1 + 1.0) / (count + self.k1 * (1.0 - self.b + self.b * relative_length))
    }
}

/// BM25's inverse document frequency: how rare a stem is that `matching` of `all` texts have.
fn rarity(matching: usize, all: usize) -> f32 {
    let others = (all - matching) as f32;
    (1.0 + (others + 0.5) / (matching as f32 + 0.5)).ln()
}

impl Names {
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

/// A search of some listings: BM25 with stemming, over each tool's title, description and arguments.
///
/// It costs nothing to make, since each listing has its own index. How rare a word is depends on these
/// listings alone, so a ranking says nothing about tools that are hidden from its reader.
pub struct SearchIndex {
    listings: Vec<Arc<Listing>>,
    tool_count: usize,
}

impl SearchIndex {
    pub fn new(listings: Vec<Arc<Listing>>) -> Self {
        let tool_count = listings.iter().map(|listing| listing.words().names.len()).sum();
        Self { listings, tool_count }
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
        let tools = all_tools(&self.listings).zip(self.names());
        for (((listing, tool), Names { full_name, .. }), score) in tools.zip(scores) {
            let is_exact = *full_name == fragment || tool.name.eq_ignore_ascii_case(&fragment);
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
        let query_stems = stems(clip(query, MAX_QUERY_CHARS));
        let mut with_synonyms = query_stems.clone();
        let mut totals = self.zero_scores();
        for word in query_words.split(' ').take(MAX_QUERY_WORDS) {
            for synonym in synonyms::of(word) {
                with_synonyms.extend(stems(synonym));
            }
            for (total, score) in totals.iter_mut().zip(self.word_scores(word)) {
                *total += score;
            }
        }
        for (total, title) in totals.iter_mut().zip(self.names()) {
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
        for stem in stems(phrase) {
            for tuning in &FIELDS {
                self.add_scores(&mut scores, stem, tuning, weight);
            }
        }
        scores
    }

    /// Adds to each tool's score that of one stem in one of its fields.
    fn add_scores(&self, scores: &mut [f32], stem: Stem, tuning: &Tuning, weight: f32) {
        let fields = || self.listings.iter().map(|listing| (tuning.field)(listing.words()));
        let matching = fields().map(|field| field.postings_of(stem).len()).sum();
        let total_length: usize = fields().map(|field| field.total_length).sum();
        let mean_length = total_length as f32 / self.tool_count as f32;
        let weight = weight * tuning.weight * rarity(matching, self.tool_count);

        let mut first_tool = 0;
        for words in self.listings.iter().map(|listing| listing.words()) {
            for posting in (tuning.field)(words).postings_of(stem) {
                let score = weight * tuning.saturation(posting, mean_length);
                scores[first_tool + posting.tool as usize] += score;
            }
            first_tool += words.names.len();
        }
    }

    fn names(&self) -> impl Iterator<Item = &Names> {
        self.listings.iter().flat_map(|listing| &listing.words().names)
    }

    fn zero_scores(&self) -> Vec<f32> {
        vec![0.0; self.tool_count]
    }
}

fn all_tools(listings: &[Arc<Listing>]) -> impl Iterator<Item = (&Listing, &Arc<Tool>)> {
    listings.iter().flat_map(|listing| listing.tools().map(move |tool| (&**listing, tool)))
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

    #[test]
    fn a_score_is_that_of_the_bm25_library_over_all_the_listings_together() {
        let listing = |integration, details: &[&str]| {
            let definitions = details.iter().enumerate().map(|(number, text)| Definition {
                name: format!("tool{number}"),
                description: format!("Does it. {text}"),
                ..Definition::default()
            });
            Arc::new(Listing::new(integration, "1", definitions.collect()))
        };
        let texts = ["red red fox", "blue whale", "red kite over green hills", "grey seal"];
        let index = SearchIndex::new(vec![listing("a", &texts[..1]), listing("b", &texts[1..])]);
        let library = bm25::SearchEngineBuilder::<u32>::with_corpus(bm25::Language::English, texts);

        let scores = index.phrase_scores("red", 1.0);
        let expected = library.build().search("red", None);
        assert_eq!(expected.len(), scores.iter().filter(|score| **score > 0.0).count());
        for found in expected {
            let score = scores[found.document.id as usize] / FIELDS[1].weight;
            assert!((score - found.score).abs() < 1e-5, "{score} and {}", found.score);
        }
    }
}
