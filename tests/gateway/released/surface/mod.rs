//! Nothing that `tests/fixtures/surface` lists may be lost. Anything may be added.

mod catalog;
mod commands;
mod routes;
mod schemas;
mod variables;

use std::{fs, path::Path};

fn recording(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/surface");
    let recorded = fs::read_to_string(folder.join(name)).unwrap();
    assert!(!recorded.trim().is_empty(), "{name} is empty");
    recorded
}

/// Whether `line` has each word of `wanted`, among any others and in any order.
fn has_words(line: &str, wanted: &str) -> bool {
    let present = words(line);
    words(wanted).iter().all(|word| present.contains(word))
}

/// A metric's name and each of its labels count as a word.
fn words(line: &str) -> Vec<&str> {
    let separates = |character: char| character.is_whitespace() || "{},".contains(character);
    line.split(separates).filter(|word| !word.is_empty()).collect()
}
