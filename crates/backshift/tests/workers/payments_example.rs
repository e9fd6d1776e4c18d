//! `examples/payments`, with a mail server of the test's own.

use std::fs;
use std::path::Path;

use backshift_testbed::each_database;

use crate::common::{Project, assert_mentions};
use crate::queues::{browse, drain};
use crate::remote::{Remote, Security};

#[test]
fn it_books_payments_and_mails_a_failed_run() {
    each_database(|db| {
        let (project, remote) =
            (Project::new(db, ""), Remote::smtp(Security::Plain, |_, _| Some("250 taken\r\n".into())));
        for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/payments")).unwrap() {
            let (name, path) = file.map(|file| (file.file_name().into_string().unwrap(), file.path())).unwrap();
            if name.ends_with(".yaml") || name.ends_with(".csv") {
                project.write(&name, fs::read(path).unwrap());
            }
        }
        project.edit("backshift.yaml", "localhost\n  port: 1025", &format!("127.0.0.1\n  port: {}", remote.port));
        project.deploy();
        project.cli(&["schedule", "pause", "NIGHTLY"], 0);

        for (reference, invoice, amount) in [("B-1", 1, "100.00"), ("B-2", 3, "990.00"), ("B-3", 9, "5")] {
            let payload = format!(r#"{{"reference": "{reference}", "invoice": {invoice}, "amount": {amount}}}"#);
            project.cli(&["queue", "send", "PAYMENTS", &payload], 0);
        }
        drain(&project);
        assert_eq!(db.column("SELECT PAID FROM INVOICE ORDER BY INVOICE_ID"), ["100", "0", "990"]);
        assert_eq!(db.column("SELECT INVOICE_ID FROM SETTLED"), ["3"]);
        assert_eq!(browse(&project, "PAYMENTS", "state"), ["waiting"]);
        assert_eq!(browse(&project, "TO_REVIEW", "key"), ["B-2"]);

        for mails in [0, 1] {
            project.cli(&["schedule", "run", "NIGHTLY", "--as-of", &db.one("SELECT min(RECEIVED) FROM PAYMENT")], 0);
            drain(&project);
            assert_eq!(remote.received().len(), mails);
        }
        assert_eq!(db.column("SELECT AMOUNT FROM DAY_TOTAL"), ["1090"]);
        assert_mentions(&remote.received()[0].head, &["operations@example.com", "CLOSE_DAY has failed"]);
    });
}
