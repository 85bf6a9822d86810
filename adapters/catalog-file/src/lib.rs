//! Reads what `postern apply` is given: a catalog in TOML, or an MCP client's list of servers.
//!
//! This crate imports `application`, `domain` and its parsers. An error repeats no value, which may be a secret.

mod client;
mod format;
mod mistake;
mod origin;
mod print;
mod toml_catalog;

use std::path::Path;

pub use format::Toml;
pub use mistake::Mistake;
pub use origin::Origin;
use postern_domain::catalog::{Catalog, Problem};

/// The size of the largest file that is read: 4 MiB.
pub const MAX_FILE_BYTES: u64 = 4 << 20;

const PRESETS: &str = include_str!("../presets.toml");

/// A parsed file, which keeps its text so that a problem found later can be given a line.
#[derive(Debug)]
pub struct CatalogFile {
    pub catalog: Catalog,
    /// Where the catalog will not do what the file seems to say. Each is a sentence.
    pub warnings: Vec<String>,
    text: String,
    format: Format,
}

#[derive(Debug)]
enum Format {
    Toml,
    Client {
        /// Where in the text each integration starts.
        offsets: Vec<usize>,
    },
}

impl CatalogFile {
    /// Parses text that has no file name. Relative paths in it are taken from `folder`.
    pub fn parse(bytes: &[u8], folder: &Path) -> Result<Self, Mistake> {
        Self::parse_from(bytes, Origin { folder, file_name: "", environment: &|_| None })
    }

    /// Parses a file of any format, and fills in its presets.
    pub fn parse_from(bytes: &[u8], origin: Origin<'_>) -> Result<Self, Mistake> {
        let text = decode(bytes)?;
        // An empty file is more likely a failed export than a wish to have `--prune` remove
        // everything.
        if text.trim().is_empty() {
            return Err(Mistake::at(&text, 0, "the file is empty"));
        }

        let mut file = if let Some(servers) = client::parse(&text, origin)? {
            let format = Format::Client { offsets: servers.offsets };
            Self { catalog: servers.catalog, warnings: servers.warnings, text, format }
        } else {
            let mut catalog = toml_catalog::parse(&text)?;
            catalog.anchor(origin.folder);
            let mut warnings = toml_catalog::missing_folders(&catalog);
            warnings.extend(toml_catalog::edits_after_approval(&catalog));
            Self { catalog, warnings, text, format: Format::Toml }
        };

        let presets = toml_catalog::parse(PRESETS)?.integrations;
        file.catalog.fill_presets(&presets).map_err(|problem| file.place(&problem))?;
        Ok(file)
    }

    /// Whether this is an MCP client's own file, which says less than a catalog can.
    pub fn is_from_client(&self) -> bool {
        !matches!(self.format, Format::Toml)
    }

    /// Finds the line of a problem that the domain found.
    pub fn place(&self, problem: &Problem) -> Mistake {
        let offset = match &self.format {
            Format::Client { offsets } => offsets.get(problem.index).copied(),
            Format::Toml => toml_catalog::locate(&self.text, problem),
        };
        Mistake::at(&self.text, offset.unwrap_or(0), problem.to_string())
    }
}

/// Decodes UTF-8, or UTF-16 that starts with a byte order mark.
fn decode(bytes: &[u8]) -> Result<String, Mistake> {
    let (text, _encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        let offset = text.find([char::REPLACEMENT_CHARACTER, '\0']).unwrap_or(0);
        return Err(Mistake::at(&text, offset, "this is not UTF-8 text. Save the file as UTF-8."));
    }
    Ok(text.into_owned())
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
        for (text, line, expected) in [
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
            assert!(mistake.message.contains(expected), "{mistake}");
            assert!(!mistake.message.contains("hunter2"), "{mistake}");
        }
    }
}
