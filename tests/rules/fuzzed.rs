//! The fuzzer's targets on their seeds, whole and damaged. Input that once broke one is a seed too.

#[path = "../fuzz/targets/mod.rs"]
mod targets;

use std::{fs, path::Path};

use postern_tests::generated::{damaged_bytes, samples};

#[test]
fn each_target_holds_on_its_seeds() {
    for target in &targets::ALL {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(target.name);
        for file in fs::read_dir(folder).unwrap() {
            let path = file.unwrap().path();
            println!("{}", path.display());
            let seed = fs::read(path).unwrap();
            (target.check)(&seed);
            samples(40, damaged_bytes(seed)).for_each(|input| (target.check)(&input));
        }
    }
}
