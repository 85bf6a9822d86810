//! Postern's own format.

use postern_domain::catalog::{Catalog, Problem};
use toml::de::DeTable;

use crate::mistake::{Mistake, without_value};

pub(crate) fn parse(text: &str) -> Result<Catalog, Mistake> {
    toml::from_str(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let mut message = without_value(error.message());
        let line = text.get(offset..).and_then(|rest| rest.lines().next()).unwrap_or_default();
        if line.contains(['“', '”', '‘', '’', '\u{A0}']) {
            message += ". This line has a curly quote or a no-break space; type a plain one.";
        }
        Mistake::at(text, offset, message)
    })
}

/// The offset of the item, or else the key, or else the entry.
pub(crate) fn locate(text: &str, problem: &Problem) -> Option<usize> {
    let document = DeTable::parse(text).ok()?;
    let entry = document.get_ref().get(problem.table)?.get_ref().get(problem.index)?;
    let value = entry.get_ref().get(problem.fault.key);
    let item = value.zip(problem.fault.item).and_then(|(value, item)| value.get_ref().get(item));
    Some(item.or(value).unwrap_or(entry).span().start)
}
