//! Says why something failed: to debug messengers, and to stderr if the user set `WAVEJIT_LOG`.

use crate::error::Error;
use ash::vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
use parking_lot::Mutex;
use std::io::Write;
use std::sync::{Arc, Weak};

pub type Listener = dyn Fn(Severity, &str) + Send + Sync;

pub struct Log {
    to_stderr: bool,
    listeners: Mutex<Vec<Weak<Listener>>>,
}

impl Log {
    pub fn new(to_stderr: bool) -> Self {
        Self { to_stderr, listeners: Mutex::default() }
    }

    /// The listener hears every message until it is dropped.
    pub fn subscribe(&self, listener: &Arc<Listener>) {
        let mut listeners = self.listeners.lock();
        listeners.retain(|listener| listener.strong_count() > 0);
        listeners.push(Arc::downgrade(listener));
    }

    pub fn report(&self, error: &Error) {
        if let Some(message) = &error.message {
            self.send(Severity::ERROR, message);
        }
    }

    pub fn warn(&self, message: &str) {
        self.send(Severity::WARNING, message);
    }

    fn send(&self, severity: Severity, message: &str) {
        if self.to_stderr {
            // A closed stderr is no reason to fail.
            let _ = writeln!(std::io::stderr(), "wavejit: {message}");
        }
        let listeners: Vec<Arc<Listener>> = self.listeners.lock().iter().filter_map(Weak::upgrade).collect();
        for listener in listeners {
            listener(severity, message);
        }
    }
}
