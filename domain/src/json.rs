//! JSON as other programs write it. A number keeps its text, so that no digit is lost.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Number, Value};

const REPLACEMENT_ESCAPE: &str = r"\ufffd";
/// The length of `\uXXXX`.
const ESCAPE_BYTES: usize = 6;
/// serde_json parses nothing that is nested deeper.
const MAX_DEPTH: usize = 127;

/// The elements of an array. Any other value has none.
pub(crate) fn elements(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// The values of a member that may be a list, a single value or left out.
pub(crate) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        single => std::slice::from_ref(single),
    }
}

/// Parses JSON, with a replacement character for each half of a surrogate pair that stands alone.
/// JavaScript writes one whenever it has cut a string in the middle of an emoji.
pub fn parse_leniently<T: DeserializeOwned>(text: &str) -> Option<T> {
    match serde_json::from_str(text) {
        Ok(value) => Some(value),
        Err(_) => serde_json::from_str(&replace_lone_surrogates(text)).ok(),
    }
}

/// JSON without the space between its tokens, and with no character escaped that need not be. That is
/// what parsing and writing it would give, without the tree in between. It is `None` if it is not JSON.
pub fn compact(text: &str) -> Option<String> {
    serde_json::from_str::<IgnoredAny>(text).ok()?;
    let mut compact = String::with_capacity(text.len());
    let mut depth = 0;
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let length = if first == '"' { string_length(rest)? } else { first.len_utf8() };
        let (token, after) = rest.split_at(length);
        rest = after;
        match first {
            '[' | '{' if depth == MAX_DEPTH => return None,
            '[' | '{' => depth += 1,
            ']' | '}' => depth -= 1,
            _ => {}
        }
        if token.contains('\\') {
            compact.push_str(&Value::String(parse_leniently(token)?).to_string());
        } else if !first.is_ascii_whitespace() {
            compact.push_str(token);
        }
    }
    Some(compact)
}

/// The bytes of the string that `json` begins with, its quotes included.
fn string_length(json: &str) -> Option<usize> {
    let mut position = 1;
    loop {
        match json.as_bytes().get(position)? {
            b'"' => return Some(position + 1),
            b'\\' => position += 2,
            _ => position += 1,
        }
    }
}

fn replace_lone_surrogates(text: &str) -> String {
    let mut mended = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find('\\') {
        let (before, escape) = rest.split_at(start);
        mended.push_str(before);
        let next_unit = escape.get(ESCAPE_BYTES..).and_then(escaped_unit);
        let length = match (escaped_unit(escape), next_unit) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 2 * ESCAPE_BYTES,
            (Some(0xD800..=0xDFFF), _) => {
                mended.push_str(REPLACEMENT_ESCAPE);
                rest = &escape[ESCAPE_BYTES..];
                continue;
            }
            // The second of two backslashes starts no escape.
            _ if escape.starts_with(r"\\") => 2,
            _ => 1,
        };
        mended.push_str(&escape[..length]);
        rest = &escape[length..];
    }
    mended.push_str(rest);
    mended
}

/// The UTF-16 code unit of the `\uXXXX` at the start of `text`.
fn escaped_unit(text: &str) -> Option<u16> {
    let digits = text.get(..ESCAPE_BYTES)?.strip_prefix(r"\u")?;
    u16::from_str_radix(digits, 16).ok()
}

/// The number as a program reads it that has only 64-bit integers and floats.
pub fn rounded(number: &Number) -> Number {
    if number.is_u64() || number.is_i64() {
        return number.clone();
    }
    number.as_f64().and_then(Number::from_f64).unwrap_or_else(|| number.clone())
}

/// The usual spelling of a number, such as `1.5` for `1.50`, unless that would lose a digit.
pub fn canonical(number: &Number) -> Number {
    let mantissa = number.as_str().split(['e', 'E']).next().unwrap_or_default();
    let digits = mantissa.bytes().filter(u8::is_ascii_digit).count();
    if digits <= f64::DIGITS as usize { rounded(number) } else { number.clone() }
}

/// Replaces every number in `value`.
pub fn map_numbers(value: &mut Value, map: fn(&Number) -> Number) {
    match value {
        Value::Number(number) => *number = map(number),
        Value::Array(items) => items.iter_mut().for_each(|item| map_numbers(item, map)),
        Value::Object(members) => members.values_mut().for_each(|item| map_numbers(item, map)),
        Value::Null | Value::Bool(_) | Value::String(_) => {}
    }
}

/// Whether `value` holds a number, such as `1e999`, that is beyond the range of a float.
pub fn has_infinite_number(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.as_f64().is_none(),
        Value::Array(items) => items.iter().any(has_infinite_number),
        Value::Object(members) => members.values().any(has_infinite_number),
        Value::Null | Value::Bool(_) | Value::String(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn half_a_surrogate_pair_becomes_a_replacement_character() {
        for (json, text) in [
            (r#""cut \ud83c""#, "cut \u{FFFD}"),
            (r#""\udf89 cut""#, "\u{FFFD} cut"),
            (r#""\ud83c\ud83c\udf89""#, "\u{FFFD}🎉"),
            (r#""\uD83C\n\u00e9""#, "\u{FFFD}\né"),
            (r#""\\ud83c \ud83c""#, "\\ud83c \u{FFFD}"),
        ] {
            assert_eq!(parse_leniently::<String>(json).as_deref(), Some(text), "{json}");
        }
        assert_eq!(parse_leniently::<Value>(r#"{"a": NaN}"#), None);
    }

    #[test]
    fn a_number_is_respelled_only_where_no_digit_is_lost() {
        for (given, as_canonical, as_rounded) in [
            ("7", "7", "7"),
            ("1.50", "1.5", "1.5"),
            ("1e3", "1000.0", "1000.0"),
            ("10000000000000000000001", "10000000000000000000001", "1e+22"),
            ("0.10000000000000000001", "0.10000000000000000001", "0.1"),
            ("1e+999", "1e+999", "1e+999"),
        ] {
            let number: Number = given.parse().unwrap();
            assert_eq!(canonical(&number).as_str(), as_canonical);
            assert_eq!(rounded(&number).as_str(), as_rounded);
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_utf_16_reads_as_its_lossy_decoding(
            units in prop::collection::vec(prop_oneof![0xD7FEu16..0xE001, Just(0x5C)], 0..8),
        ) {
            let escapes: String = units.iter().map(|unit| format!(r"\u{unit:04x}")).collect();
            let parsed = parse_leniently::<String>(&format!("\"{escapes}\""));
            prop_assert_eq!(parsed, Some(String::from_utf16_lossy(&units)));
        }

        #[test]
        fn text_without_a_surrogate_is_left_alone(text in r#"[\\u0-9a-cé"]{0,16}"#) {
            prop_assert_eq!(replace_lone_surrogates(&text), text);
        }
    }

    #[test]
    fn compact_json_is_what_parsing_and_writing_gives() {
        let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
        for text in [
            " { \"a b\" : [ 1.50 , true , null ] ,\r\n\t\"é\" : { } } ",
            r#"["\u00e9\/", "\"", "\\", "a\nb", "\udb40\udc41", "\ud83d"]"#,
            "[1 2]",
            "[tr ue]",
            "{\"a\":1} x",
            "[\"a",
            "\u{FEFF}[]",
            &nested(127),
            &nested(128),
        ] {
            let written = parse_leniently::<Value>(text).map(|value| value.to_string());
            assert_eq!(compact(text), written, "{text}");
        }
    }
}
