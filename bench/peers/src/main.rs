//! Times sppark's NTT and its MSM in G1, on the first card, and prints lines as kernel_bench does.
//!
//!     time-sppark LOG2...

use std::{env, iter};

use anyhow::{ensure, Context, Result};
use blstrs::{G1Affine, G1Projective, Scalar};
use ff::Field;
use group::{Curve, Group};
use rand_chacha::{rand_core::SeedableRng, ChaCha8Rng};
use sppark as _; // It has the host code that the kernels call.

/// As in kernel_bench, the points repeat after so many, which is too seldom to meet in a bucket.
const DISTINCT_POINTS: usize = 1 << 20;

extern "C" {
    fn time_msm(
        points: *const G1Affine,
        distinct: usize,
        scalars: *const Scalar,
        count: usize,
        sum: *mut G1Projective,
    ) -> f64;
    fn time_ntt(values: *const Scalar, log2: u32) -> f64;
}

fn report(name: &str, log2: u32, ms: f64) -> Result<()> {
    ensure!(ms >= 0.0, "could not time the {name}");
    println!("{name}, 2^{log2} {ms:.2} ms");
    Ok(())
}

/// Each point is three times the one before, so the right sum is known.
fn time(log2: u32) -> Result<()> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let scalars: Vec<_> = iter::repeat_with(|| Scalar::random(&mut random)).take(1 << log2).collect();
    // SAFETY: there are 2^log2 values.
    report("NTT", log2, unsafe { time_ntt(scalars.as_ptr(), log2) })?;

    let step = Scalar::from(3);
    let distinct = scalars.len().min(DISTINCT_POINTS);
    let first = Scalar::random(&mut random);
    let logarithms: Vec<_> = iter::successors(Some(first), |x| Some(x * step)).take(distinct).collect();
    let tripled = iter::successors(Some(G1Projective::generator() * first), |p| Some(p.double() + p));
    let points: Vec<_> = tripled.take(distinct).map(|p| p.to_affine()).collect();

    let mut sum = G1Projective::identity();
    // SAFETY: each pointer has its length beside it, `distinct` divides the other, and blstrs's types are blst's.
    let ms = unsafe { time_msm(points.as_ptr(), distinct, scalars.as_ptr(), scalars.len(), &mut sum) };
    let expected: Scalar = scalars.iter().zip(logarithms.iter().cycle()).map(|(s, x)| s * x).sum();
    ensure!(ms < 0.0 || sum == G1Projective::generator() * expected, "sppark's MSM of 2^{log2} points is wrong");
    report("MSM in G1", log2, ms)
}

fn main() -> Result<()> {
    env::args().skip(1).try_for_each(|size| {
        time(size.parse().ok().filter(|log2| (6..=28).contains(log2)).context("LOG2 is from 6 to 28")?)
    })
}
