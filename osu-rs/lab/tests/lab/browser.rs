//! A real Chromium, which can reach no host, and a reader's mouse and keyboard for it. It is
//! driven through the DevTools protocol on a pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(240);
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --remote-debugging-pipe";

#[derive(Clone, Copy, Debug)]
pub enum Medium {
    Desktop,
    Laptop,
    Tablet,
    Phone,
    /// A4, within the page's margins.
    Paper,
}

pub struct Browser {
    process: Child,
    messages: Receiver<Value>,
    calls: u64,
    session: Option<Value>,
    has_loaded: bool,
    profile: TempDir,
}

impl Browser {
    pub fn start(program: &str) -> Self {
        let profile = TempDir::with_prefix("browser").unwrap();
        let is_root = fs::metadata(profile.path()).unwrap().uid() == 0;
        // Chromium reads its orders from descriptor 3, and answers on 4.
        let mut process = Command::new("sh")
            .args([
                "-c",
                r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null"#,
                "sh",
                program,
            ])
            .args(
                FLAGS
                    .split_whitespace()
                    .chain(is_root.then_some("--no-sandbox")),
            )
            .arg("--host-resolver-rules=MAP * ~NOTFOUND")
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(fs::File::create(profile.path().join("errors")).unwrap())
            .spawn()
            .unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap()).split(0);
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            let mut answers = answers.map_while(Result::ok);
            answers.try_for_each(|text| sender.send(serde_json::from_slice(&text).ok()?).ok())
        });
        let mut browser = Self {
            process,
            messages,
            calls: 0,
            session: None,
            has_loaded: false,
            profile,
        };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let mut attached = browser.call(
            "Target.attachToTarget",
            json!({"targetId": tab["targetId"], "flatten": true}),
        );
        browser.session = Some(attached["sessionId"].take());
        browser.call("Page.enable", json!({}));
        browser.call("Runtime.enable", json!({}));
        browser.call(
            "Emulation.setFocusEmulationEnabled",
            json!({"enabled": true}),
        );
        browser
    }

    fn receive(&mut self) -> Value {
        let message = self
            .messages
            .recv_timeout(PATIENCE)
            .unwrap_or_else(|error| {
                let errors = fs::read_to_string(self.profile.path().join("errors"));
                panic!(
                    "the browser does not answer ({error}): {}",
                    errors.unwrap_or_default()
                )
            });
        assert_ne!(message["method"], "Runtime.exceptionThrown", "{message}");
        // The blank page that a tab starts with may finish loading late.
        self.has_loaded |= message["method"] == "Page.loadEventFired";
        self.has_loaded &= message["method"] != "Page.frameNavigated";
        message
    }

    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut order = json!({"id": self.calls, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            order["sessionId"] = session.clone();
        }
        let pipe = self.process.stdin.as_mut().unwrap();
        // If it has died, `receive` says why.
        pipe.write_all(format!("{order}\0").as_bytes()).ok();
        loop {
            let mut message = self.receive();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    pub fn use_medium(&mut self, medium: Medium) {
        let (width, height, media) = match medium {
            Medium::Desktop => (1280, 800, "screen"),
            Medium::Laptop => (1010, 700, "screen"),
            Medium::Tablet => (700, 1000, "screen"),
            Medium::Phone => (360, 750, "screen"),
            Medium::Paper => (703, 1032, "print"),
        };
        let screen =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen);
        self.call("Emulation.setEmulatedMedia", json!({"media": media}));
    }

    /// Opens the page on a desktop, and adds the functions of `probe.js` to it.
    pub fn open(&mut self, page: &Path) {
        self.use_medium(Medium::Desktop);
        self.has_loaded = false;
        self.call(
            "Page.navigate",
            json!({"url": format!("file://{}", page.display())}),
        );
        while !self.has_loaded
            || self.run("location.protocol + document.readyState") != "file:complete"
        {
            self.receive();
        }
        self.run(include_str!("probe.js"));
    }

    /// Only the page's own: [`run`](Self::run) still works.
    pub fn disable_scripts(&mut self) {
        self.call(
            "Emulation.setScriptExecutionDisabled",
            json!({"value": true}),
        );
    }

    pub fn run(&mut self, script: &str) -> Value {
        let order = json!({"expression": script, "returnByValue": true, "awaitPromise": true});
        let mut outcome = self.call("Runtime.evaluate", order);
        assert!(outcome["exceptionDetails"].is_null(), "{script}: {outcome}");
        outcome["result"]["value"].take()
    }

    pub fn text(&mut self, script: &str) -> String {
        serde_json::from_value(self.run(script)).unwrap()
    }

    /// Clicks the link with this text. It must be on the screen.
    pub fn follow(&mut self, link: &str) {
        let place = self.run(&format!("placeOfLink({})", json!(link)));
        assert!(place.is_object(), "no link `{link}` is on the screen");
        for kind in ["mousePressed", "mouseReleased"] {
            let click = json!({"type": kind, "x": place["x"], "y": place["y"], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", click);
        }
    }

    pub fn press(&mut self, key: &str) {
        // Tab moves the focus only if it comes with its code.
        let code = if key == "Tab" { 9 } else { 0 };
        for kind in ["keyDown", "keyUp"] {
            self.call(
                "Input.dispatchKeyEvent",
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code}),
            );
        }
    }

    /// Presses Tab until the figure whose label holds `words` has the focus.
    pub fn tab_to(&mut self, words: &str) {
        let has_focus = (0..100).any(|_| {
            self.press("Tab");
            self.text("document.activeElement.ariaLabel ?? ''")
                .contains(words)
        });
        assert!(has_focus, "Tab does not reach `{words}`");
    }

    /// Fails if any part of the page, folded or not, is cut off or lies beyond its edge.
    pub fn assert_nothing_is_cut(&mut self) {
        self.run("unfold()");
        for medium in [
            Medium::Laptop,
            Medium::Tablet,
            Medium::Phone,
            Medium::Paper,
            Medium::Desktop,
        ] {
            self.use_medium(medium);
            assert_eq!(self.run("cutOff()"), json!([]), "on {medium:?}");
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // It ends with its pipe, and takes its own processes along.
        drop(self.process.stdin.take());
        while self.messages.recv_timeout(Duration::from_secs(10)).is_ok() {}
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
