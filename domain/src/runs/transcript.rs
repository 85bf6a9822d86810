//! A step's log: what it prints, made fit for people to read while it comes.

use serde_json::Value;

use super::{Usage, agent_events, usage};
use crate::{
    catalog::Prices,
    secret::{Secret, redact},
    text::plain_terminal_text,
};

const MAX_LOG_BYTES: usize = 256 * 1024;
const CUT_NOTICE: &str = "[Only the last 256 KiB are kept.]\n";
/// How each of Postern's own lines begins.
const NOTE: &str = "[Postern] ";
const NEW_ATTEMPT: &str = "[Postern] Attempt ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Only whole lines enter it, so that no secret is split before it can be masked.
#[derive(Debug, Default)]
pub struct Transcript {
    text: String,
    secrets: Vec<Secret>,
    /// Whether standard output may be an agent's stream of JSON events.
    reads_events: bool,
    /// Whether an agent's message has been shown, which its last event would repeat.
    has_message: bool,
    /// For each stream, the line that has not ended yet.
    open_lines: [Vec<u8>; 2],
    /// All of standard output, from which the cost is read.
    stdout: Vec<u8>,
}

impl Transcript {
    /// Goes on from the log of the step's earlier attempts.
    pub fn after(earlier: String, attempt: u32) -> Self {
        let mut transcript = Self { text: earlier, ..Self::default() };
        if !transcript.text.is_empty() {
            transcript.append(&format!("\n{NEW_ATTEMPT}{attempt} begins.\n"));
        }
        transcript
    }

    /// The part of a log that the latest attempt wrote.
    pub(super) fn of_latest_attempt(log: &str) -> &str {
        log.rfind(NEW_ATTEMPT).map_or(log, |start| &log[start..])
    }

    /// Masks these from now on: line by line, and as JSON spells them too.
    pub fn mask(&mut self, secrets: &[Secret]) {
        for secret in secrets {
            let quoted = Value::from(secret.expose()).to_string();
            self.secrets.push(Secret::new(&quoted[1..quoted.len() - 1]));
            self.secrets.extend(secret.expose().lines().map(Secret::new));
        }
    }

    /// What follows is the step's own command. Whatever its setup printed says nothing of its cost.
    pub fn begin_command(&mut self, is_agent: bool) {
        self.end_lines();
        self.stdout.clear();
        self.reads_events = is_agent;
    }

    pub fn push(&mut self, stream: Stream, bytes: &[u8]) {
        if stream == Stream::Stdout {
            self.stdout.extend_from_slice(bytes);
        }
        let open_line = &mut self.open_lines[stream as usize];
        let Some(last_newline) = bytes.iter().rposition(|byte| *byte == b'\n') else {
            return open_line.extend_from_slice(bytes);
        };
        let (ended, rest) = bytes.split_at(last_newline + 1);
        let mut lines = std::mem::replace(open_line, rest.to_vec());
        lines.extend_from_slice(ended);
        self.show(stream, &String::from_utf8_lossy(&lines));
    }

    /// Shows the lines that their program never ended.
    pub fn end_lines(&mut self) {
        for stream in [Stream::Stdout, Stream::Stderr] {
            if !self.open_lines[stream as usize].is_empty() {
                self.push(stream, b"\n");
            }
        }
    }

    /// Adds a line of Postern's own.
    pub fn note(&mut self, line: &str) {
        self.append(&self.cleaned(&format!("{NOTE}{line}\n")));
    }

    /// The log, or its end after a notice that it was cut.
    pub fn text(&self) -> String {
        if self.text.len() <= MAX_LOG_BYTES {
            return self.text.clone();
        }
        format!("{CUT_NOTICE}{}", last_bytes(&self.text, MAX_LOG_BYTES - CUT_NOTICE.len()))
    }

    pub fn usage(&self, prices: Option<Prices>) -> Usage {
        Usage::read(&String::from_utf8_lossy(&self.stdout), prices)
    }

