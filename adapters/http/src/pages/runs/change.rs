//! A run's change as its page shows it: the list of files, and one part of the diff.

use postern_domain::runs::{Diff, FileDiff, Piece, visible};

use crate::pages::kit::{Here, grouped};

/// The parameter that names a part, counted from 1.
const PART: &str = "part";

pub(super) struct ChangeView<'a> {
    pub files: Vec<FileDiff<'a>>,
    parts: Vec<Vec<Piece>>,
    /// For each file, the part in which it begins.
    first_parts: Vec<usize>,
    /// Counted from 0.
    shown: usize,
    here: Here,
}

pub(super) struct Line {
    /// The CSS class that gives the colour.
    pub class: &'static str,
    pub text: String,
}

impl<'a> ChangeView<'a> {
    pub fn new(diff: Diff<'a>, here: &Here) -> Self {
        let parts = diff.pages();
        let mut first_parts = Vec::new();
        for (part, pieces) in parts.iter().enumerate() {
            first_parts.extend(pieces.iter().filter(|piece| piece.lines.start == 0).map(|_| part));
        }
        let asked = here.get(PART).parse::<usize>().unwrap_or(1);
        let shown = asked.clamp(1, parts.len()) - 1;
        Self { files: diff.files, parts, first_parts, shown, here: here.clone() }
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.parts[self.shown]
    }

    pub fn lines(&self, piece: &Piece) -> Vec<Line> {
        let lines = self.files[piece.file].lines[piece.lines.clone()].iter();
        lines.map(|line| Line { class: class_of(line), text: visible(line) }).collect()
    }

    /// Says which of a file's lines a piece has, unless it has them all.
    pub fn extent(&self, piece: &Piece) -> Option<String> {
        let total = self.files[piece.file].lines.len();
        let [first, last, all] =
            [piece.lines.start + 1, piece.lines.end, total].map(|line| grouped(line as u64));
        (piece.lines.len() < total).then(|| format!("Lines {first}–{last} of its diff's {all}"))
    }

    pub fn link_to_file(&self, file: &usize) -> String {
        match self.first_parts[*file] {
            part if part == self.shown => format!("#file-{file}"),
            part => format!("{}#file-{file}", self.url_of(part)),
        }
    }

    /// It is `None` if the whole diff is on one page.
    pub fn position(&self) -> Option<String> {
        (self.parts.len() > 1).then(|| format!("Part {} of {}", self.shown + 1, self.parts.len()))
    }

    pub fn previous(&self) -> Option<String> {
        Some(self.url_of(self.shown.checked_sub(1)?))
    }

    pub fn next(&self) -> Option<String> {
        (self.shown + 1 < self.parts.len()).then(|| self.url_of(self.shown + 1))
    }

    fn url_of(&self, part: usize) -> String {
        self.here.with(PART, &(part + 1).to_string()).url()
    }

    /// What is special about a file, a few words each.
    pub fn tags(&self, file: &FileDiff<'_>) -> Vec<String> {
        let binary = file.binary.map(|binary| match binary.bytes {
            Some(bytes) => format!("Binary, {} bytes", grouped(bytes)),
            None => "Binary".into(),
        });
        let words = [
            file.is_new.then_some("New"),
            file.is_deleted.then_some("Deleted"),
            file.renamed_from.is_some().then_some("Renamed"),
            file.mode_in_words(),
            file.line_endings_in_words(),
            file.is_generated().then_some("Generated"),
        ];
        words.into_iter().flatten().map(str::to_owned).chain(binary).collect()
    }
}

fn class_of(line: &[u8]) -> &'static str {
    match line.first() {
        Some(b'@' | b'\\') => "hunk",
        Some(b'+') => "good",
        Some(b'-') => "bad",
        _ => "",
    }
}
