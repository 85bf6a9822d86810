use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

const PATCH: &str = "\
diff --git a/Cargo.lock b/Cargo.lock
index 1..2 100644
--- a/Cargo.lock
+++ b/Cargo.lock
@@ -1 +1 @@
--- not a header
+++ nor this
diff --git \"a/\\303\\234bersicht \\\"1\\\"\\n.md\" \"b/\\303\\234bersicht \\\"1\\\"\\n.md\"
index 1..2 100644
@@ -1 +1 @@
-one
+one\r
diff --git a/old name b/src/new
old mode 100644
new mode 100755
similarity index 100%
rename from old name
rename to src/new
diff --git a/a b/c.png b/a b/c.png
new file mode 100644
index 0..3
GIT binary patch
literal 30000
zcmV

literal 0
HcmV

diff --git a/edited.png b/edited.png
index 3..4 100644
GIT binary patch
delta 12
zcmV

literal 9
HcmV

diff --git a/gone.png b/gone.png
deleted file mode 100644
index 5..0
GIT binary patch
literal 0
HcmV

literal 70
zcmV

diff --git a/link b/link
new file mode 120000
index 0..6
@@ -0,0 +1 @@
+/etc/passwd
\\ No newline at end of file
";

#[test]
fn each_kind_of_change_is_known_for_what_it_is() {
    let sizes = BTreeMap::from([("4".to_owned(), 512)]);
    let diff = Diff::parse(PATCH.as_bytes(), &sizes);
    let [text, renamed, image, edited, gone, link, lock] = &diff.files[..] else {
        panic!("{diff:?}")
    };

    assert_eq!(text.path, "Übersicht \"1\"\\u{a}.md");
    assert_eq!(text.line_endings_in_words(), Some("Line endings: LF to CRLF"));
    assert_eq!(visible(text.lines[2]), "+one^M");
    assert_eq!(renamed.path, "src/new");
    assert_eq!(renamed.renamed_from.as_deref(), Some("old name"));
    assert_eq!(renamed.mode_in_words(), Some("Now executable"));
    assert_eq!(image.path, "a b/c.png");
    let sizes = [image, edited, gone].map(|file| file.binary.unwrap().bytes);
    assert_eq!(sizes, [Some(30_000), Some(512), Some(70)]);
    assert!(image.is_new && image.lines.is_empty() && gone.is_deleted);
    assert_eq!(link.mode_in_words(), Some("Symbolic link"));
    assert!(lock.is_generated());
    assert_eq!([lock.insertions, lock.deletions], [1, 1]);

    let without_sizes = Diff::parse(PATCH.as_bytes(), &BTreeMap::new());
    assert_eq!(Vec::from_iter(without_sizes.blobs_without_size()), ["4"]);
}

#[test]
fn a_binary_with_the_name_of_a_source_file_is_remarked() {
    for (name, is_remarked) in [("logo.PNG", false), ("auth.js", true), ("Makefile", true)] {
        let patch = format!("diff --git a/{name} b/{name}\nGIT binary patch\nliteral 9\n");
        let diff = Diff::parse(patch.as_bytes(), &BTreeMap::new());
        assert_eq!(diff.files[0].is_unexpectedly_binary(), is_remarked, "{name}");
    }
}

#[test]
fn what_cannot_be_seen_is_spelled_out() {
    assert_eq!(visible(b"a\xe2\x80\xaeb\xff\tc"), "a\\u{202e}b\\xff\tc");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_line_is_on_one_page(lengths in prop::collection::vec(0..2000_usize, 0..5)) {
        let file = |length: &usize| FileDiff { lines: vec![b"+x"; *length], ..FileDiff::default() };
        let diff = Diff { files: lengths.iter().map(file).collect() };
        let mut shown: Vec<usize> = Vec::new();
        for page in diff.pages() {
            prop_assert!(page.iter().map(|piece| piece.lines.len()).sum::<usize>() <= PAGE_LINES);
            for piece in page {
                shown.resize(piece.file + 1, 0);
                prop_assert_eq!(piece.lines.start, shown[piece.file]);
                shown[piece.file] = piece.lines.end;
            }
        }
        prop_assert_eq!(shown, lengths);
    }

    #[test]
    fn a_damaged_patch_is_read_without_a_panic(cut in 0..PATCH.len(), byte: u8) {
        let mut patch = PATCH.as_bytes().to_vec();
        patch[cut] = byte;
        prop_assert!(Diff::parse(&patch, &BTreeMap::new()).files.len() >= 6);
    }
}
