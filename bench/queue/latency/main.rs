//! `queue-latency` on the library. Usage: BENCH_DB=URL queue-latency PROJECT SIZE

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use backshift::{Backshift, ServeOptions, Value};

const WARM_UP: i64 = 100;
const PAUSE: Duration = Duration::from_millis(5);
const PATIENCE: Duration = Duration::from_secs(30);

fn main() -> Result<()> {
    let [_, project, size] = &env::args().collect::<Vec<_>>()[..] else { bail!("give the project and the size") };
    let (entered, entries) = mpsc::channel();
    let engine = Backshift::project(project)
        .database(env::var("BENCH_DB")?)
        .native("enter", move |job| Ok(entered.send((Instant::now(), job.get("ITEM")?))?));
    engine.deploy()?;

    let (options, size) = (ServeOptions::default(), size.parse()?);
    let delays = thread::scope(|scope| {
        let server = scope.spawn(|| engine.serve(&options));
        let delays = measure(&engine, &entries, size);
        options.stop.store(true, Ordering::Relaxed);
        server.join().map_err(|_| anyhow!("the server panicked"))??;
        delays
    })?;
    println!("{}", serde_json::json!({"delays": delays}));
    Ok(())
}

/// In seconds.
fn measure(engine: &Backshift, entries: &Receiver<(Instant, Value)>, size: i64) -> Result<Vec<f64>> {
    let (mut connection, mut delays) = (engine.connect()?, Vec::new());
    for item in 1..=WARM_UP + size {
        let sent = Instant::now();
        connection.send("JOBS", format!(r#"{{"item": {item}}}"#))?;
        let (entered, handled) = entries.recv_timeout(PATIENCE).context("a job was not handled")?;
        ensure!(handled == Value::Int(item), "item {handled} came in place of {item}");
        delays.extend((item > WARM_UP).then(|| (entered - sent).as_secs_f64()));
        thread::sleep(PAUSE);
    }
    Ok(delays)
}
