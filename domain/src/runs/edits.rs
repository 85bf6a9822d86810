//! Which of the files that a step leaves in its clone become part of the run's change.

use serde::{Deserialize, Serialize};

/// The folders that test runners, coverage tools and linters make, wherever they are.
const TEST_OUTPUT_FOLDERS: [&str; 14] = [
    "coverage",
    "htmlcov",
    "test-results",
    "playwright-report",
    "TestResults",
    "node_modules",
    "__pycache__",
    ".nyc_output",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".tox",
    ".cache",
];
const TEST_OUTPUT_FILES: [&str; 7] = [
    "junit.xml",
    "coverage.xml",
    "coverage.out",
    "cobertura.xml",
    "lcov.info",
    ".coverage",
    ".eslintcache",
];
const TEST_OUTPUT_ENDINGS: [&str; 4] = [".pyc", ".profraw", ".gcda", ".tsbuildinfo"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edits {
    All,
    /// For a shell step that does not say whether it is a test or, say, a code generator.
    #[default]
    AllButTestOutput,
    None,
}

impl Edits {
    /// Whether a file that the step has made at this path is kept.
    pub fn keeps_new_file(self, path: &str) -> bool {
        match self {
            Self::All => true,
            Self::AllButTestOutput => !is_test_output(path),
            Self::None => false,
        }
    }
}

fn is_test_output(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    folders.split('/').any(|folder| TEST_OUTPUT_FOLDERS.contains(&folder))
        || TEST_OUTPUT_FILES.contains(&name)
        || TEST_OUTPUT_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_step_keeps_what_is_not_plainly_a_tests_output() {
        for (path, is_kept) in [
            ("coverage/lcov-report/index.html", false),
            ("packages/api/junit.xml", false),
            ("src/__pycache__/a.cpython-311.pyc", false),
            ("src/coverage.js", true),
            ("bin/coverage", true),
            ("src/generated/client.ts", true),
        ] {
            assert_eq!(Edits::AllButTestOutput.keeps_new_file(path), is_kept, "{path}");
            assert!(Edits::All.keeps_new_file(path) && !Edits::None.keeps_new_file(path));
        }
    }
}
