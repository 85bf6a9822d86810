//! Showing a long list one page at a time.

use postern_domain::{audit::AuditRow, runs::Paging};
use serde::{Deserialize, Serialize};

const PAGE_SIZE: usize = 50;
/// A list is read with one row more than a page, which tells whether another page follows.
pub(super) const ROWS_TO_FETCH: usize = PAGE_SIZE + 1;

/// The query string of a long list: what to search for, and where the page starts.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct ListQuery {
    #[serde(rename = "q")]
    pub search: String,
    offset: u32,
}

/// The query strings of the neighbouring pages.
pub(super) struct Pager {
    pub previous: Option<String>,
    pub next: Option<String>,
}

impl ListQuery {
    /// The rows to ask the store for.
    pub fn paging(&self) -> Paging {
        Paging { limit: ROWS_TO_FETCH as u64, offset: self.offset.into() }
    }

    /// Cuts the fetched `rows` to one page, and links to the pages around it.
    pub fn paginate<T>(&self, rows: &mut Vec<T>) -> Pager {
        let has_previous = self.offset > 0;
        let has_next = truncate_to_page(rows);
        let previous_offset = self.offset.saturating_sub(PAGE_SIZE as u32);
        let next_offset = self.offset.saturating_add(PAGE_SIZE as u32);
        Pager {
            previous: has_previous.then(|| self.query_string_at(previous_offset)),
            next: has_next.then(|| self.query_string_at(next_offset)),
        }
    }

    fn query_string_at(&self, offset: u32) -> String {
        let query = Self { search: self.search.clone(), offset };
        serde_urlencoded::to_string(query).unwrap_or_default()
    }
}

/// Cuts the fetched audit `entries` to one page. If older ones follow, it returns the id of the
/// last one shown, which the next page starts after.
pub(super) fn paginate_entries(entries: &mut Vec<AuditRow>) -> Option<i64> {
    let has_older = truncate_to_page(entries);
    if !has_older {
        return None;
    }
    entries.last().map(|row| row.number)
}

/// Cuts `rows` to one page, and tells whether more follow.
fn truncate_to_page<T>(rows: &mut Vec<T>) -> bool {
    let has_more = rows.len() > PAGE_SIZE;
    rows.truncate(PAGE_SIZE);
    has_more
}
