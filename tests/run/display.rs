//! Running programs that open windows.

use std::{
    ffi::OsString,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use crate::support::Run;

/// An X server of the test's own.
pub(crate) struct Display(Child, pub(crate) String);

impl Display {
    pub(crate) fn start() -> Self {
        let mut server = Command::new("Xvfb");
        server.args([
            "-displayfd",
            "1",
            "-nolisten",
            "tcp",
            "-noreset",
            "-screen",
            "0",
            "800x600x24",
        ]);
        let mut server = server.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut number = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut number).unwrap();
        Self(server, format!(":{}", number.trim()))
    }

    pub(crate) fn run(&self, options: &str, program: &[&str]) -> Run {
        let mut run = Run::new(options, &program.iter().map(OsString::from).collect::<Vec<_>>());
        run.command
            .env("DISPLAY", &self.1)
            .env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
        // The counts are those of the software driver, whatever else the machine has.
        run.command.env("VK_LOADER_DRIVERS_SELECT", "*lvp*");
        run
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        rustix::process::kill_process(
            rustix::process::Pid::from_child(&self.0),
            rustix::process::Signal::TERM,
        )
        .unwrap();
        self.0.wait().unwrap();
    }
}
