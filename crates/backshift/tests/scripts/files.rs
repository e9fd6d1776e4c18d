//! Files, folders and `Exec`.

use std::fs;

use backshift::{RunOptions, Status};

use crate::common::Project;
use crate::stock::{BROKEN, Job, THRICE, assert_failed, assert_succeeded, job, restart, script};

fn content(project: &Project, name: &str) -> Vec<u8> {
    fs::read(project.path().join(name)).unwrap()
}

fn text(project: &Project, name: &str) -> String {
    String::from_utf8(content(project, name)).unwrap()
}

/// Logs a file's lines.
const SHOW: &str = r#"Function Show(&file As File)
    Local string &line, &lines;
    While &file.ReadLine(&line) &lines = &lines | "<" | &line | ">"; End-While;
    WinMessage(&lines);
End-Function;"#;

#[test]
fn every_way_of_saving_a_file_gives_the_same_lines() {
    // The bytes of U+0A0D and U+0D0A in UTF-16 are those of line ends.
    let clean = "Zoë\n\n\u{a0d}\u{d0a}\u{100}\n";
    let wide = |order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).encode_utf16().flat_map(order).collect::<Vec<_>>()
    };
    let narrow = [
        clean,
        &format!("\u{feff}{clean}"),
        &clean.replace('\n', "\r\n"),
        &clean.replace('\n', "\r"),
        clean.trim_end(),
    ];
    let forms =
        narrow.map(|form| form.as_bytes().to_vec()).into_iter().chain([wide(u16::to_le_bytes), wide(u16::to_be_bytes)]);
    let code = r#"Local array of string &names = FindFiles("in/*.txt"); While &names.Len > 0 Show(GetFile(&names.Shift(), "R")); End-While;"#;
    let job = forms
        .enumerate()
        .fold(script(&format!("{SHOW}{code}")), |job, (n, form)| job.with_file(&format!("in/{n}.txt"), form));
    job.with_file("in/other.csv", "x").says(&["<Zoë><><\u{a0d}\u{d0a}\u{100}>"; 7]);
}

#[test]
fn charsets_and_line_ends_are_written_as_asked() {
    script(&format!(
        r#"{SHOW} Local File &file = GetFile("ansi", "W", "ANSI", %FilePath_Relative);
        &file.SetRecTerminator("~|"); &file.WriteLine("€|"); &file.WriteString(1.50);
        &file.Open("ansi", "R", "cp1252"); &file.SetRecTerminator("~|"); Show(&file);
        GetFile("wide", "A", "U").WriteLine("é");
        GetFile("wide", "A").WriteString("a");
        GetTempFile("marked", "N", "UTF8BOM").WriteLine("é");
        WinMessage(GetFile("wide", "R").GetString() | GetFile("wide", "E").GetString(True));"#
    ))
    .succeeds(|_, project, said| {
        assert_eq!(said, ["<€|><1.5>", "é\naéa"]);
        assert_eq!(content(project, "ansi"), b"\x80|~|1.5");
        assert_eq!(content(project, "wide"), b"\xff\xfe\xe9\0\n\0a\0");
        assert_eq!(text(project, "marked"), "\u{feff}é\n");
    });
}

