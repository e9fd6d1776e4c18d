//! Sharing a run's rows among instances.

use backshift::{RunOptions, Status};

use crate::case::{Case, assert_status, done, mend, program, restart, said, steps};
use crate::common::{assert_mentions, series};

fn instances(parallel: u32) -> RunOptions {
    RunOptions { parallel, ..RunOptions::default() }
}

/// Stages its share of 60 numbers, and then marks each. Number 50 is broken.
fn sharing(partition: &str) -> Case {
    program(&format!(
        r#"
        state: {{N: integer}}
        temp_tables: [STAGE_TAO]
        sections:
          MAIN:
            - step: FILL
              sql: "INSERT INTO %Table(STAGE_TAO) (N) {} SELECT i FROM n WHERE %Partition({partition})"
              commit: after
            - step: EACH
              do_select: {{sql: "%Select(N) SELECT N FROM %Table(STAGE_TAO)", key: N}}
              call_section: ROW
              commit_every: 4
            - {{step: SAY, log_message: "%ProcessInstance"}}
          ROW:
            - {{step: ONE, do_when: SELECT 1 WHERE %Bind(N) = 50, call_section: FAIL}}
            - {{step: MARK, sql: INSERT INTO done VALUES (%Bind(N))}}
          FAIL: [$BROKEN]
        ---
        record: STAGE_TAO
        type: temp
        fields: {{N: integer}}"#,
        series(60)
    ))
}

#[test]
fn every_row_is_in_exactly_one_share() {
    for partition in ["i", "i - 30", "'k' || i", "nullif(i % 7, 0)", "i * 0.5"] {
        sharing(partition).with(instances(3)).leaves(&Vec::from_iter(1..=60)).restarts();
    }
}

#[test]
fn a_restart_redoes_only_the_unfinished_instances() {
    sharing("i").deployed(|db, project| {
        let failed = project.run("P", &instances(3));
        assert_status(&failed, Status::Failed);
        let unfinished: Vec<_> = failed.instances.iter().filter(|one| one.status != Status::Success).collect();
        assert_eq!((failed.instances.len(), unfinished.len()), (3, 1));
        let refusal = project.cli(&["restart", &unfinished[0].instance.to_string()], 1);
        assert_mentions(&refusal.stderr, &["one instance of the parallel run"]);
        assert_mentions(&project.cli(&["run", "P"], 1).stderr, &["unfinished"]);

        mend(db);
        let report = restart(project, failed.run);
        assert_eq!((report.status, report.rows, report.error), (Status::Success, 60, None));
        assert_eq!(done(db), Vec::from_iter(1..=60));
        let mut speakers = said(project, report.run);
        speakers.sort();
        assert_eq!(speakers, Vec::from_iter(report.instances.iter().map(|one| one.instance.to_string())));
    });
}

#[test]
fn cancelling_ends_every_unfinished_instance() {
    sharing("i").deployed(|_, project| {
        let report = project.engine().cancel(project.run("P", &instances(2)).run, false).unwrap();
        let mut statuses: Vec<_> = report.instances.iter().map(|one| one.status.name()).collect();
        statuses.sort();
        assert_eq!((report.status, statuses), (Status::Cancelled, vec!["cancelled", "success"]));
    });
}

#[test]
fn a_program_that_does_not_share_its_rows_is_refused() {
    steps("\n    - {step: ALL, sql: INSERT INTO done VALUES (1)}").with(instances(2)).is_invalid(&["%Partition"]);
    sharing("i").with(instances(0)).is_invalid(&["1 to 64"]);
}

#[test]
fn a_restart_refuses_definitions_that_no_longer_share_the_rows() {
    sharing("i").deployed(|_, project| {
        let run = project.run("P", &instances(2)).run.to_string();
        project.edit("main.yaml", " WHERE %Partition(i)", "");
        project.deploy();
        assert_mentions(&project.cli(&["restart", &run], 1).stderr, &["%Partition", "--keep-definitions"]);
    });
}
