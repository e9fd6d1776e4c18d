//! What becomes of a transform's message.

use std::sync::Arc;

use backshift_documents::xml::Document;
use backshift_exec::{Kind, TransformData, TransformStatus};

fn document(text: &str) -> Arc<Document> {
    Document::parse(text).unwrap().into()
}

#[test]
fn the_status_decides_the_result() {
    let ending = |status| {
        let mut data = TransformData::new(document("<a/>"));
        data.status = status;
        data.into_result()
    };
    assert!(ending(TransformStatus::Success).unwrap().unwrap().text().ends_with("<a/>"));
    assert_eq!(ending(TransformStatus::FilteredOut).unwrap(), None);
    assert_eq!(ending(TransformStatus::Error).unwrap_err().kind, Kind::Abort);
}

#[test]
fn a_snapshot_shares_the_document_and_outlasts_its_replacement() {
    let mut data = TransformData::new(document("<old/>"));
    let mut snapshot = data.clone();
    assert!(Arc::ptr_eq(&data.take_document().unwrap(), &snapshot.document().unwrap()));
    data.set_document(document("<new/>"));
    assert!(data.into_result().unwrap().unwrap().text().ends_with("<new/>"));
    assert!(snapshot.into_result().unwrap().unwrap().text().ends_with("<old/>"));
}
