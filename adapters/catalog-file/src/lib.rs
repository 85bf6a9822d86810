//! Reads what `postern apply` is given: a catalog in TOML, or the JSON that an MCP client keeps.
//!
//! This crate imports `domain` and its parsers. An error repeats no value, which may be a secret.

mod client_json;
mod mistake;
mod toml_catalog;

use std::path::Path;

pub use mistake::Mistake;
use postern_domain::catalog::{Catalog, Problem};

pub const MAX_FILE_BYTES: u64 = 4 << 20;

#[derive(Debug)]
pub struct CatalogFile {
    pub catalog: Catalog,
    text: String,
    /// Where each integration starts, if the file is JSON.
    servers: Option<Vec<usize>>,
}

impl CatalogFile {
    /// Relative paths in the file are taken from `folder`.
    pub fn parse(bytes: &[u8], folder: &Path) -> Result<Self, Mistake> {
        let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
        if let Some(offset) =
            text.find(['\u{FFFD}', '\0']).filter(|_| damaged || text.contains('\0'))
        {
            return Err(Mistake::at(
                &text,
                offset,
                "this is not UTF-8 text. Save the file as UTF-8.",
            ));
        }
        // It is more likely a failed export than a wish to have `--prune` remove everything.
        if text.trim().is_empty() {
            return Err(Mistake::at(&text, 0, "the file is empty"));
        }
        // No TOML document starts with either.
        let (mut catalog, servers) = if text.trim_start().starts_with(['{', '/']) {
            let (catalog, servers) = client_json::parse(&text, folder)?;
            (catalog, Some(servers))
        } else {
            (toml_catalog::parse(&text)?, None)
        };
        catalog.anchor(folder);
        let mut file = Self { catalog, text: text.into(), servers };
        let presets = toml_catalog::parse(include_str!("../presets.toml"))?.integrations;
        file.catalog.fill_presets(&presets).map_err(|problem| file.place(&problem))?;
        Ok(file)
    }

    /// Finds the line of a problem that the domain found.
    pub fn place(&self, problem: &Problem) -> Mistake {
        let offset = match &self.servers {
            Some(servers) => servers.get(problem.index).copied(),
            None => toml_catalog::locate(&self.text, problem),
        };
        Mistake::at(&self.text, offset.unwrap_or(0), problem.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOML: &str = "[[integration]]\nname = \"files\"\ncommand = [\"serve\", \"${ROOT}\"]\n";
    const JSON: &str = r#"{"mcpServers": {"files": {"command": "serve", "args": ["${ROOT}"]}}}"#;

    fn read(bytes: impl AsRef<[u8]>) -> Result<Catalog, Mistake> {
        let file = CatalogFile::parse(bytes.as_ref(), Path::new("/srv"))?;
        Catalog::default().apply(&file.catalog, false).map_err(|problem| file.place(&problem))?;
        Ok(file.catalog)
    }

    #[test]
    fn every_way_to_save_a_file_gives_the_same_catalog() {
        let utf16 = "\u{FEFF}".encode_utf16().chain(JSON.encode_utf16());
        let vs_code = "// Mine\n{\"servers\": {\"files\": {\"type\": \"stdio\", /* why */\n\
                       \"command\": \"serve\", \"args\": [\"${env:ROOT}\",],},}}";
        for bytes in [
            format!("\u{FEFF}{}", TOML.replace('\n', "\r\n")).into_bytes(),
            JSON.into(),
            utf16.flat_map(u16::to_le_bytes).collect(),
            vs_code.into(),
        ] {
            assert_eq!(read(bytes).unwrap(), read(TOML).unwrap());
        }
    }

    #[test]
    fn a_mistake_names_its_line_and_repeats_no_value() {
        for (text, line, names) in [
            (format!("{TOML}colour = \"hunter2\""), 4, "colour"),
            (format!("{TOML}timeout_seconds = \"hunter2\""), 4, "expected"),
            (format!("{TOML}\nteams = [\"nobody\"]"), 5, "nobody"),
            (format!("{TOML}{TOML}"), 5, "twice"),
            ("\n".into(), 1, "empty"),
            (format!("{TOML}cwd = “hunter2”"), 4, "curly"),
            (
                "{\"servers\": {\n\"a\": {\"env\": \"hunter2\", \"command\": \"x\"}}}".into(),
                2,
                "expected",
            ),
            ("{\"servers\": {\n\n\"a\": {\"url\": \"hunter2\"}}}".into(), 3, "https://"),
            ("{\"a\":".repeat(100_000), 1, ""),
            (format!("a = {}", "[".repeat(100_000)), 1, ""),
        ] {
            let mistake = read(text).unwrap_err();
            assert_eq!(mistake.line, line, "{mistake}");
            assert!(
                mistake.message.contains(names) && !mistake.message.contains("hunter2"),
                "{mistake}"
            );
        }
    }
}
