//! The Groth16 level of filprove.h, which documents it.

use std::ffi::{c_char, c_void};

pub const ABI_VERSION: u32 = 1;
pub const ERROR_USAGE: i32 = 1;

pub type Scalar = [u64; 4];
pub type Proof = [u8; 192];
pub type Blinding = [Scalar; 2];

pub type Error = c_void;
pub type Prover = c_void;
pub type Key = c_void;
pub type Pending = c_void;

#[repr(C)]
pub struct Bitmap {
    pub words: *const usize,
    pub bits: usize,
}

#[repr(C)]
pub struct Assignment {
    pub a: *const Scalar,
    pub b: *const Scalar,
    pub c: *const Scalar,
    pub rows: usize,
    pub inputs: *const Scalar,
    pub input_count: usize,
    pub aux: *const Scalar,
    pub aux_count: usize,
    pub aux_in_a: Bitmap,
    pub inputs_in_b: Bitmap,
    pub aux_in_b: Bitmap,
}

extern "C" {
    pub fn filprove_abi_version() -> u32;

    pub fn filprove_error_code(error: *const Error) -> i32;
    pub fn filprove_error_message(error: *const Error) -> *const c_char;
    pub fn filprove_error_free(error: *mut Error);

    pub fn filprove_prover_open(settings: *const *const c_char, prover: *mut *mut Prover) -> *mut Error;

    pub fn filprove_key_open(prover: *mut Prover, path: *const c_char, key: *mut *mut Key) -> *mut Error;
    pub fn filprove_key_unload(key: *mut Key) -> *mut Error;
    pub fn filprove_key_close(key: *mut Key);

    pub fn filprove_groth16_prove(
        key: *mut Key,
        assignments: *const Assignment,
        count: usize,
        blindings: *const Blinding,
        proofs: *mut Proof,
    ) -> *mut Error;
    pub fn filprove_groth16_start(
        key: *mut Key,
        assignments: *const Assignment,
        count: usize,
        pending: *mut *mut Pending,
    ) -> *mut Error;
    pub fn filprove_groth16_finish(
        pending: *mut *mut Pending,
        count: usize,
        blindings: *const Blinding,
        proofs: *mut Proof,
    ) -> *mut Error;
    pub fn filprove_groth16_drop(pending: *mut *mut Pending);
}
