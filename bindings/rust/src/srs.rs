//! Keys, and the one prover that all of a process's keys share.

use std::{
    collections::BTreeMap,
    env,
    ffi::CString,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    ptr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use crate::{ffi, Error};

/// Each is read from the environment, as FILPROVE_BACKEND and so on.
const SETTINGS: [&str; 7] =
    ["backend", "devices", "kernels", "threads", "memory_budget", "vram_budget", "idle_release"];

struct Prover(*mut ffi::Prover);
struct Key(*mut ffi::Key);

// SAFETY: the library lets any threads use these handles at once.
unsafe impl Send for Prover {}
unsafe impl Send for Key {}
unsafe impl Sync for Key {}

static PROVER: Mutex<Prover> = Mutex::new(Prover(ptr::null_mut()));
static CACHE: Mutex<BTreeMap<PathBuf, Arc<Key>>> = Mutex::new(BTreeMap::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn setting(name: &str) -> Option<CString> {
    let value = env::var_os(format!("FILPROVE_{}", name.to_uppercase())).filter(|value| !value.is_empty())?;
    CString::new([name.as_bytes(), b"=", value.as_bytes()].concat()).ok()
}

/// Opened on first use, and never closed. After a failure the next call tries again.
fn prover() -> Result<*mut ffi::Prover, Error> {
    let mut prover = lock(&PROVER);
    if prover.0.is_null() {
        // SAFETY: it takes no argument.
        if unsafe { ffi::filprove_abi_version() } != ffi::ABI_VERSION {
            return Err(Error::usage("this crate was built with the library of another version of filprove"));
        }
        let settings: Vec<_> = SETTINGS.into_iter().filter_map(setting).collect();
        let list: Vec<_> = settings.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect();
        // SAFETY: the list ends with null, and its strings outlive the call.
        unsafe { Error::check(ffi::filprove_prover_open(list.as_ptr(), &mut prover.0)) }?;
    }
    Ok(prover.0)
}

impl Key {
    fn open(path: &Path) -> Result<Arc<Self>, Error> {
        let path =
            CString::new(path.as_os_str().as_bytes()).map_err(|_| Error::usage("a key's path has a zero byte"))?;
        let mut key = ptr::null_mut();
        // SAFETY: the prover is open, and the path outlives the call.
        unsafe { Error::check(ffi::filprove_key_open(prover()?, path.as_ptr(), &mut key)) }?;
        Ok(Arc::new(Self(key)))
    }
}

impl Drop for Key {
    fn drop(&mut self) {
        // SAFETY: this is the handle's last use.
        unsafe { ffi::filprove_key_close(self.0) }
    }
}

/// A proving key. Its clones share it. The default one is no key, and proves nothing.
#[derive(Clone, Default)]
pub struct SRS(Option<Arc<Key>>);

impl SRS {
    /// Opens a `.params` file, whose points the first proof will load. With `cache`, the key outlives its last clone
    /// and serves later calls for that path, until [`evict`](Self::evict).
    pub fn try_new(srs_path: PathBuf, cache: bool) -> Result<Self, Error> {
        if !cache {
            return Ok(Self(Some(Key::open(&srs_path)?)));
        }
        let mut keys = lock(&CACHE);
        let key = keys.get(&srs_path).cloned().map_or_else(|| Key::open(&srs_path), Ok)?;
        keys.insert(srs_path, key.clone());
        Ok(Self(Some(key)))
    }

    /// Takes the key out of the cache, and frees the memory of its points. It can still prove.
    pub fn evict(&self) {
        let Some(key) = &self.0 else { return };
        lock(&CACHE).retain(|_, cached| !Arc::ptr_eq(cached, key));
        // SAFETY: the key is open. A failure would only leave it loaded.
        unsafe { ffi::filprove_error_free(ffi::filprove_key_unload(key.0)) }
    }

    pub(crate) fn handle(&self) -> *mut ffi::Key {
        self.0.as_ref().map_or(ptr::null_mut(), |key| key.0)
    }
}
