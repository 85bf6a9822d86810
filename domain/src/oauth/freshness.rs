//! How long a fetched document may be reused, by its cache headers.

use chrono::DateTime;

use crate::{Timestamp, web::WebReply};

/// How long a reply is reused if its headers do not say.
const DEFAULT_SECONDS: i64 = 5 * 60;
/// No reply is reused for longer than this, whatever its headers say.
const MAX_SECONDS: i64 = 24 * 60 * 60;
/// A larger number of seconds in a header counts as this one, so that no arithmetic overflows.
const MAX_HEADER_SECONDS: u64 = 1 << 31;

/// For how many more seconds a reply may be reused (RFC 9111, 4.2).
pub(super) fn seconds_fresh(reply: &WebReply, now: Timestamp) -> i64 {
    let age = parse_seconds(reply.header("age"));
    (lifetime_seconds(reply, now) - age).clamp(0, MAX_SECONDS)
}

/// For how many seconds the reply may be reused, counted from when its server made it.
fn lifetime_seconds(reply: &WebReply, now: Timestamp) -> i64 {
    let directives = cache_directives(reply);
    if directives.iter().any(|directive| directive == "no-store" || directive == "no-cache") {
        return 0;
    }
    let max_age = directives.iter().find_map(|directive| directive.strip_prefix("max-age="));
    if let Some(max_age) = max_age {
        return parse_seconds(max_age);
    }
    let expires = reply.header("expires");
    if expires.is_empty() {
        return DEFAULT_SECONDS;
    }
    // An `Expires` that is not a date, such as `0`, means that the reply has already expired.
    let Some(expires_at) = parse_date(expires) else {
        return 0;
    };
    let sent_at = parse_date(reply.header("date")).unwrap_or(now);
    (expires_at - sent_at).num_seconds()
}

/// The directives of every `Cache-Control` header, in lower case.
fn cache_directives(reply: &WebReply) -> Vec<String> {
    let mut directives = Vec::new();
    for (name, value) in &reply.headers {
        if name == "cache-control" {
            directives.extend(value.split(',').map(|directive| directive.trim().to_lowercase()));
        }
    }
    directives
}

/// Reads a number of seconds, which may be quoted. Anything else counts as zero.
fn parse_seconds(text: &str) -> i64 {
    let seconds: u64 = text.trim_matches('"').parse().unwrap_or(0);
    seconds.min(MAX_HEADER_SECONDS) as i64
}

fn parse_date(text: &str) -> Option<Timestamp> {
    let date = DateTime::parse_from_rfc2822(text).ok()?;
    Some(date.to_utc())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::at;

    fn reply_with(headers: &[(&str, &str)]) -> WebReply {
        let mut reply = WebReply::default();
        for &(name, value) in headers {
            reply.headers.push((name.to_owned(), value.to_owned()));
        }
        reply
    }

    #[test]
    fn cache_headers_set_its_life() {
        let expires_in_two_minutes = [
            ("date", "Mon, 04 Jan 2027 10:00:00 GMT"),
            ("expires", "Mon, 04 Jan 2027 10:02:00 GMT"),
        ];
        for (reply, seconds) in [
            (reply_with(&[]), 300),
            (reply_with(&[("cache-control", "public, Max-Age=60")]), 60),
            (reply_with(&[("cache-control", "max-age=60"), ("age", "45")]), 15),
            (reply_with(&[("cache-control", "max-age=60"), ("cache-control", "no-cache")]), 0),
            (reply_with(&[("cache-control", "max-age=99999999999")]), 86_400),
            (reply_with(&[("expires", "0")]), 0),
            (reply_with(&expires_in_two_minutes), 120),
        ] {
            assert_eq!(seconds_fresh(&reply, at(0)), seconds);
        }
    }
}
