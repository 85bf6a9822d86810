//! Cleaning of text that other people wrote, before a model or a person reads it.

use icu_properties::{
    CodePointMapData, CodePointSetData,
    props::{DefaultIgnorableCodePoint, GeneralCategory},
};
use serde_json::Value;

/// Whether a model would read this character while a person would not see it.
pub fn is_invisible(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_control();
    }
    let category = CodePointMapData::<GeneralCategory>::new().get(c);
    let has_invisible_category = matches!(
        category,
        GeneralCategory::Control
            | GeneralCategory::Format
            | GeneralCategory::PrivateUse
            | GeneralCategory::LineSeparator
            | GeneralCategory::ParagraphSeparator
    );
    has_invisible_category || CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c)
}

/// Reduces `text` to one line of at most `max` code points, with nothing invisible.
pub fn clean_name(text: &str, max: usize) -> String {
    let spaced = text.chars().map(|c| if matches!(c, '\n' | '\t') { ' ' } else { c });
    let visible: String = spaced.filter(|c| !is_invisible(*c)).collect();
    clip(visible.trim(), max).trim_end().to_owned()
}

/// Drops everything invisible but line breaks and tabs.
pub fn clean_description(text: &str) -> String {
    text.chars().filter(|c| matches!(c, '\n' | '\t') || !is_invisible(*c)).collect()
}

/// Drops the tag block and the bidirectional overrides. Joiners stay, since real text needs them.
pub fn clean_data(text: &str) -> String {
    if is_clean_data(text) {
        return text.to_owned();
    }
    text.chars().filter(|c| !is_hidden_in_data(*c)).collect()
}

/// Whether [`clean_data`] would leave `text` as it is.
pub(crate) fn is_clean_data(text: &str) -> bool {
    text.is_ascii() || !text.contains(is_hidden_in_data)
}

fn is_hidden_in_data(c: char) -> bool {
    is_tag(c) || is_bidirectional_override(c)
}

/// Whether `c` is in Unicode's tag block, which holds an invisible copy of ASCII.
fn is_tag(c: char) -> bool {
    matches!(c, '\u{E0000}'..='\u{E007F}')
}

/// Whether `c` embeds, overrides or isolates a direction of writing, and so can reorder text.
fn is_bidirectional_override(c: char) -> bool {
    matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Cleans every string and key in `value`.
pub fn clean_json(value: Value, clean: impl Fn(&str) -> String + Copy) -> Value {
    match value {
        Value::String(text) => clean(&text).into(),
        Value::Array(items) => items.into_iter().map(|item| clean_json(item, clean)).collect(),
        Value::Object(map) => {
            map.into_iter().map(|(key, item)| (clean(&key), clean_json(item, clean))).collect()
        }
        other => other,
    }
}

/// Whether a search for `part` finds `text`, whatever the case of their letters.
pub fn contains(text: &str, part: &str) -> bool {
    text.to_lowercase().contains(&part.to_lowercase())
}

/// The first `max` code points of `text`.
pub fn clip(text: &str, max: usize) -> &str {
    match text.char_indices().nth(max) {
        Some((end, _)) => &text[..end],
        None => text,
    }
}

/// What a terminal would leave standing of `text`: no colour or other escape codes, and of a line that
/// was redrawn, as a progress bar is, only its last state.
pub fn plain_terminal_text(text: &str) -> String {
    let mut pieces = text.split('\x1b');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    plain.extend(pieces.map(after_escape_code));
    if plain.contains('\r') {
        let last_state = |line: &'_ str| {
            line.rsplit('\r').find(|state| !state.is_empty()).unwrap_or_default().to_owned()
        };
        plain = Vec::from_iter(plain.split('\n').map(last_state)).join("\n");
    }
    plain.retain(|c| !c.is_ascii_control() || c == '\n' || c == '\t');
    plain
}

/// What follows the code that `text` begins with, where `text` follows an escape character (ECMA-48).
fn after_escape_code(text: &str) -> &str {
    if let Some(command) = text.strip_prefix(']') {
        return command.find(['\x07', '\n']).map_or("", |end| &command[end..]);
    }
    let last = match text.strip_prefix('[') {
        Some(sequence) => sequence.trim_start_matches(|c| matches!(c, ' '..='?')),
        None => text.trim_start_matches(|c| matches!(c, ' '..='/')),
    };
    last.strip_prefix(|c| matches!(c, '0'..='~')).unwrap_or(last)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn a_terminals_codes_are_removed() {
        for (printed, plain) in [
            ("\x1b[1;31mFAIL\x1b[0m é\n", "FAIL é\n"),
            ("\x1b[38:2::1:2:3mx\x1b(B\x1b[m\x1b[?25l", "x"),
            ("\x1b]8;;https://a.test\x1b\\link\x1b]8;;\x07!", "link!"),
            ("10%\r50%\r100%\r\nnext\r\n", "100%\nnext\n"),
            ("a\0b\x08\tc\x1b\nd\x1b", "ab\tc\nd"),
        ] {
            assert_eq!(plain_terminal_text(printed), plain, "{printed:?}");
        }
    }

    #[test]
    fn names_lose_what_data_keeps() {
        for (text, name, data) in [
            ("a\u{200B}b", "ab", "a\u{200B}b"),
            ("👩\u{200D}💻", "👩💻", "👩\u{200D}💻"),
            ("a\u{202E}b\u{2066}", "ab", "ab"),
            ("a\u{E0041}b", "ab", "ab"),
            (" a\nb\u{7}", "a b", " a\nb\u{7}"),
            ("\u{E000}é\u{3164}", "é", "\u{E000}é\u{3164}"),
        ] {
            assert_eq!(clean_name(text, 9), name);
            assert_eq!(clean_data(text), data);
        }
        assert_eq!(clean_name("😀😀😀", 2), "😀😀");
    }

    /// Invisible characters, written out from the Unicode charts so that the test does not lean on
    /// the tables under test.
    const HIDDEN: [std::ops::RangeInclusive<char>; 12] = [
        '\0'..='\u{1F}',
        '\u{7F}'..='\u{9F}',
        '\u{AD}'..='\u{AD}',
        '\u{115F}'..='\u{1160}',
        '\u{200B}'..='\u{200F}',
        '\u{2028}'..='\u{202E}',
        '\u{2060}'..='\u{206F}',
        '\u{E000}'..='\u{F8FF}',
        '\u{FE00}'..='\u{FE0F}',
        '\u{FEFF}'..='\u{FEFF}',
        '\u{E0000}'..='\u{E0FFF}',
        '\u{F0000}'..='\u{FFFFD}',
    ];

    proptest! {
        #![proptest_config(seeded())]
        #[test]
        fn no_invisible_character_survives_in_a_name(
            chars in prop::collection::vec(
                prop_oneof![any::<char>(), prop::char::ranges(HIDDEN.to_vec().into())], 0..60),
            max in 0..40usize,
        ) {
            let name = clean_name(&String::from_iter(chars), max);
            prop_assert!(name.chars().all(|c| HIDDEN.iter().all(|range| !range.contains(&c))));
            prop_assert!(name.chars().count() <= max);
            prop_assert_eq!(clean_name(&name, max), name);
        }
    }
}
