//! Starting a new project from the billing example.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

macro_rules! example {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../examples/billing/", $name)))),*]
    };
}

const FILES: [(&str, &str); 5] =
    example!("backshift.yaml", "records.yaml", "billing.yaml", "customer.csv", "orders.sql");

/// Writes a working project into the folder, and gives its files. It replaces nothing.
pub fn init(folder: &Path) -> io::Result<Vec<PathBuf>> {
    if let Some((name, _)) = FILES.iter().find(|(name, _)| folder.join(name).exists()) {
        return Err(io::Error::new(
            io::ErrorKind::AlreadyExists,
            format!("{} already exists", folder.join(name).display()),
        ));
    }
    std::fs::create_dir_all(folder)?;
    let written = FILES.iter().map(|(name, text)| {
        let path = folder.join(name);
        std::fs::File::create_new(&path)?.write_all(text.as_bytes()).map(|()| path)
    });
    written.collect()
}