#[test]
fn bad_files_and_misuse_are_errors_that_name_the_cause() {
    job().with_file("latin", b"a\r\nb\r\nZo\xeb\r\n").with_file("bare", b"a\0b\0").with_file("kept/a", "").refuses(
        &format!("{SHOW} Local File &file; Local string &line;"),
        &[
            (r#"Show(GetFile("latin", "R"))"#, "'latin' at line 3 is not UTF-8"),
            (r#"Show(GetFile("latin", "R", "ASCII"))"#, "line 3 is not ASCII"),
            (r#"Show(GetFile("bare", "R"))"#, "looks like UTF-16"),
            (
                r#"&file = GetFile("iso", "W", "ISO-8859-1"); &file.WriteLine("é"); &file.WriteLine("5 €")"#,
                "'iso' at line 2 cannot take character 3",
            ),
            (r#"&file.ReadLine(&line)"#, "mode W, in which it cannot be read"),
            (r#"&file.Close(); &file.WriteLine("x")"#, "is closed"),
            (r#"GetFile("latin", "R").WriteLine("x")"#, "mode R, in which it cannot be written"),
            (r#"GetFile("latin", "R").SetPosition(99)"#, "not a position in this file of 11 bytes"),
            (r#"Show(GetFile("missing", "R"))"#, "'missing' cannot be opened"),
            (r#"Show(GetFile("missing", "E"))"#, "did not exist"),
            (r#"GetFile("latin", "N").WriteLine("x")"#, "existed already"),
            (r#"Show(GetFile("kept", "R"))"#, "not a plain file"),
            (r#"Show(GetFile("latin", "RW"))"#, "is not a mode"),
            (r#"Show(GetFile("latin", "R", "EBCDIC"))"#, "not a known charset"),
            (r#"Show(GetFile("../outside", "W"))"#, "outside the project"),
            (r#"GetFile("main.yaml", "R").Delete()"#, "definitions"),
            (r#"RemoveDirectory("kept")"#, "is not empty"),
            (r#"RemoveDirectory(".", %Remove_Subtree)"#, "definitions"),
            (r#"&line = FindFiles("nowhere/*").Join()"#, "cannot be listed"),
            (r#"Exec("true")"#, "cannot be run"),
            (r#"Exec("a", %Exec_Asynchronous)"#, "always waits"),
        ],
    );
}

#[test]
fn a_line_has_a_limit() {
    let long = [b"short\n".to_vec(), vec![b'x'; 17 << 20]].concat();
    script(&format!(r#"{SHOW} Show(GetFile("long", "R"));"#)).with_file("long", long).fails(&["line 2", "16 MB"]);
}

#[test]
fn an_update_cuts_off_the_rest() {
    script(&format!(
        r#"{SHOW} Local File &file = GetFile("log", "U"); Local string &line;
        &file.ReadLine(&line);
        Local number &second = &file.GetPosition();
        &file.ReadLine(&line);
        &file.SetPosition(&second);
        &file.WriteLine("new");
        WinMessage(&file.GetPosition() | " " | &file.ReadLine(&line));
        &file.SetPosition(0); Show(&file);"#
    ))
    .with_file("log", "one\ntwo\nthree\n")
    .says(&["8 False", "<one><new>"]);
}

#[test]
fn two_objects_append_to_one_file_in_order() {
    script(
        r#"Global File &log; &log = GetFile("log", "W"); &log.WriteLine(1);
        Local File &other = GetFile("log", "A"); &other.WriteLine(2); &log.WriteLine(3); &other.Close(); &log.WriteLine(4);"#,
    )
    .succeeds(|_, project, _| assert_eq!(text(project, "log"), "1\n2\n3\n4\n"));
}

#[test]
fn folders_are_made_listed_and_removed() {
    script(
        r#"CreateDirectory("out/[a]/b");
        Local File &file = GetFile("out/[a]/x1.txt", "W");
        WinMessage((FindFiles("out/[a]/x?.txt")[1] = &file.Name) | " " | FindFiles("out/[a]/*").Len);
        &file.Delete();
        WinMessage(FileExists("out/[a]/x1.txt") | " " | &file.IsOpen | " " | FileExists("out/[a]/b"));
        GetFile("out/y", "W").WriteLine("y");
        RemoveDirectory("out", %FilePath_Relative + %Remove_Subtree);
        WinMessage(FileExists("out"));"#,
    )
    .says(&["True 1", "False False True", "False"]);
}

#[test]
fn no_line_is_written_after_a_write_that_has_failed_in_the_database() {
    script(r#"Local File &out = GetFile("out", "W"); SQLExec("INSERT INTO STOCK (ITEM) VALUES ('TEA')"); &out.WriteLine("x");"#)
        .ran(|_, project, report| {
            assert_failed(report, &["INSERT INTO STOCK"]);
            assert_eq!(text(project, "out"), "");
        });
}

/// Copies `in` to `out` in three rows, each of which also does `rest`. A line is longer than the write buffer.
fn copying(options: &[&str], rest: &str) -> Job {
    let globals = "Global File &in, &out; Local string &line;";
    let open = r#"&in = GetFile("in", "R"); &out = GetFile("out", "W");"#;
    let copy = r#"&in.ReadLine(&line); &out.WriteLine(&line | Rept(" ", 70000)); &out.WriteLine("-");"#;
    script(&format!("{globals}{open}"))
        .then(&[&[THRICE], options].concat(), &format!("{globals}{copy}{rest}"))
        .with_file("in", "\u{feff}a\r\nb\r\nc\r\n")
}

fn copied(project: &Project) -> String {
    text(project, "out").replace([' ', '\n'], "")
}

fn broken_at(row: u32) -> Job {
    copying(&["commit_every: 1"], &format!("If N.Value = {row} Then {BROKEN} End-If;"))
}

#[test]
fn global_files_go_on_from_the_checkpoint() {
    broken_at(2).ran(|db, project, failed| {
        assert_failed(failed, &["broken"]);
        assert!(copied(project).starts_with("a-b"));
        project.edit("in", "b", "mended");
        assert_succeeded(&restart(db, project, failed));
        assert_eq!(copied(project), "a-mended-c-");
    });
}

#[test]
fn a_writer_that_is_not_used_again_is_still_cut_back() {
    let rest = r#"Global File &out; Local any &fixed; SQLExec("SELECT 1 FROM STOCK WHERE KIND = 'FIXED'", &fixed);
        If None(&fixed) Then &out.WriteLine("undone"); &out.Close(); Error "broken"; End-If;"#;
    copying(&["commit: after"], "").then(&[], rest).restarts(|_, project, _| assert_eq!(copied(project), "a-b-c-"));
}

#[test]
fn a_restart_refuses_a_file_that_has_changed_before_the_checkpoint() {
    for (name, replacement) in [("in", "x\r\ny\r\nz\r\nand more\r\n"), ("out", "short")] {
        broken_at(3).ran(|db, project, failed| {
            project.write(name, replacement);
            assert_failed(&restart(db, project, failed), &[name, "has changed before byte"]);
            assert_eq!(text(project, name), replacement);
        });
    }
}

#[test]
fn an_undone_row_takes_back_its_reading_and_writing() {
    for (row, closes) in [(2, ""), (2, "&out.Close(); &in.Close();"), (3, "")] {
        copying(&["max_errors: 1"], &format!(r#"If N.Value = {row} Then {closes} Error "no"; End-If;"#))
            .succeeds(|_, project, _| assert_eq!(copied(project), "a-b-"));
    }
}

#[cfg(unix)]
mod programs {
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::common::wait_until;

    fn install(project: &Project, commands: &str) {
        project.write("tool", format!("#!/bin/sh\n{commands}\n"));
        fs::set_permissions(project.path().join("tool"), fs::Permissions::from_mode(0o755)).unwrap();
    }

    #[test]
    fn exec_passes_words_and_keeps_standard_output_clean() {
        let code = r#"Local File &out = GetFile("out", "W"); &out.WriteLine("pending");
            WinMessage("code " | Exec("tool 'two words' $HOME;", %Exec_Synchronous + %FilePath_Relative));"#;
        script(code).deployed(|_, project| {
            install(project, r#"echo "$1|$2|$(cat out)"; exit 3"#);
            let finished = project.cli(&["--json", "run", "P"], 0);
            assert!(finished.stderr.contains("two words|$HOME;|pending"), "{finished:?}");
            assert!(!finished.stdout.contains("two words"), "{finished:?}");
            assert!(project.log(1).contains(&"code 3".into()));
        });
    }

    #[test]
    fn a_cancel_stops_the_program() {
        script(r#"Exec("tool");"#).deployed(|_, project| {
            install(project, "touch started; sleep 600");
            let mut running = project.start(&["run", "P"]);
            wait_until(|| project.path().join("started").exists());
            project.cli(&["cancel", "1"], 0);
            wait_until(|| running.0.try_wait().unwrap().is_some());
            assert_eq!(project.engine().show(1, None).unwrap().report.status, backshift::Status::Cancelled);
        });
    }

    #[test]
    fn a_write_that_fails_after_its_file_was_dropped_fails_the_run() {
        let code = r#"GetFile("out", "W").WriteLine(Rept("x", 60000)); SQLExec("DELETE FROM STOCK");"#;
        script(code).deployed(|db, project| {
            // The limit would stop SQLite's own files too.
            if db.is_postgres() {
                let run = project.command(&["run", "P"]);
                let mut limited = std::process::Command::new("sh");
                limited
                    .args(["-c", r#"trap '' XFSZ; ulimit -f 8; exec "$0" "$@""#])
                    .arg(run.get_program())
                    .args(run.get_args());
                crate::common::assert_mentions(
                    &crate::common::finish(&mut limited, 1).stderr,
                    &["'out' cannot be written"],
                );
                assert_eq!(db.count("SELECT COUNT(*) FROM STOCK"), 3);
            }
        });
    }
}

#[test]
fn instances_may_add_to_one_file_but_not_overwrite_it() {
    for (opening, status) in [
        (r#""out.txt", "W""#, Status::Failed),
        (r#""out.txt", "A""#, Status::Success),
        (r#""out" | %ProcessInstance, "W""#, Status::Success),
    ] {
        let code = format!(r#"Local File &out = GetFile({opening}); &out.WriteLine(ITEM.Value);"#);
        let each = "do_select: {sql: '%Select(ITEM) SELECT ITEM FROM STOCK WHERE %Partition(ITEM)', key: [ITEM]}";
        job().then(&[], &code).then(&[each], "").deployed(|_, project| {
            let report = project.run("P", &RunOptions { parallel: 2, ..RunOptions::default() });
            assert_eq!(report.status, status, "{:?}", report.error);
            if status == Status::Failed {
                assert_failed(&report, &["another instance"]);
            }
        });
    }
}

#[test]
fn a_lost_connection_is_not_retried_after_what_cannot_be_undone() {
    let drop_once =
        r#"SQLExec("SELECT CASE WHEN nextval('attempts') = 1 THEN pg_terminate_backend(pg_backend_pid()) END", &x);"#;
    let add = r#"GetFile("log.txt", "A").WriteLine("sent");"#;
    for (options, status) in [(&[][..], Status::Failed), (&["commit: after"][..], Status::Success)] {
        job().then(options, add).then(&[], &format!(r#"If %DbType = "POSTGRESQL" Then {drop_once} End-If;"#)).deployed(
            |db, project| {
                if db.is_postgres() {
                    db.execute("CREATE SEQUENCE attempts");
                    let report = project.run("P", &RunOptions::default());
                    assert_eq!(
                        (report.status, text(project, "log.txt").as_str()),
                        (status, "sent\n"),
                        "{:?}",
                        report.error
                    );
                }
            },
        );
    }
}
