//! The fuzzer's entry. `FUZZ_TARGET` names one of [`targets::ALL`].

#![no_main]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod targets;

use std::sync::LazyLock;

static TARGET: LazyLock<&targets::Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET is not set");
    targets::ALL.iter().find(|target| target.name == name).expect("there is no such target")
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| (TARGET.check)(input));
