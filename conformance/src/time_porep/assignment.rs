//! What bellperson gives `supraseal-c2` for one circuit. bellperson keeps its own private, and makes it anew for each proof.

use bellpepper_core::{Circuit, ConstraintSystem, Index, LinearCombination, SynthesisError, Variable};
use bellperson::groth16::Proof;
use blstrs::{Bls12, Scalar};
use ff::Field;
use supraseal_c2::{generate_groth16_proofs, SRS};

type Sum = LinearCombination<Scalar>;

/// The inputs or the aux variables: their values, and bitmaps of those that A and B use.
#[derive(Default)]
struct Variables {
    values: Vec<Scalar>,
    used: [Vec<usize>; 2],
}

impl Variables {
    fn push(&mut self, value: Scalar) -> usize {
        self.values.push(value);
        self.used.iter_mut().for_each(|bitmap| bitmap.resize(self.values.len().div_ceil(64), 0));
        self.values.len() - 1
    }

    fn count_used(&self, matrix: usize) -> usize {
        self.used[matrix].iter().map(|word| word.count_ones() as usize).sum()
    }
}

#[derive(Default)]
pub struct Assignment {
    inputs: Variables,
    aux: Variables,
    rows: [Vec<Scalar>; 3],
}

impl Assignment {
    pub fn of(circuit: impl Circuit<Scalar>) -> Result<Self, SynthesisError> {
        let mut this = Self::default();
        this.inputs.push(Scalar::ONE);
        circuit.synthesize(&mut this)?;
        for input in 0..this.inputs.values.len() {
            this.enforce(|| "", |a| a + Variable(Index::Input(input)), |b| b, |c| c);
        }
        Ok(this)
    }

    pub fn prove(&self, key: &SRS, r: Scalar, s: Scalar) -> Proof<Bls12> {
        let Self { inputs, aux, rows: [a, b, c] } = self;
        let view = supraseal_c2::Assignment {
            a_aux_density: aux.used[0].as_ptr(),
            a_aux_bit_len: aux.values.len(),
            a_aux_popcount: aux.count_used(0),
            b_inp_density: inputs.used[1].as_ptr(),
            b_inp_bit_len: inputs.values.len(),
            b_inp_popcount: inputs.count_used(1),
            b_aux_density: aux.used[1].as_ptr(),
            b_aux_bit_len: aux.values.len(),
            b_aux_popcount: aux.count_used(1),
            a: a.as_ptr(),
            b: b.as_ptr(),
            c: c.as_ptr(),
            abc_size: a.len(),
            inp_assignment_data: inputs.values.as_ptr(),
            inp_assignment_size: inputs.values.len(),
            aux_assignment_data: aux.values.as_ptr(),
            aux_assignment_size: aux.values.len(),
        };
        let mut proofs = [Proof { a: Default::default(), b: Default::default(), c: Default::default() }];
        generate_groth16_proofs(&[view], &[r], &[s], &mut proofs, key);
        let [proof] = proofs;
        proof
    }

    fn add_row(&mut self, matrix: usize, row: &Sum) {
        let mut sum = Scalar::ZERO;
        for (variable, coefficient) in row.iter().filter(|(_, coefficient)| !coefficient.is_zero_vartime()) {
            let (variables, index) = match variable.get_unchecked() {
                Index::Input(index) => (&mut self.inputs, index),
                Index::Aux(index) => (&mut self.aux, index),
            };
            if !variables.values[index].is_zero_vartime() {
                sum += variables.values[index] * coefficient;
            }
            if let Some(bitmap) = variables.used.get_mut(matrix) {
                bitmap[index / 64] |= 1 << (index % 64);
            }
        }
        self.rows[matrix].push(sum);
    }
}

impl ConstraintSystem<Scalar> for Assignment {
    type Root = Self;

    fn alloc<F, A, N>(&mut self, _: A, value: F) -> Result<Variable, SynthesisError>
    where
        F: FnOnce() -> Result<Scalar, SynthesisError>,
    {
        Ok(Variable(Index::Aux(self.aux.push(value()?))))
    }

    fn alloc_input<F, A, N>(&mut self, _: A, value: F) -> Result<Variable, SynthesisError>
    where
        F: FnOnce() -> Result<Scalar, SynthesisError>,
    {
        Ok(Variable(Index::Input(self.inputs.push(value()?))))
    }

    fn enforce<A, N, LA, LB, LC>(&mut self, _: A, a: LA, b: LB, c: LC)
    where
        LA: FnOnce(Sum) -> Sum,
        LB: FnOnce(Sum) -> Sum,
        LC: FnOnce(Sum) -> Sum,
    {
        self.add_row(0, &a(Sum::zero()));
        self.add_row(1, &b(Sum::zero()));
        self.add_row(2, &c(Sum::zero()));
    }

    fn push_namespace<N, F>(&mut self, _: F) {}

    fn pop_namespace(&mut self) {}

    fn get_root(&mut self) -> &mut Self {
        self
    }
}
