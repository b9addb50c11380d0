//! A runtime's settings, and the environment variables that override them.

use crate::cache::DEFAULT_BOUND;
use crate::{Error, PassSet, Result};
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

/// Hears of trouble that fails no call, such as a cache that cannot be written. Any thread may call it.
pub type Logger = Box<dyn Fn(&str) + Send + Sync>;

#[non_exhaustive]
pub struct Config {
    /// The most threads that compile in the background; `None` is one a core. With 0, `submit` compiles at once.
    pub compile_threads: Option<usize>,
    /// The most threads that run one dispatch, the caller's included; `None` is one a core.
    pub dispatch_threads: Option<usize>,
    /// The most jobs of one priority that may wait for a thread.
    pub queue_limit: usize,
    /// The bound of the memory cache; 0 turns it off.
    pub memory_cache_bytes: u64,
    /// Where the disk cache is; `None` turns it off.
    pub cache_folder: Option<PathBuf>,
    /// The bound of the disk cache, which its folder keeps. While this is left at its default, the folder's own holds.
    pub disk_cache_bytes: u64,
    /// Whether that bound was asked for, even if it equals the default.
    #[doc(hidden)]
    pub disk_cache_bytes_is_stated: bool,
    /// Read-only files from `wavejit cache pack`.
    pub packs: Vec<PathBuf>,
    /// Whether the disk cache keeps what each binary was made from, SPIR-V included.
    pub keep_recipes: bool,
    /// Optional passes that are off for every request.
    pub disabled: PassSet,
    /// Whether to name host code for profilers, in `/tmp/perf-PID.map`.
    pub perf_map: bool,
    pub logger: Option<Logger>,
    /// What was wrong with each variable that `with_environment` had to leave out. The logger hears of them.
    pub unreadable_variables: Vec<String>,
}

impl Default for Config {
    /// A memory cache, and no files.
    fn default() -> Self {
        Self {
            compile_threads: None,
            dispatch_threads: None,
            queue_limit: 4096,
            memory_cache_bytes: 64 << 20,
            cache_folder: None,
            disk_cache_bytes: DEFAULT_BOUND,
            disk_cache_bytes_is_stated: false,
            packs: Vec::new(),
            keep_recipes: true,
            disabled: PassSet::default(),
            perf_map: false,
            logger: None,
            unreadable_variables: Vec::new(),
        }
    }
}

impl Config {
    /// Applies the `WAVEJIT_*` variables that are set. If neither they nor `self` name a cache folder, it is
    /// `wavejit` under `$XDG_CACHE_HOME` or `~/.cache`. A set-id process reads none of them.
    pub fn with_environment(self) -> Result<Self> {
        Ok(self.with_variables(crate::guest::variable))
    }

    fn with_variables(mut self, lookup: impl Fn(&str) -> Option<OsString>) -> Self {
        let variable = |name: &str| lookup(name).filter(|value| !value.is_empty());
        let absolute = |name: &str| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());

        match variable("WAVEJIT_CACHE") {
            Some(value) if value.eq_ignore_ascii_case("off") => {
                (self.cache_folder, self.memory_cache_bytes) = (None, 0)
            }
            Some(folder) => self.cache_folder = Some(folder.into()),
            None if self.cache_folder.is_none() => {
                let caches = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
                self.cache_folder = caches.map(|caches| caches.join("wavejit"));
            }
            None => {}
        }
        if let Some(packs) = variable("WAVEJIT_PACKS") {
            self.packs.extend(env::split_paths(&packs).filter(|path| !path.as_os_str().is_empty()));
        }
        let text = |name: &'static str| Some((name, variable(name)?.to_string_lossy().trim().to_owned()));
        if let Some(bytes) = text("WAVEJIT_CACHE_SIZE").and_then(|found| self.parse(found, parse_size)) {
            (self.disk_cache_bytes, self.disk_cache_bytes_is_stated) = (bytes, true);
        }
        if let Some(found) = text("WAVEJIT_RECIPES") {
            // Only someone who wants no SPIR-V on the disk has a reason to set it.
            self.keep_recipes = self.parse(found, parse_switch).unwrap_or(false);
        }
        if let Some(found) = text("WAVEJIT_DISABLE") {
            self.disabled = self.parse(found, |names| Ok(names.parse()?)).unwrap_or(self.disabled);
        }
        if let Some(found) = text("WAVEJIT_PERF_MAP") {
            self.perf_map = self.parse(found, parse_switch).unwrap_or(self.perf_map);
        }
        if let Some(found) = text("WAVEJIT_THREADS") {
            self.dispatch_threads = self.parse(found, parse_threads).unwrap_or(self.dispatch_threads);
        }
        self
    }

    /// A slip in a variable must not stop the program that we are a guest in.
    fn parse<T>(&mut self, (name, text): (&str, String), parse: fn(&str) -> Result<T>) -> Option<T> {
        parse(&text).map_err(|error| self.unreadable_variables.push(format!("{name}: {error}"))).ok()
    }

    /// `None` leaves the bound to the cache's folder.
    #[doc(hidden)]
    pub fn stated_disk_cache_bytes(&self) -> Option<u64> {
        (self.disk_cache_bytes_is_stated || self.disk_cache_bytes != DEFAULT_BOUND).then_some(self.disk_cache_bytes)
    }
}

