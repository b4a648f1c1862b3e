//! Small circuits of the shapes that have broken other provers.

use std::{fs::File, path::Path};

use anyhow::{ensure, Result};
use bellpepper_core::{Circuit, ConstraintSystem, LinearCombination, SynthesisError};
use bellperson::groth16::{generate_random_parameters, prepare_verifying_key, verify_proof};
use blstrs::{Bls12, Scalar};
use ff::Field;
use rand_chacha::{rand_core::SeedableRng, ChaCha20Rng};

/// The terms of A, B and C, each a coefficient and an index into z: the constant one, the inputs, the aux variables.
type Row = [&'static [(u64, usize)]; 3];

struct Shape {
    name: &'static str,
    inputs: usize, // without the constant one
    rows: &'static [Row],
    witnesses: &'static [&'static [u64]], // z, without the constant one
}

const SHAPES: [Shape; 7] = [
    Shape { name: "one-constraint", inputs: 1, rows: &[[&[(1, 2)], &[(1, 2)], &[(1, 1)]]], witnesses: &[&[9, 3]] },
    Shape {
        name: "zero-coefficients",
        inputs: 1,
        rows: &[[&[(1, 2), (0, 3)], &[(0, 1), (0, 2), (1, 3)], &[(1, 1)]]],
        witnesses: &[&[35, 5, 7]],
    },
    Shape {
        name: "some-inputs-in-b",
        inputs: 4,
        rows: &[[&[(1, 5)], &[(1, 2), (2, 4)], &[(1, 1)]], [&[(1, 3)], &[(1, 6)], &[(1, 5)]]],
        witnesses: &[&[78, 3, 2, 5, 6, 3]],
    },
    Shape {
        name: "no-aux-in-b",
        inputs: 1,
        rows: &[[&[(1, 2), (1, 3)], &[(1, 0)], &[(1, 1)]]],
        witnesses: &[&[12, 5, 7]],
    },
    Shape { name: "nothing-in-b", inputs: 0, rows: &[[&[(1, 1)], &[], &[(1, 2)]]], witnesses: &[&[5, 0]] },
    Shape { name: "no-aux", inputs: 2, rows: &[[&[(1, 1)], &[(1, 1)], &[(1, 2)]]], witnesses: &[&[4, 16]] },
    Shape {
        name: "bits-and-wide-in-a-batch",
        inputs: 1,
        rows: &[[&[(1, 2)], &[(1, 3)], &[(1, 1)]]],
        witnesses: &[&[0, 0, 1], &[1, 1, 1], &[7, 1, 7]],
    },
];

struct Instance<'a>(&'a Shape, &'a [u64]);

impl Circuit<Scalar> for Instance<'_> {
    fn synthesize<System: ConstraintSystem<Scalar>>(self, system: &mut System) -> Result<(), SynthesisError> {
        let Self(shape, values) = self;
        let mut z = vec![System::one()];
        for (i, &value) in values.iter().enumerate() {
            let value = || Ok(Scalar::from(value));
            z.push(if i < shape.inputs { system.alloc_input(|| "", value) } else { system.alloc(|| "", value) }?);
        }
        let sum = |terms: &[(u64, usize)]| {
            terms.iter().fold(LinearCombination::zero(), |sum, &(factor, i)| sum + (Scalar::from(factor), z[i]))
        };
        for [a, b, c] in shape.rows {
            system.enforce(|| "", |_| sum(a), |_| sum(b), |_| sum(c));
        }
        Ok(())
    }
}

pub fn check(out: &Path) -> Result<()> {
    for shape in &SHAPES {
        let instances = || shape.witnesses.iter().map(|values| Instance(shape, values));
        let mut random = ChaCha20Rng::seed_from_u64(1);
        let key = generate_random_parameters::<Bls12, _, _>(Instance(shape, shape.witnesses[0]), &mut random)?;
        let path = out.join(shape.name).with_extension("params");
        key.write(File::create(&path)?)?;

        let verifying_key = prepare_verifying_key(&key.vk);
        for ((proof, _), values) in crate::prove(shape.name, instances().collect(), &path)?.iter().zip(shape.witnesses)
        {
            let mut inputs: Vec<_> = values[..shape.inputs].iter().map(|&value| Scalar::from(value)).collect();
            ensure!(verify_proof(&verifying_key, proof, &inputs)?, "bellperson rejects {}", shape.name);
            if let Some(first) = inputs.first_mut() {
                *first += Scalar::ONE;
                ensure!(!verify_proof(&verifying_key, proof, &inputs)?, "{} proves a wrong input", shape.name);
            }
        }
    }
    Ok(())
}
