//! filprove's prover behind the interface of `supraseal-c2` 0.1.2, so that `bellperson` uses it unchanged.
//!
//! As there, `S` must have the bytes of `blstrs::Scalar`, and `PR` those of `bellperson::groth16::Proof<Bls12>`; and the
//! two `generate` functions trust their pointers, and panic on any failure. Unlike there, every proof is verified, so an
//! assignment that does not satisfy its circuit is such a failure.

mod error;
mod ffi;
mod srs;

use std::{mem::size_of, ptr};

use blst::{blst_p1_affine, blst_p1_uncompress, blst_p2_affine, blst_p2_uncompress, BLST_ERROR};
pub use error::Error;
pub use srs::SRS;

/// What synthesis makes of one circuit. The bitmaps' popcounts are not read: the library counts for itself.
#[repr(C)]
pub struct Assignment<Scalar> {
    pub a_aux_density: *const usize,
    pub a_aux_bit_len: usize,
    pub a_aux_popcount: usize,

    pub b_inp_density: *const usize,
    pub b_inp_bit_len: usize,
    pub b_inp_popcount: usize,

    pub b_aux_density: *const usize,
    pub b_aux_bit_len: usize,
    pub b_aux_popcount: usize,

    pub a: *const Scalar,
    pub b: *const Scalar,
    pub c: *const Scalar,
    pub abc_size: usize,

    pub inp_assignment_data: *const Scalar,
    pub inp_assignment_size: usize,

    pub aux_assignment_data: *const Scalar,
    pub aux_assignment_size: usize,
}

impl<S> Assignment<S> {
    fn for_library(&self) -> ffi::Assignment {
        ffi::Assignment {
            a: self.a.cast(),
            b: self.b.cast(),
            c: self.c.cast(),
            rows: self.abc_size,
            inputs: self.inp_assignment_data.cast(),
            input_count: self.inp_assignment_size,
            aux: self.aux_assignment_data.cast(),
            aux_count: self.aux_assignment_size,
            aux_in_a: ffi::Bitmap { words: self.a_aux_density, bits: self.a_aux_bit_len },
            inputs_in_b: ffi::Bitmap { words: self.b_inp_density, bits: self.b_inp_bit_len },
            aux_in_b: ffi::Bitmap { words: self.b_aux_density, bits: self.b_aux_bit_len },
        }
    }
}

#[repr(C)]
#[derive(Default)]
struct Points(blst_p1_affine, blst_p2_affine, blst_p1_affine);

impl Points {
    fn decompress(proof: &ffi::Proof) -> Self {
        let mut points = Self::default();
        // SAFETY: the three encodings take 48, 96 and 48 bytes.
        let verdicts = unsafe {
            [
                blst_p1_uncompress(&mut points.0, proof.as_ptr()),
                blst_p2_uncompress(&mut points.1, proof[48..].as_ptr()),
                blst_p1_uncompress(&mut points.2, proof[144..].as_ptr()),
            ]
        };
        assert_eq!(verdicts, [BLST_ERROR::BLST_SUCCESS; 3], "the library has verified these bytes");
        points
    }
}

fn require(holds: bool, otherwise: &str) -> Result<(), Error> {
    holds.then_some(()).ok_or_else(|| Error::usage(otherwise))
}

fn require_scalar<S>() -> Result<(), Error> {
    require(size_of::<S>() == size_of::<ffi::Scalar>(), "a scalar must be four 64-bit limbs")
}

/// Gives `call` the blindings and room for the proofs' bytes, and fills `proofs` from those.
unsafe fn blind<S, PR>(
    r_s: &[S],
    s_s: &[S],
    proofs: &mut [PR],
    call: impl FnOnce(*const ffi::Blinding, *mut ffi::Proof) -> *mut ffi::Error,
) -> Result<(), Error> {
    require_scalar::<S>()?;
    require(size_of::<PR>() == size_of::<Points>(), "a proof must be three affine points of BLS12-381")?;
    require(r_s.len() == proofs.len() && s_s.len() == proofs.len(), "each proof needs one r and one s")?;

    let limbs = |scalar: &S| (scalar as *const S).cast::<ffi::Scalar>().read_unaligned();
    let mut blindings: Vec<_> = r_s.iter().zip(s_s).map(|(r, s)| [limbs(r), limbs(s)]).collect();
    let mut encoded = vec![[0; size_of::<ffi::Proof>()]; proofs.len()];
    let outcome = Error::check(call(blindings.as_ptr(), encoded.as_mut_ptr()));
    blindings.iter_mut().for_each(|blinding| ptr::write_volatile(blinding, ffi::Blinding::default()));
    outcome?;

    for (proof, bytes) in proofs.iter_mut().zip(&encoded) {
        (proof as *mut PR).cast::<Points>().write_unaligned(Points::decompress(bytes));
    }
    Ok(())
}