/// Parses a number of bytes with an optional unit: `4096`, `512M`, `1.5GiB`. Units are powers of 1024.
pub fn parse_size(text: &str) -> Result<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let shift = match unit.trim().to_ascii_uppercase().as_str() {
        "" | "B" => Some(0),
        "K" | "KB" | "KIB" => Some(10),
        "M" | "MB" | "MIB" => Some(20),
        "G" | "GB" | "GIB" => Some(30),
        "T" | "TB" | "TIB" => Some(40),
        _ => None,
    };
    crate::guest::with_default_floats(|| match (number.trim().parse::<f64>(), shift) {
        (Ok(number), Some(shift)) if number >= 0.0 && (shift > 0 || number.fract() == 0.0) => {
            Ok((number * (1u64 << shift) as f64) as u64)
        }
        _ => Err(Error::invalid(format!("'{text}' is not a size such as 512M or 2G"))),
    })
}

fn parse_switch(text: &str) -> Result<bool> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "on" | "true" => Ok(true),
        "0" | "off" | "false" => Ok(false),
        _ => Err(Error::invalid(format!("'{text}' is neither on nor off"))),
    }
}

fn parse_threads(text: &str) -> Result<Option<usize>> {
    text.parse().map(Some).map_err(|_| Error::invalid(format!("'{text}' is not a number of threads")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn configured(variables: &[(&str, &str)]) -> Config {
        Config::default().with_variables(|name| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into()))
    }

    #[test]
    fn sizes_take_the_usual_spellings() {
        for (text, bytes) in [("4096", 4096), ("512M", 512 << 20), ("2g", 2 << 30), ("1.5 GiB", 3 << 29), ("0", 0)] {
            assert_eq!(parse_size(text), Ok(bytes), "{text}");
        }
        for text in ["", "M", "-1G", "1,5G", "1.5", "12 parsecs", "inf"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn the_cache_folder_follows_xdg() {
        let folder = |variables| configured(variables).cache_folder;
        assert_eq!(folder(&[("XDG_CACHE_HOME", "/x"), ("HOME", "/h")]), Some("/x/wavejit".into()));
        assert_eq!(folder(&[("XDG_CACHE_HOME", "relative"), ("HOME", "/h")]), Some("/h/.cache/wavejit".into()));
        assert_eq!(folder(&[("WAVEJIT_CACHE", "here"), ("HOME", "/h")]), Some("here".into()));
        assert_eq!(folder(&[("WAVEJIT_CACHE", "")]), None);
    }

    #[test]
    fn off_leaves_no_cache_at_all() {
        let config = configured(&[("WAVEJIT_CACHE", "off"), ("HOME", "/h")]);
        assert_eq!((config.cache_folder, config.memory_cache_bytes), (None, 0));
    }

    #[test]
    fn a_bad_value_is_left_out_and_noted() {
        for name in ["WAVEJIT_CACHE_SIZE", "WAVEJIT_DISABLE", "WAVEJIT_RECIPES", "WAVEJIT_THREADS"] {
            let message = configured(&[(name, "plenty")]).unreadable_variables.concat();
            assert!(message.starts_with(name) && message.contains("plenty"), "{message}");
        }
    }
}
