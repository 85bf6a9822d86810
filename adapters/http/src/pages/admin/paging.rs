//! Showing a long list one page at a time.

use postern_domain::runs::Paging;
use serde::{Deserialize, Serialize};

use crate::pages::display;

pub(super) const PAGE: usize = 50;

/// A place in a long list.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Place {
    pub q: String,
    offset: u32,
}

/// The queries of the neighbouring pages.
pub(super) struct Pager {
    pub previous: Option<String>,
    pub next: Option<String>,
}

impl Place {
    /// One more than a page, which tells whether another follows.
    pub fn paging(&self) -> Paging {
        Paging { limit: PAGE as u64 + 1, offset: self.offset.into() }
    }

    pub fn pager<T>(&self, rows: &mut Vec<T>) -> Pager {
        let at = |offset| {
            serde_urlencoded::to_string(Self { q: self.q.clone(), offset }).unwrap_or_default()
        };
        Pager {
            previous: (self.offset > 0).then(|| at(self.offset.saturating_sub(PAGE as u32))),
            next: display::cut(rows, PAGE).then(|| at(self.offset.saturating_add(PAGE as u32))),
        }
    }
}