/// Proves a batch of one circuit's assignments.
pub fn generate_groth16_proofs<S, PR>(provers: &[Assignment<S>], r_s: &[S], s_s: &[S], proofs: &mut [PR], srs: &SRS) {
    assert_eq!(provers.len(), proofs.len(), "each assignment needs room for its proof");
    let batch: Vec<_> = provers.iter().map(Assignment::for_library).collect();
    // SAFETY: by this function's contract, which its inherited signature cannot state.
    let outcome = unsafe {
        blind(r_s, s_s, proofs, |blindings, encoded| {
            ffi::filprove_groth16_prove(srs.handle(), batch.as_ptr(), batch.len(), blindings, encoded)
        })
    };
    outcome.unwrap_or_else(|error| panic!("{error}"));
}

/// The same from one list for each part of the assignments, which share their bitmaps.
#[allow(clippy::too_many_arguments)]
pub fn generate_groth16_proof<S, D, PR>(
    a: &[*const S],
    b: &[*const S],
    c: &[*const S],
    rows: usize,
    inputs: &[*const S],
    aux: &[*const S],
    input_count: usize,
    aux_count: usize,
    aux_in_a: &[D],
    inputs_in_b: &[D],
    aux_in_b: &[D],
    a_aux_popcount: usize,
    b_inp_popcount: usize,
    b_aux_popcount: usize,
    count: usize,
    r_s: &[S],
    s_s: &[S],
    proofs: &mut [PR],
    srs: &SRS,
) {
    assert!([a, b, c, inputs, aux].iter().all(|list| list.len() == count), "each list needs {count} entries");
    let words = |bitmap: &[D], bits: usize| {
        assert!(size_of::<D>() == 8 && bitmap.len() * 64 >= bits, "a bitmap needs {bits} bits, 64 to a word");
        bitmap.as_ptr().cast()
    };
    let assignment = |i: usize| Assignment {
        a_aux_density: words(aux_in_a, aux_count),
        a_aux_bit_len: aux_count,
        a_aux_popcount,
        b_inp_density: words(inputs_in_b, input_count),
        b_inp_bit_len: input_count,
        b_inp_popcount,
        b_aux_density: words(aux_in_b, aux_count),
        b_aux_bit_len: aux_count,
        b_aux_popcount,
        a: a[i],
        b: b[i],
        c: c[i],
        abc_size: rows,
        inp_assignment_data: inputs[i],
        inp_assignment_size: input_count,
        aux_assignment_data: aux[i],
        aux_assignment_size: aux_count,
    };
    generate_groth16_proofs(&(0..count).map(assignment).collect::<Vec<_>>(), r_s, s_s, proofs, srs);
}

/// A batch that the device is done with. Any thread may finish it, or drop it.
pub struct PendingProofs(*mut ffi::Pending);

// SAFETY: the library lets any thread end it.
unsafe impl Send for PendingProofs {}

/// The first half of [`generate_groth16_proofs`]. The assignments may be freed when it returns.
///
/// # Safety
///
/// Each pointer of an assignment must lead to as many elements as the assignment says.
pub unsafe fn start_groth16_proofs<S>(provers: &[Assignment<S>], srs: &SRS) -> Result<PendingProofs, Error> {
    require_scalar::<S>()?;
    let batch: Vec<_> = provers.iter().map(Assignment::for_library).collect();
    let mut pending = PendingProofs(ptr::null_mut());
    Error::check(ffi::filprove_groth16_start(srs.handle(), batch.as_ptr(), batch.len(), &mut pending.0))?;
    Ok(pending)
}

impl PendingProofs {
    /// The second half: it blinds and verifies, on this thread.
    ///
    /// # Safety
    ///
    /// `S` and `PR` must be laid out as the crate's documentation says.
    pub unsafe fn finish<S, PR>(mut self, r_s: &[S], s_s: &[S], proofs: &mut [PR]) -> Result<(), Error> {
        let count = proofs.len();
        blind(r_s, s_s, proofs, |blindings, encoded| {
            ffi::filprove_groth16_finish(&mut self.0, count, blindings, encoded)
        })
    }
}

impl Drop for PendingProofs {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, or null.
        unsafe { ffi::filprove_groth16_drop(&mut self.0) }
    }
}
