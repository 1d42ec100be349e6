//! The variables that children inherit.

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr, OsString, c_char};
use std::fmt;
use std::path::{Path, PathBuf};

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// A shorter value is a placeholder, which an unrelated variable may well share.
const SHORTEST_KEY: usize = 16;
/// A list of git's settings, in which the later of two wins.
const GIT_SETTINGS: &str = "GIT_CONFIG_PARAMETERS";

/// The variables that every child starts with.
#[derive(Clone, Default)]
pub struct Environment(pub(crate) BTreeMap<OsString, OsString>);

impl Environment {
    /// `variables` without the provider keys named in `withheld`, or copies under other names.
    pub fn new(
        variables: impl IntoIterator<Item = (OsString, OsString)>,
        withheld: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Self {
        let mut variables: BTreeMap<_, _> = variables.into_iter().collect();
        let keys = withheld.into_iter().filter_map(|name| variables.remove(name.as_ref()));
        let keys: Vec<_> = keys.filter(|key| key.len() >= SHORTEST_KEY).collect();
        variables.retain(|_, value| !keys.contains(value));
        Self(variables)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    /// Sets a variable. Settings for git join the inherited ones, which may hold a proxy or a login.
    pub(crate) fn set(&mut self, name: OsString, mut value: OsString) {
        if let Some(inherited) = self.get(GIT_SETTINGS).filter(|_| name == GIT_SETTINGS) {
            value = [inherited, &value].join(" ".as_ref());
        }
        self.0.insert(name, value);
    }

    pub(crate) fn find_program(&self, name: &Path) -> Option<PathBuf> {
        neo_workspace::find_program(name, self.get("PATH").unwrap_or(DEFAULT_PATH.as_ref()))
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}

/// Blanks this process's environment as `ps e` and `/proc/<pid>/environ` show it, so that no child
/// finds a provider key there. The process itself sees no change.
///
/// Call it first thing in `main`, before there is a second thread.
pub fn conceal_environment() {
    // SAFETY: `environ` is null or a null-terminated array of writable C strings, and no other
    // thread is reading it. Each entry is pointed at a leaked copy before the original is wiped.
    unsafe {
        let mut entry = environ();
        while !entry.is_null() && !(*entry).is_null() {
            let copy = CStr::from_ptr(*entry).to_owned();
            let length = copy.count_bytes();
            entry.replace(copy.into_raw()).write_bytes(0, length);
            entry = entry.add(1);
        }
    }
}

#[cfg(target_os = "linux")]
fn environ() -> *mut *mut c_char {
    unsafe extern "C" {
        static mut environ: *mut *mut c_char;
    }
    // SAFETY: the C library sets this pointer before `main`.
    unsafe { environ }
}

#[cfg(target_os = "macos")]
fn environ() -> *mut *mut c_char {
    // SAFETY: the function always returns the address of the process's `environ`.
    unsafe { *libc::_NSGetEnviron() }
}
