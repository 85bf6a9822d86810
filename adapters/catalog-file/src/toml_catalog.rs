//! Postern's own format.

use postern_domain::catalog::{Catalog, Problem};
use toml::de::DeTable;

use crate::mistake::{Mistake, without_value};

/// What word processors and web pages put in place of a plain quote or space.
const LOOKALIKES: [char; 5] = ['“', '”', '‘', '’', '\u{A0}'];

pub(crate) fn parse(text: &str) -> Result<Catalog, Mistake> {
    toml::from_str(text).map_err(|error| explain(text, &error))
}

fn explain(text: &str, error: &toml::de::Error) -> Mistake {
    let offset = error.span().map_or(0, |span| span.start);
    let mut message = without_value(error.message());
    let rest_of_line = text.get(offset..).and_then(|rest| rest.lines().next()).unwrap_or_default();
    if rest_of_line.contains(LOOKALIKES) {
        message += ". This line has a curly quote or a no-break space; type a plain one.";
    }
    Mistake::at(text, offset, message)
}

/// A warning for each `cwd` that is no folder here. This is not a mistake, since a catalog may be
/// applied from another machine than the one that serves it.
pub(crate) fn missing_folders(catalog: &Catalog) -> Vec<String> {
    let mut warnings = Vec::new();
    for integration in &catalog.integrations {
        if integration.cwd_required
            && let Some(cwd) = &integration.cwd
            && !cwd.is_dir()
        {
            warnings.push(format!(
                "integration `{}`: its `cwd`, {}, is no folder on this machine. \
                 It will not start on a server that lacks the folder",
                integration.name,
                cwd.display()
            ));
        }
    }
    warnings
}

/// A warning for each template whose runs may have to be approved twice.
pub(crate) fn edits_after_approval(catalog: &Catalog) -> impl Iterator<Item = String> {
    catalog.templates.iter().filter_map(|template| {
        Some(format!(
            "template `{}`: step `{}` can edit after the last human step, which then asks again. \
             Put it before that step, or give a shell step `edits = false`",
            template.name,
            template.edits_after_approval()?.id
        ))
    })
}

/// The offset of the list item that `problem` is about, or else of its key, or else of its entry.
pub(crate) fn locate(text: &str, problem: &Problem) -> Option<usize> {
    let document = DeTable::parse(text).ok()?;
    let table = document.get_ref().get(problem.table)?;
    let entry = table.get_ref().get(problem.index)?;
    let Some(value) = entry.get_ref().get(problem.fault.key) else {
        return Some(entry.span().start);
    };
    let item = problem.fault.item.and_then(|index| value.get_ref().get(index));
    Some(item.unwrap_or(value).span().start)
}
