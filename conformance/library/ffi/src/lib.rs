//! Proves that 3·3 = 9 under drop-in's key "one-constraint", by the calls that bellperson does not make.

use std::{ffi::c_char, ffi::CStr, thread};

use blst::{blst_fr, blst_fr_from_uint64, blst_p1_affine, blst_p2_affine};
use blst::{blst_p1_affine_compress, blst_p2_affine_compress};
use supraseal_c2::{generate_groth16_proof, start_groth16_proofs, Assignment, SRS};

#[repr(C)]
#[derive(Debug, Default, PartialEq)]
struct Proof(blst_p1_affine, blst_p2_affine, blst_p1_affine);

fn scalars<const N: usize>(values: [u64; N]) -> [blst_fr; N] {
    values.map(|value| {
        let mut scalar = blst_fr::default();
        // SAFETY: it reads four limbs.
        unsafe { blst_fr_from_uint64(&mut scalar, [value, 0, 0, 0].as_ptr()) };
        scalar
    })
}

fn prove(key: &str) -> Proof {
    let (a, b, c) = (scalars([3, 1, 9]), scalars([3, 0, 0]), scalars([9, 0, 0]));
    let (inputs, aux, r, s) = (scalars([1, 9]), scalars([3]), scalars([2]), scalars([3]));
    let (all, none) = ([1usize], [0usize]);
    let assignment = [Assignment {
        a_aux_density: all.as_ptr(),
        a_aux_bit_len: 1,
        a_aux_popcount: 1,
        b_inp_density: none.as_ptr(),
        b_inp_bit_len: 2,
        b_inp_popcount: 0,
        b_aux_density: all.as_ptr(),
        b_aux_bit_len: 1,
        b_aux_popcount: 1,
        a: a.as_ptr(),
        b: b.as_ptr(),
        c: c.as_ptr(),
        abc_size: 3,
        inp_assignment_data: inputs.as_ptr(),
        inp_assignment_size: 2,
        aux_assignment_data: aux.as_ptr(),
        aux_assignment_size: 1,
    }];

    // These are C++ exceptions inside the library, which has a runtime of its own.
    assert!(SRS::try_new(format!("{key}.absent").into(), true).is_err_and(|error| error.code == 3));
    // SAFETY: here and below, the assignment's lengths are those of its arrays.
    assert!(unsafe { start_groth16_proofs(&assignment, &SRS::default()) }.is_err());

    let srs = SRS::try_new(key.into(), true).unwrap();
    drop(unsafe { start_groth16_proofs(&assignment, &srs) }.unwrap());
    let pending = unsafe { start_groth16_proofs(&assignment, &srs) }.unwrap();
    let mut split = [Proof::default()];
    // SAFETY: these are blst's own types.
    thread::scope(|scope| scope.spawn(|| unsafe { pending.finish(&r, &s, &mut split) }).join()).unwrap().unwrap();

    srs.evict();
    let mut whole = [Proof::default()];
    let [a, b, c, z, aux] = [&a[..], &b, &c, &inputs, &aux].map(|list| [list.as_ptr()]);
    generate_groth16_proof(&a, &b, &c, 3, &z, &aux, 2, 1, &all, &none, &all, 1, 0, 1, 1, &r, &s, &mut whole, &srs);
    assert_eq!(whole, split);
    let [proof] = whole;
    proof
}

/// Any failure aborts.
///
/// # Safety
///
/// `key` must be a C string, and `out` must have room for 192 bytes.
#[no_mangle]
pub unsafe extern "C" fn prove_square(key: *const c_char, out: *mut u8) {
    let Proof(a, b, c) = prove(CStr::from_ptr(key).to_str().unwrap());
    blst_p1_affine_compress(out, &a);
    blst_p2_affine_compress(out.add(48), &b);
    blst_p1_affine_compress(out.add(144), &c);
}
