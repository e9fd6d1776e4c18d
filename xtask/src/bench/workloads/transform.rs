//! `transform`: a large XML file through a stylesheet that groups, sorts and adds up.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::NamedTempFile;

use crate::bench::process;
use crate::bench::rig::{self, Rig};
use crate::bench::tool::Tool::{Backshift, Xsltproc};
use crate::bench::workload::Target::{MemoryAtMost, TimeAtMost};
use crate::bench::workload::{Contender, Sample, Workload};

const PROJECT: &str = "transform/project";
const STYLESHEET: &str = "transform/project/statements.xsl";
const LINES: [u64; 3] = [1, 2, 3];

pub const WORKLOAD: Workload = Workload {
    name: "transform",
    items: "orders",
    // About 10 MB.
    size: 24_000,
    repeat: 5,
    contenders: &[
        Contender::new("backshift", &[Backshift], backshift)
            .aiming_at(&[TimeAtMost { times: 2.0, peer: "xsltproc" }, MemoryAtMost { times: 2.0, peer: "xsltproc" }]),
        Contender::new("xsltproc", &[Xsltproc], |_, size| {
            transform(Command::new("xsltproc").arg(rig::bench_path(STYLESHEET)), size)
        }),
    ],
};

fn backshift(rig: &Rig, size: u64) -> Result<Sample> {
    let db = rig.sqlite(&[], size)?;
    rig.backshift(PROJECT, &db, &["deploy"])?;
    transform(rig.backshift_command(PROJECT, &db)?.args(["run", "STATEMENTS", "--input"]), size)
}

/// The input's path becomes the command's last argument.
fn transform(command: &mut Command, size: u64) -> Result<Sample> {
    let input = NamedTempFile::new()?;
    write_orders(&mut BufWriter::new(input.as_file()), size)?;
    let finished = process::run(command.arg(input.path()))?;
    let (found, wanted) = (finished.stdout.trim_end(), statements(size));
    let same = found.bytes().zip(wanted.bytes()).take_while(|(found, wanted)| found == wanted).count();
    ensure!(found == wanted, "wrong result: the output differs from byte {same} on");
    Ok(finished.sample)
}

fn write_orders(out: &mut impl Write, size: u64) -> Result<()> {
    writeln!(out, "<orders>")?;
    for order in 1..=size {
        let (customer, status) = (customer(order), if is_open(order) { "open" } else { "paid" });
        writeln!(out, r#"  <order id="{order}" date="{}-15" status="{status}">"#, month(order))?;
        writeln!(
            out,
            r#"    <customer id="{customer}"><name> {} </name><city>Bern</city></customer>"#,
            name(customer)
        )?;
        for line in LINES {
            let (item, amount) = ((order + line) % 500, cents(order, line));
            let amount = format!("<amount>{}.{:02}</amount>", amount / 100, amount % 100);
            writeln!(out, r#"    <line item="P{item:03}"><quantity>{line}</quantity>{amount}</line>"#)?;
        }
        writeln!(out, "  </order>")?;
    }
    writeln!(out, "</orders>")?;
    Ok(out.flush()?)
}

/// What the stylesheet must give, worked out from the formulas of the input.
fn statements(size: u64) -> String {
    let mut orders_of = BTreeMap::<_, Vec<_>>::new();
    (1..=size).rev().for_each(|order| orders_of.entry(customer(order)).or_default().push(order));
    let total = |order: u64| LINES.iter().map(|line| cents(order, *line)).sum::<u64>();

    let mut text = format!(r#"<statements orders="{size}">"#);
    for (customer, orders) in orders_of {
        let sum = money(orders.iter().copied().map(total).sum());
        text += &format!(r#"<statement total="{sum}"><name>{}</name>"#, name(customer));
        for order in orders {
            let due = if is_open(order) { r#" due="yes""# } else { "" };
            text += &format!(r#"<entry order="{order}" month="{}"{due}>{}</entry>"#, month(order), money(total(order)));
        }
        text += "</statement>";
    }
    text + "</statements>"
}

fn customer(order: u64) -> u64 {
    order * 7919 % 2000
}

fn name(customer: u64) -> String {
    format!("Müller &amp; Sons {customer:04}")
}

fn month(order: u64) -> String {
    format!("2026-{:02}", 1 + order % 12)
}

fn is_open(order: u64) -> bool {
    order.is_multiple_of(3)
}

fn cents(order: u64, line: u64) -> u64 {
    500 + order * line * 37 % 40_000
}

fn money(cents: u64) -> String {
    let mut text = format!("{}.{:02}", cents / 100, cents % 100);
    for comma in (1..text.len() - 3).rev().skip(2).step_by(3) {
        text.insert(comma, ',');
    }
    text
}
