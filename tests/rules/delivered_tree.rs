//! The real runner and git, on generated changes: what a step left is what is shown for approval, and
//! what is delivered.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs,
    os::unix::{
        ffi::OsStrExt,
        fs::{PermissionsExt, symlink},
    },
    path::Path,
    process::Command,
    sync::Arc,
    time::Duration,
};

use postern_application::ports::{Job, StepCommand, StepRunner, Task};
use postern_domain::{
    catalog::{BranchName, Sandbox},
    network::{ForwardProxies, Network, Trust},
    runs::{Change, Diff, Edits, Proposal, Report, visible},
    secret::Secret,
};
use postern_runner::Runner;
use postern_sandbox::Bubblewrap;
use postern_tests::sample;
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

/// Several are each other's folders, so that a file takes a folder's place and the other way round.
const PATHS: [&[u8]; 12] = [
    b"a",
    b"a/b",
    b"a/b/c.txt",
    b"README.md",
    b"with space .txt",
    b"-dash",
    b"quote\"back\\slash",
    b"tab\tand\nnewline",
    "Übersicht/日本語.md".as_bytes(),
    b":(glob)*",
    b"a b/a b",
    b"run.bat",
];
/// These would convert every file, and hide each from a diff.
const ATTRIBUTES: &[u8] = b"* text=auto ident -diff\n*.bat text eol=crlf\n";

#[derive(Clone, Debug, PartialEq, Eq)]
enum Node {
    File { content: Vec<u8>, is_executable: bool },
    Link(Vec<u8>),
}

type Tree = BTreeMap<Vec<u8>, Node>;

/// The long contents recur under other names, whole or with one line more, and so make renames.
fn content() -> impl Strategy<Value = Vec<u8>> {
    let long =
        |ending: &str| String::from_iter((0..40).map(|n| format!("line {n}{ending}"))).into_bytes();
    let image = Vec::from_iter((0..3000_u32).map(|n| (n * n % 251) as u8));
    let usual = vec![
        Vec::new(),
        long("\n"),
        long("\r\n"),
        [long("\n"), b"one more".to_vec()].concat(),
        b"mixed\r\nends\n\r$Id: x $ \n\n".to_vec(),
        b"diff --git a/x b/x\n--- a/x\n+++ b/x\n".to_vec(),
        b"latin-1 \xfc\n".to_vec(),
        [image.clone(), vec![7]].concat(),
        image,
    ];
    prop_oneof![4 => select(usual), 1 => prop::collection::vec(any::<u8>(), 0..200)]
}

fn tree() -> impl Strategy<Value = Tree> {
    let node = prop_oneof![
        5 => (content(), any::<bool>()).prop_map(|(content, is_executable)| Node::File { content, is_executable }),
        1 => select(vec!["README.md", "../outside", "/etc"]).prop_map(|target| Node::Link(target.into())),
    ];
    prop::collection::vec((select(&PATHS[..]), node), 0..8).prop_map(|nodes| {
        let attributes = Node::File { content: ATTRIBUTES.into(), is_executable: false };
        let mut tree = Tree::from([(b".gitattributes".to_vec(), attributes)]);
        let is_within = |inner: &[u8], outer: &[u8]| inner.starts_with(&[outer, b"/"].concat());
        for (path, node) in nodes {
            tree.retain(|other, _| !is_within(path, other) && !is_within(other, path));
            tree.insert(path.to_vec(), node);
        }
        tree
    })
}

fn write(tree: &Tree, folder: &Path) {
    for (path, node) in tree {
        let path = folder.join(OsStr::from_bytes(path));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match node {
            Node::Link(target) => symlink(OsStr::from_bytes(target), path).unwrap(),
            Node::File { content, is_executable } => {
                fs::write(&path, content).unwrap();
                let mode = if *is_executable { 0o755 } else { 0o644 };
                fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
            }
        }
    }
}