    /// Whether the agent got as far as to say what it used in all.
    pub fn has_totals(&self) -> bool {
        usage::parse_events(&String::from_utf8_lossy(&self.stdout)).iter().any(usage::has_totals)
    }

    /// `text` without colour codes or secrets.
    pub fn cleaned(&self, text: &str) -> String {
        redact(&plain_terminal_text(text), &self.secrets)
    }

    fn show(&mut self, stream: Stream, lines: &str) {
        if stream == Stream::Stderr || !self.reads_events || !lines.contains("\"type\"") {
            return self.append(&self.cleaned(lines));
        }
        for line in lines.split_inclusive('\n') {
            let Some(entries) = agent_events::read(line, self.has_message) else {
                self.append(&self.cleaned(line));
                continue;
            };
            for entry in entries {
                self.has_message |= entry.is_message();
                self.append(&entry.show(|text| self.cleaned(text)));
            }
        }
    }

    fn append(&mut self, text: &str) {
        self.text.push_str(text);
        // It is cut seldom, and never to less than the limit, so that `text` still knows of the cut.
        if self.text.len() > 3 * MAX_LOG_BYTES {
            self.text = last_bytes(&self.text, 2 * MAX_LOG_BYTES).to_owned();
        }
    }
}

/// At most `max` bytes from the end of `text`.
pub(super) fn last_bytes(text: &str, max: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max))..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::seeded;

    const SECRET: &str = "sk-\"0123456789\nsecond-line";

    fn of_agent() -> Transcript {
        let mut transcript = Transcript::default();
        transcript.mask(&[Secret::new(SECRET)]);
        transcript.begin_command(true);
        transcript
    }

    #[test]
    fn a_line_is_shown_once_it_has_ended_and_streams_do_not_mix_within_one() {
        let mut transcript = of_agent();
        transcript.push(Stream::Stdout, b"one\ntw");
        transcript.push(Stream::Stderr, b"\x1b[31mred\x1b[0m\n");
        assert_eq!(transcript.text(), "one\nred\n");
        transcript.push(Stream::Stdout, b"o \xff");
        transcript.end_lines();
        assert_eq!(transcript.text(), "one\nred\ntwo \u{fffd}\n");
    }

    #[test]
    fn only_an_agents_events_are_shown_as_messages() {
        let event =
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": "Hi"}});
        for (is_agent, shown) in [(true, "Hi\n".to_owned()), (false, format!("{event}\n"))] {
            let mut transcript = Transcript::default();
            transcript.begin_command(is_agent);
            transcript.push(Stream::Stdout, format!("{event}\n").as_bytes());
            assert_eq!(transcript.text(), shown);
        }
    }

    #[test]
    fn a_long_log_keeps_its_end_and_says_so() {
        let mut transcript = Transcript::after("first\n".into(), 2);
        assert_eq!(
            Transcript::of_latest_attempt(&transcript.text()),
            "[Postern] Attempt 2 begins.\n"
        );
        for _ in 0..20 {
            transcript.push(Stream::Stderr, format!("{}\n", "é".repeat(50_000)).as_bytes());
        }
        transcript.note("The end.");
        let text = transcript.text();
        assert!(text.len() <= MAX_LOG_BYTES && text.starts_with(CUT_NOTICE));
        assert!(text.ends_with("é\n[Postern] The end.\n"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_secret_is_shown_however_it_is_cut_into_chunks(size in 1..40_usize, padding in 1900..2100_usize) {
            let output = format!("{}{SECRET}", "x".repeat(padding));
            let call = json!({"type": "tool_use", "name": "Bash", "input": {"command": output}});
            let event = json!({"type": "assistant", "message": {"content": [call]}});
            let printed = format!("{SECRET}\n{event}\n{}\n", json!({"key": SECRET}));
            let mut transcript = of_agent();
            for chunk in printed.as_bytes().chunks(size) {
                transcript.push(Stream::Stdout, chunk);
                let text = transcript.text();
                prop_assert!(!text.contains("sk-") && !text.contains("second-line"), "{}", text);
            }
        }
    }
}
