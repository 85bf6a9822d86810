//! How long a fetched document may be reused, by its cache headers.

use crate::{Timestamp, web::WebReply};

const USUAL_SECONDS: i64 = 300;
const LONGEST_SECONDS: i64 = 86_400;

/// For how many seconds a reply may be reused (RFC 9111, 4.2).
pub(super) fn freshness(reply: &WebReply, now: Timestamp) -> i64 {
    let lines = reply.headers.iter().filter(|(name, _)| name == "cache-control");
    let directives: Vec<_> = lines
        .flat_map(|(_, line)| line.split(','))
        .map(|word| word.trim().to_lowercase())
        .collect();
    let seconds =
        |text: &str| text.trim_matches('"').parse::<u64>().map_or(0, |n| n.min(1 << 31) as i64);
    let date =
        |name| chrono::DateTime::parse_from_rfc2822(reply.header(name)).ok().map(|at| at.to_utc());
    let life = match directives.iter().find_map(|word| word.strip_prefix("max-age=")) {
        _ if directives.iter().any(|word| word == "no-store" || word == "no-cache") => 0,
        Some(max_age) => seconds(max_age),
        None if reply.header("expires").is_empty() => USUAL_SECONDS,
        None => {
            date("expires").map_or(0, |until| (until - date("date").unwrap_or(now)).num_seconds())
        }
    };
    (life - seconds(reply.header("age"))).clamp(0, LONGEST_SECONDS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::at;

    #[test]
    fn cache_headers_set_its_life() {
        for (headers, seconds) in [
            (&[][..], 300),
            (&[("cache-control", "public, Max-Age=60")], 60),
            (&[("cache-control", "max-age=60"), ("age", "45")], 15),
            (&[("cache-control", "max-age=60"), ("cache-control", "no-cache")], 0),
            (&[("cache-control", "max-age=99999999999")], 86_400),
            (&[("expires", "0")], 0),
            (
                &[
                    ("date", "Mon, 04 Jan 2027 10:00:00 GMT"),
                    ("expires", "Mon, 04 Jan 2027 10:02:00 GMT"),
                ],
                120,
            ),
        ] {
            let headers = headers
                .iter()
                .map(|(name, value): &(&str, &str)| (name.to_string(), value.to_string()))
                .collect();
            assert_eq!(freshness(&WebReply { headers, ..WebReply::default() }, at(0)), seconds);
        }
    }
}
