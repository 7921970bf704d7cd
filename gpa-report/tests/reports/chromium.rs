//! Opens a page in headless Chromium, and uses it through tests/browser/reader.js.

use std::{
    fs::{self, File},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use gpa_report::{Capture, write_html};
use serde_json::Value;

use crate::support::text;

const READER: &str = include_str!("../browser/reader.js");
const FLAGS: [&str; 10] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1500,1100",
    "--enable-logging=stderr",
    // The reader stays outside the page's frame, so that it outlives a reload.
    "--allow-file-access-from-files",
];

/// Opens the report, and gives the value of the JavaScript expression `steps`, which may `await`.
pub(crate) fn in_browser(capture: &Capture, steps: &str) -> Value {
    on_page(&text(|out| write_html(capture, out)), steps)
}

/// The same for any page.
pub(crate) fn on_page(page: &str, steps: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let script = format!("{READER}reader.report(async () => {steps});");
    let frame = "<!doctype html><meta charset=utf-8><iframe width=1400 height=900></iframe>";
    fs::write(path("reader.html"), format!("{frame}<script>{script}</script>")).unwrap();
    fs::write(path("report.html"), page).unwrap();
    fs::write(path("elsewhere.html"), "<!doctype html>").unwrap();

    let mut command = Command::new("chromium");
    command.args(FLAGS).arg(format!("--user-data-dir={}", path("profile").display()));
    // Chromium has no sandbox for root, and will not start with one.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&fs::metadata(folder.path()).unwrap()) == 0 {
        command.arg("--no-sandbox");
    }
    // What a killed browser leaves behind goes with the folder.
    command.env("TMPDIR", folder.path()).arg(path("reader.html"));
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(path("log")).unwrap());
    let mut browser = command.spawn().expect("this test needs `chromium` on PATH");
    let started = Instant::now();
    let log = loop {
        std::thread::sleep(Duration::from_millis(50));
        let has_ended = browser.try_wait().unwrap().is_some();
        let log = String::from_utf8_lossy(&fs::read(path("log")).unwrap()).into_owned();
        let has_message = log.contains(":CONSOLE") && log.ends_with('\n');
        if has_message || has_ended || started.elapsed() > Duration::from_secs(300) {
            break log;
        }
    };
    browser.kill().unwrap();
    browser.wait().unwrap();
    // The browser's other processes may write to the folder for a moment longer.
    std::thread::sleep(Duration::from_millis(200));

    let messages: Vec<_> = log.lines().filter(|line| line.contains(":CONSOLE")).collect();
    let seen = match messages[..] {
        [only] => only.split_once("\"seen ").and_then(|(_, rest)| rest.split_once('"')),
        _ => None,
    };
    let (seen, _) = seen.unwrap_or_else(|| panic!("the page failed or tried the network:\n{log}"));
    serde_json::from_slice(&percent_decoded(seen)).unwrap()
}

fn percent_decoded(text: &str) -> Vec<u8> {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap());
    for (code, rest) in pieces.map(|piece| piece.split_at(2)) {
        bytes.push(u8::from_str_radix(code, 16).unwrap());
        bytes.extend(rest.bytes());
    }
    bytes
}
