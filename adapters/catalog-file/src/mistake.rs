//! A mistake in a file, with its line.

/// What is wrong with a file, and on which line, counted from 1.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}: {message}")]
pub struct Mistake {
    pub line: usize,
    pub message: String,
}

impl Mistake {
    /// A mistake at the byte `offset` of `text`.
    pub(crate) fn at(text: &str, offset: usize, message: impl Into<String>) -> Self {
        let lines_before = text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
        Self { line: lines_before + 1, message: message.into() }
    }
}

/// Removes the value that one of serde's messages quotes, since it may be a secret.
pub(crate) fn without_value(message: &str) -> String {
    let quotes_value = message.starts_with("invalid ");
    if quotes_value && let Some((_, expected)) = message.rsplit_once(", expected ") {
        return format!("expected {expected}");
    }
    message.into()
}
