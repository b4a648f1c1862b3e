//! A constraint system that stores nothing: it holds each row that the library makes against filprove's next one.
//! src/r1cs/row_dump.hpp defines the stream.

use std::fmt;
use std::io::{self, Read};

use anyhow::{ensure, Context, Result};
use bellpepper_core::{ConstraintSystem, Index, LinearCombination, SynthesisError, Variable};
use blstrs::Scalar;
use ff::Field;

const MAGIC: &[u8; 16] = b"filprove rows 1\n";

type Combination = LinearCombination<Scalar>;

#[derive(Debug, PartialEq)]
pub struct Shape {
    inputs: usize,
    aux: usize,
    rows: usize,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Column {
    Input(usize),
    Aux(usize),
}

/// A column and its coefficient in little-endian bytes.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Term(Column, [u8; 32]);

fn describe(term: Option<&Term>) -> String {
    let Some(Term(column, coefficient)) = term else {
        return "no more terms".into();
    };
    let digits = hex::encode(coefficient.iter().rev().copied().collect::<Vec<_>>());
    match column {
        Column::Input(index) => format!("0x{digits} * input {index}"),
        Column::Aux(index) => format!("0x{digits} * aux {index}"),
    }
}

/// Sorted, and without the zero coefficients that gadgets leave behind.
fn terms_of(combination: &Combination) -> Vec<Term> {
    let inputs = combination.iter_inputs().map(|(&index, value)| (Column::Input(index), value));
    let aux = combination.iter_aux().map(|(&index, value)| (Column::Aux(index), value));
    let present = inputs.chain(aux).filter(|(_, value)| !value.is_zero_vartime());
    let mut terms: Vec<_> = present.map(|(column, value)| Term(column, value.to_bytes_le())).collect();
    terms.sort_unstable();
    terms
}

struct Stream(Box<dyn Read + Send>);

impl Stream {
    fn bytes<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.0.read_exact(&mut bytes).map(|()| bytes)
    }

    fn number(&mut self) -> io::Result<usize> {
        Ok(u32::from_le_bytes(self.bytes()?) as usize)
    }

    fn terms(&mut self, inputs: usize) -> io::Result<Vec<Term>> {
        let mut terms = Vec::new();
        for _ in 0..self.number()? {
            let variable = self.number()?;
            let column = variable.checked_sub(inputs).map_or(Column::Input(variable), Column::Aux);
            terms.push(Term(column, self.bytes()?));
        }
        terms.sort_unstable();
        Ok(terms)
    }
}

pub enum Verdict {
    Equal { rows: usize },
    RowDiffers { row: usize, name: String, matrix: char, ours: String, theirs: String },
    ShapeDiffers { ours: Shape, theirs: Shape },
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Verdict::Equal { rows } => write!(out, "all {rows} rows equal the library's"),
            Verdict::RowDiffers { row, name, matrix, ours, theirs } => {
                write!(out, "row {row} differs in {matrix}, at {name}\n  filprove: {ours}\n  library:  {theirs}")
            }
            Verdict::ShapeDiffers { ours, theirs } => {
                write!(
                    out,
                    "the common rows are equal, but not the shapes\n  filprove: {ours:?}\n  library:  {theirs:?}"
                )
            }
        }
    }
}

pub struct Comparison {
    stream: Stream,
    ours: Shape,
    theirs: Shape,
    namespaces: Vec<String>,
    /// Set at the first difference. Synthesis cannot be stopped, so it runs on unheard.
    stopped: Option<Result<Verdict>>,
}

impl Comparison {
    pub fn new(input: impl Read + Send + 'static) -> Result<Self> {
        let mut stream = Stream(Box::new(input));
        ensure!(stream.bytes().is_ok_and(|magic| &magic == MAGIC), "the input is not filprove's rows, version 1");
        let ours = Shape { inputs: stream.number()?, aux: stream.number()?, rows: stream.number()? };
        Ok(Self { stream, ours, theirs: Shape { inputs: 1, aux: 0, rows: 0 }, namespaces: Vec::new(), stopped: None })
    }

    /// Adds the rows x·0 = 0, one for each input, as bellperson's prover and key generator do after synthesis.
    pub fn finish(mut self) -> Result<Verdict> {
        for index in 0..self.theirs.inputs {
            let input = Variable::new_unchecked(Index::Input(index));
            self.enforce(|| format!("the closing row of input {index}"), |a| a + input, |b| b, |c| c);
        }
        if let Some(verdict) = self.stopped {
            return verdict;
        }
        if self.ours != self.theirs {
            return Ok(Verdict::ShapeDiffers { ours: self.ours, theirs: self.theirs });
        }
        ensure!(self.stream.bytes::<1>().is_err(), "the input goes on after its last row");
        Ok(Verdict::Equal { rows: self.ours.rows })
    }

    fn compare(&mut self, name: impl FnOnce() -> String, combinations: [Combination; 3]) -> Result<Option<Verdict>> {
        let row = self.theirs.rows;
        for (matrix, combination) in ['A', 'B', 'C'].into_iter().zip(combinations) {
            let ours = self.stream.terms(self.ours.inputs).with_context(|| format!("the input ends in row {row}"))?;
            let theirs = terms_of(&combination);
            if ours != theirs {
                let alike = ours.iter().zip(&theirs).take_while(|(x, y)| x == y).count();
                let (ours, theirs) = (describe(ours.get(alike)), describe(theirs.get(alike)));
                let name = [&self.namespaces[..], &[name()]].concat().join("/");
                return Ok(Some(Verdict::RowDiffers { row, name, matrix, ours, theirs }));
            }
        }
        Ok(None)
    }
}

impl ConstraintSystem<Scalar> for Comparison {
    type Root = Self;

    fn alloc<Value, Name, Text>(&mut self, _: Name, _: Value) -> Result<Variable, SynthesisError> {
        self.theirs.aux += 1;
        Ok(Variable::new_unchecked(Index::Aux(self.theirs.aux - 1)))
    }

    fn alloc_input<Value, Name, Text>(&mut self, _: Name, _: Value) -> Result<Variable, SynthesisError> {
        self.theirs.inputs += 1;
        Ok(Variable::new_unchecked(Index::Input(self.theirs.inputs - 1)))
    }

    fn enforce<Name, Text, A, B, C>(&mut self, name: Name, a: A, b: B, c: C)
    where
        Name: FnOnce() -> Text,
        Text: Into<String>,
        A: FnOnce(Combination) -> Combination,
        B: FnOnce(Combination) -> Combination,
        C: FnOnce(Combination) -> Combination,
    {
        if self.stopped.is_none() && self.theirs.rows < self.ours.rows {
            let row = [a(Combination::zero()), b(Combination::zero()), c(Combination::zero())];
            self.stopped = self.compare(|| name().into(), row).transpose();
        }
        self.theirs.rows += 1;
    }

    fn push_namespace<Text: Into<String>, Name: FnOnce() -> Text>(&mut self, name: Name) {
        self.namespaces.push(name().into());
    }

    fn pop_namespace(&mut self) {
        self.namespaces.pop();
    }

    fn get_root(&mut self) -> &mut Self {
        self
    }
}