fn git(repository: &Path, args: &[&str]) -> Vec<u8> {
    let mut command = Command::new("git");
    command.current_dir(repository).env("GIT_CONFIG_GLOBAL", "/dev/null");
    let output = command
        .args(["-c", "user.name=T", "-c", "user.email=t@example.test"])
        .args(args)
        .output()
        .unwrap();
    assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn read(repository: &Path, revision: &str) -> Tree {
    let listed = git(repository, &["ls-tree", "-r", "-z", revision]);
    let node = |record: &[u8]| {
        let (facts, path) = record.split_at(record.iter().position(|byte| *byte == b'\t').unwrap());
        let facts = Vec::from_iter(str::from_utf8(facts).unwrap().split(' '));
        let content = git(repository, &["cat-file", "blob", facts[2]]);
        let node = match facts[0] {
            "120000" => Node::Link(content),
            mode => Node::File { content, is_executable: mode == "100755" },
        };
        (path[1..].to_vec(), node)
    };
    listed.split(|byte| *byte == 0).filter(|record| !record.is_empty()).map(node).collect()
}

struct Scene {
    folder: tempfile::TempDir,
    runner: Runner,
}

impl Scene {
    fn new(base: &Tree) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let remote = folder.path().join("remote");
        write(base, &remote);
        git(&remote, &["init", "--initial-branch=main"]);
        fs::create_dir_all(remote.join(".git/info")).unwrap();
        fs::write(remote.join(".git/info/attributes"), "* -text -ident\n").unwrap();
        git(&remote, &["add", "--all"]);
        git(&remote, &["commit", "--message=Start"]);

        let proxies = ForwardProxies::read(&|_| None).unwrap();
        let network = Arc::new(Network::new(proxies, Trust::default(), None));
        let data_dir = folder.path().join("data");
        let sandboxes =
            Bubblewrap::new(data_dir, network.clone(), postern_integrations::client_builder);
        Self { folder, runner: Runner::new(Arc::new(sandboxes.unwrap()), network) }
    }

    async fn perform(&self, patch: &[u8], task: Task) -> Report {
        let job = Job {
            run: sample::id(),
            url: self.folder.path().join("remote").display().to_string(),
            token: None,
            base_branch: branch("main"),
            base_commit: None,
            patch: patch.into(),
            has_submodules: false,
            has_lfs: false,
            timeout: Duration::from_secs(120),
            task,
            live: Arc::default(),
        };
        let report = self.runner.perform(job).await;
        assert_eq!(report.failure, None);
        report
    }

    /// Has a step turn its clone into `wanted`, and gives the run's change after it.
    async fn edit(&self, earlier: Change, wanted: &Tree) -> Change {
        let source = tempfile::tempdir_in(self.folder.path()).unwrap();
        write(wanted, source.path());
        let script = r#"rm -rf ./* && cp -pPR "$0"/. ."#;
        let step = StepCommand {
            words: ["sh", "-c", script, source.path().to_str().unwrap()].map(Secret::new).into(),
            sandbox: Sandbox::None,
            edits: Edits::All,
            ..StepCommand::default()
        };
        self.perform(&earlier.patch, Task::Command(Box::new(step))).await.change.unwrap_or(earlier)
    }

    async fn deliver(&self, change: &Change) -> Tree {
        let proposal = Proposal {
            branch: branch("work"),
            title: "Work".into(),
            body: String::new(),
            author: "ada@example.test".parse().unwrap(),
            date: sample::at(0),
        };
        self.perform(&change.patch, Task::Deliver { proposal, draft: None }).await;
        read(&self.folder.path().join("remote"), "work")
    }
}

fn branch(name: &str) -> BranchName {
    name.to_owned().try_into().unwrap()
}

/// Every path that differs is named in the review, and every line of a new text is there to read.
fn assert_shown(change: &Change, base: &Tree, left: &Tree) {
    let diff = Diff::parse(&change.patch, &change.blob_sizes);
    for path in base.keys().chain(left.keys()).filter(|path| base.get(*path) != left.get(*path)) {
        let name = visible(path);
        let mut named = diff
            .files
            .iter()
            .filter(|file| file.path == name || file.renamed_from == Some(name.clone()));
        assert!(named.next().is_some(), "{name} is not shown");
    }
    for file in diff.files.iter().filter(|file| !file.is_deleted) {
        let (_, node) = left.iter().find(|(path, _)| visible(path) == file.path).unwrap();
        let (Node::File { content, .. } | Node::Link(content)) = node;
        match file.binary {
            Some(binary) => assert_eq!(binary.bytes, Some(content.len() as u64)),
            None if file.is_new => {
                assert_eq!(
                    file.insertions as usize,
                    content.split_inclusive(|byte| *byte == b'\n').count()
                );
            }
            None => {}
        }
        assert!(!file.is_new || file.binary.is_some() == content.contains(&0), "{}", file.path);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_delivered_tree_is_the_one_that_was_left_and_shown(base in tree(), first in tree(), last in tree()) {
        let scene = Scene::new(&base);
        let delivered = tokio::runtime::Runtime::new().unwrap().block_on(async {
            let change = scene.edit(Change::default(), &first).await;
            let change = scene.edit(change, &last).await;
            assert_shown(&change, &base, &last);
            scene.deliver(&change).await
        });
        prop_assert_eq!(delivered, last);
    }
}
