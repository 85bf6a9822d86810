//! Other words for the words of a search.

/// Each row has words that people say, parted by spaces, and then the phrases that APIs use.
const SYNONYMS: [(&str, &[&str]); 22] = [
    ("pr prs", &["pull request"]),
    ("repo repos", &["repository"]),
    ("repository repositories", &["repo"]),
    ("org orgs", &["organization"]),
    ("organization organizations", &["org"]),
    ("ticket tickets bug bugs", &["issue"]),
    ("open new file start make submit post publish write schedule add", &["create"]),
    ("create", &["add"]),
    ("show see view read fetch check what which who", &["get", "list"]),
    ("get", &["list"]),
    ("list", &["get"]),
    ("find look", &["search", "list"]),
    ("edit change rename close reopen modify set move", &["update"]),
    ("remove drop", &["delete"]),
    ("delete", &["remove"]),
    ("reply", &["comment"]),
    ("tag", &["label"]),
    ("ci build pipeline", &["workflow", "check"]),
    ("trigger", &["dispatch"]),
    ("retry rerun", &["re run"]),
    ("person people", &["user", "member"]),
    ("my", &["authenticated user"]),
];

/// The phrases that an API may use for this lowercase word.
pub(super) fn of(word: &str) -> impl Iterator<Item = &'static str> {
    SYNONYMS
        .iter()
        .filter(move |(everyday_words, _)| is_among(word, everyday_words))
        .flat_map(|(_, api_phrases)| api_phrases.iter().copied())
}

fn is_among(word: &str, spaced_words: &str) -> bool {
    spaced_words.split(' ').any(|listed| listed == word)
}
