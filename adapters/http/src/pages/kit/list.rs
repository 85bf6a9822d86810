//! One page of a list, with its count and the links to its neighbours.

use postern_domain::{runs::Paging, text::contains};

use super::{Here, PageError};

const PAGE_SIZE: u64 = 50;
const SEARCH: &str = "q";
const OFFSET: &str = "offset";
/// Holds a list that grows at its top still, while someone pages through it.
const ANCHOR: &str = "before";

/// The macros in `kit/ui.html` draw it.
pub(crate) struct List<T> {
    pub rows: Vec<T>,
    /// How many rows pass the filters.
    pub total: u64,
    offset: u64,
    here: Here,
}

impl<T> List<T> {
    /// A list that a store has counted, and reads one page of. A page past the end is the last one.
    pub async fn fetch<E: Into<PageError>>(
        here: &Here,
        total: u64,
        read: impl AsyncFnOnce(Paging) -> Result<Vec<T>, E>,
    ) -> Result<Self, PageError> {
        let offset = offset_within(here, total);
        // A search that has found nothing would go through every row again.
        if total == 0 {
            return Ok(Self::of(here, Vec::new()));
        }
        let rows = read(Paging { limit: PAGE_SIZE, offset }).await.map_err(Into::into)?;
        Ok(Self { rows, total, offset, here: here.clone() })
    }

    /// A list whose rows are all at hand, and have been filtered.
    pub fn of(here: &Here, all: Vec<T>) -> Self {
        let total = all.len() as u64;
        let offset = offset_within(here, total);
        let rows = all.into_iter().skip(offset as usize).take(PAGE_SIZE as usize).collect();
        Self { rows, total, offset, here: here.clone() }
    }

    /// Like [`Self::of`], with only the rows in whose `words` the page's search is found.
    pub fn searched(here: &Here, mut all: Vec<T>, words: impl Fn(&T) -> String) -> Self {
        all.retain(|row| contains(&words(row), here.get(SEARCH)));
        Self::of(here, all)
    }

    /// Keeps rows that are added later out of the following pages. `number` is a row's place in the
    /// order of arrival.
    pub fn anchored(mut self, number: impl Fn(&T) -> i64) -> Self {
        if self.offset == 0
            && let Some(newest) = self.rows.first()
        {
            self.here = self.here.with(ANCHOR, &(number(newest) + 1).to_string());
        }
        self
    }

    pub fn is_filtered(&self) -> bool {
        self.here.has_other_than(&[OFFSET, ANCHOR])
    }

    /// Whether there is nothing to list, whatever the filters. The page then says what would fill it.
    pub fn is_blank(&self) -> bool {
        self.total == 0 && !self.is_filtered()
    }

    /// Such as "51–100 of 1,200 users".
    pub fn count(&self, one: &str, many: &str) -> String {
        let all = format!("{} {}", grouped(self.total), if self.total == 1 { one } else { many });
        if self.total <= PAGE_SIZE {
            return all;
        }
        let last = self.offset + self.rows.len() as u64;
        format!("{}–{} of {all}", grouped(self.offset + 1), grouped(last))
    }

    pub fn previous(&self) -> Option<String> {
        (self.offset > 0).then(|| self.url_at(self.offset.saturating_sub(PAGE_SIZE)))
    }

    pub fn next(&self) -> Option<String> {
        let offset = self.offset + PAGE_SIZE;
        (offset < self.total).then(|| self.url_at(offset))
    }

    pub fn unfiltered(&self) -> &str {
        &self.here.path
    }

    fn url_at(&self, offset: u64) -> String {
        if offset == 0 {
            return self.here.with(OFFSET, "").with(ANCHOR, "").url();
        }
        self.here.with(OFFSET, &offset.to_string()).url()
    }
}

fn offset_within(here: &Here, total: u64) -> u64 {
    let asked = here.get(OFFSET).parse().unwrap_or(0);
    if asked < total { asked } else { total.saturating_sub(1) / PAGE_SIZE * PAGE_SIZE }
}

/// A number with a comma before each three digits.
pub(crate) fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
