#[test]
fn the_manual_lists_the_built_ins_as_they_are() {
    let (path, page) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/../../../docs/peoplecode-library.md"), backshift_peoplecode::manual());
    if std::env::var_os("UPDATE_MANUAL").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "it is out of date: run this test with UPDATE_MANUAL=1");
}
