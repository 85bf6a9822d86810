//! A mistake in a file, with its line.

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}: {message}")]
pub struct Mistake {
    pub line: usize,
    pub message: String,
}

impl Mistake {
    pub(crate) fn at(text: &str, offset: usize, message: impl Into<String>) -> Self {
        let line = 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
        Self { line, message: message.into() }
    }
}

/// serde's message without the value that it quotes.
pub(crate) fn without_value(message: &str) -> String {
    match message.rsplit_once(", expected ").filter(|_| message.starts_with("invalid ")) {
        Some((_, expected)) => format!("expected {expected}"),
        None => message.into(),
    }
}
