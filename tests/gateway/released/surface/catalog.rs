//! The catalog's keys and presets.

use std::fs;

use super::recording;
use crate::{
    released::format_1::fixture,
    support::{Installation, assert_contains},
};

const TABLES: [&str; 6] =
    ["organization", "team", "integration", "repository", "agent", "template"];

/// The storage fixture's catalog uses every key, and every word that a key takes.
#[test]
fn every_catalog_key_is_still_known() {
    let catalog = fs::read_to_string(fixture("catalog.toml")).unwrap();
    let installation = Installation::empty();
    installation.apply(&catalog);

    // That proves something only as long as a key that is not known is refused.
    for table in TABLES {
        let heading = format!("[[{table}]]\n");
        let mistaken = catalog.replacen(&heading, &format!("{heading}unheard_of = 1\n"), 1);
        installation.write("mistaken.toml", &mistaken);
        assert_contains(&installation.run(&["apply", "mistaken.toml"]).failure(), "unheard_of");
    }
}

#[test]
fn every_preset_is_still_known() {
    let installation = Installation::empty();
    installation.apply(&recording("presets.toml"));

    let unknown = r#"integration = [{ name = "unknown", preset = "unheard-of" }]"#;
    installation.write("mistaken.toml", unknown);
    assert_contains(&installation.run(&["apply", "mistaken.toml"]).failure(), "preset");
}
