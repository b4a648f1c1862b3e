use std::{ffi::CStr, fmt};

use crate::ffi;

/// What went wrong, in words that name the cause.
#[derive(Clone, Debug)]
pub struct Error {
    /// One of filprove.h's `FILPROVE_ERROR_*`.
    pub code: i32,
    message: String,
}

impl Error {
    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self { code: ffi::ERROR_USAGE, message: message.into() }
    }

    /// Takes over what a call of the library has returned.
    pub(crate) unsafe fn check(error: *mut ffi::Error) -> Result<(), Self> {
        if error.is_null() {
            return Ok(());
        }
        let code = ffi::filprove_error_code(error);
        let message = CStr::from_ptr(ffi::filprove_error_message(error)).to_string_lossy().into_owned();
        ffi::filprove_error_free(error);
        Err(Self { code, message })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "filprove: {}", self.message)
    }
}

impl std::error::Error for Error {}

impl From<&Error> for String {
    fn from(error: &Error) -> Self {
        error.to_string()
    }
}

impl From<Error> for String {
    fn from(error: Error) -> Self {
        error.to_string()
    }
}
