//! What a release stored still opens, and what it offered is still there.

mod format_1;
mod surface;

use std::fs;

use format_1::{Upgrade, fixture};

#[tokio::test]
async fn a_data_folder_of_format_1_opens_whole() {
    let upgrade = Upgrade::prepare();
    let data = upgrade.installation.path("data");
    fs::create_dir(&data).unwrap();
    fs::copy(fixture("data/secret"), data.join("secret")).unwrap();
    upgrade.copy_database("data/postern.db", &data.join("postern.db")).await;
    upgrade.use_everything().await;
}

#[tokio::test]
async fn a_backup_of_format_1_opens_whole_on_sqlite() {
    let mut upgrade = Upgrade::prepare();
    upgrade.restore_backup().await;
    upgrade.use_everything().await;
}
