//! Errors never quote a sensitive value, however the database words them.

use backshift::{HandlerError, RunOptions, Status};
use backshift_testbed::{TestDb, each_database};

use crate::common::{Project, assert_mentions};

const SSN: &str = "123-45-6789";

/// Inserting into `audit`, which holds nothing sensitive itself, fails with a sensitive value in unusual words.
fn add_loud_trigger(db: &TestDb) {
    db.execute("CREATE TABLE audit (n integer)");
    db.execute(if db.url().starts_with("postgres") {
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ DECLARE found text := (SELECT ssn FROM staff);
         BEGIN RAISE 'Wert »%« ist gesperrt', found USING DETAIL = found, HINT = found, COLUMN = found; END $$;
         CREATE TRIGGER loud BEFORE INSERT ON audit FOR EACH ROW EXECUTE FUNCTION refuse()"
    } else {
        "CREATE TRIGGER loud BEFORE INSERT ON audit
         BEGIN SELECT RAISE(ABORT, 'Wert »' || (SELECT SSN FROM STAFF) || '« ist gesperrt'); END"
    });
}

fn project(db: &TestDb, sensitive: bool, step: &str) -> Project {
    let definitions = format!(
        "record: STAFF\nkeys: [SSN]
fields: {{SSN: {{type: char(11), sensitive: {sensitive}}}, PAY: 'number(7,2)'}}
---
program: P\nrestart: false\nstate: {{N: integer, D: date}}\nparams: {{T: {{type: text, default: ''}}}}
sections: {{MAIN: [{{step: S, {step}}}]}}"
    );
    let project = Project::deployed(db, &definitions);
    db.execute(&format!("DELETE FROM STAFF; INSERT INTO STAFF VALUES ('{SSN}', 98765.43)"));
    project
}

fn log_of_run(project: &Project) -> String {
    let report = project.run("P", &RunOptions::default());
    format!("{}\n{:?}", project.log(report.run).join("\n"), report.error)
}

#[test]
fn a_triggers_words_are_shown_only_where_nothing_is_sensitive() {
    each_database(|db| {
        add_loud_trigger(db);
        let insert = "sql: INSERT INTO audit VALUES (1)";
        let each = "do_select: '%Select(N) SELECT 1 UNION ALL SELECT 2'";
        for step in [
            insert.to_owned(),
            format!("{insert}, on_error: ignore"),
            format!("{each}, {insert}"),
            format!("{each}, {insert}, max_errors: 1"),
        ] {
            assert_mentions(&log_of_run(&project(db, false, &step)), &[SSN, "ist gesperrt"]);
            let log = log_of_run(&project(db, true, &step));
            assert_mentions(&log, &["raise", "left out", "P.MAIN.S"]);
            assert!(!log.contains("6789"), "{log}");
        }
    });
}

#[test]
fn a_refusal_still_names_its_cause() {
    each_database(|db| {
        db.execute("CREATE TABLE copy (ssn text UNIQUE, n integer NOT NULL)");
        let json = if db.url().starts_with("postgres") { "SSN::json" } else { "json_extract(1, SSN)" };
        for (sql, clue) in [
            ("INSERT INTO copy SELECT SSN, 1 FROM STAFF, (SELECT 1 UNION SELECT 2) AS twice", "unique"),
            ("INSERT INTO copy SELECT SSN, NULL FROM STAFF", "not null"),
            ("%Select(N) SELECT SSN FROM STAFF", "n: *** is not"),
            ("%Select(D) SELECT %DateIn(SSN) FROM STAFF", "date"),
            (&format!("SELECT {json} FROM STAFF"), "left out"),
        ] {
            let log = log_of_run(&project(db, true, &format!("sql: '{sql}'"))).to_lowercase();
            assert!(log.contains(clue) && !log.contains("6789") && !log.contains("-45"), "{log}");
        }
    });
}

#[test]
fn a_handler_is_told_of_a_duplicate_key_but_not_of_its_value() {
    each_database(|db| {
        let project = project(db, true, "native: insert");
        let engine = project.engine().native("insert", |step| {
            let mut refusal = |sql| step.execute(sql, &[]).err();
            let errors: [Option<HandlerError>; 2] =
                [refusal("INSERT INTO STAFF SELECT * FROM STAFF"), refusal("INSERT INTO STAFF VALUES (NULL, 1)")];
            errors.iter().flatten().try_for_each(|error| step.log(format!("{} {error}", error.is_duplicate_key())))?;
            Ok(())
        });
        let report = engine.run("P", &RunOptions::default()).unwrap();
        assert_eq!(report.status, Status::Success, "{:?}", report.error);
        let log = engine.show(report.run, None).unwrap().log;
        assert!(log[0].text.starts_with("true") && log[1].text.starts_with("false"), "{log:?}");
        assert!(!log[0].text.contains("6789"), "{log:?}");
    });
}

#[test]
fn every_commit_fails_in_the_same_words() {
    each_database(|db| {
        db.execute(
            "CREATE TABLE known (ssn text PRIMARY KEY);
             CREATE TABLE paid (ssn text REFERENCES known DEFERRABLE INITIALLY DEFERRED)",
        );
        let errors = ["after", "later"].map(|commit| {
            let step = format!("sql: INSERT INTO paid SELECT SSN FROM STAFF, commit: {commit}");
            let error = project(db, true, &step).run("P", &RunOptions::default()).error.unwrap();
            (error.message, error.hint)
        });
        assert_eq!(errors[0], errors[1]);
        assert_mentions(&errors[0].0.to_lowercase(), &["the commit failed", "foreign key"]);
        assert!(!errors[0].0.contains("6789"), "{errors:?}");
    });
}

#[test]
fn a_secret_that_is_pasted_into_sql_is_not_quoted() {
    each_database(|db| {
        let project = project(db, false, "sql: 'SELECT %Bind(T, NOQUOTES)'");
        project.edit("main.yaml", "default: ''", "sensitive: true");
        project.deploy();
        let error = project.run("P", &RunOptions::default().param("T", "hunter2")).error.unwrap().to_string();
        assert!(error.contains("cannot be compiled") && !error.contains("hunter2"), "{error}");
    });
}
