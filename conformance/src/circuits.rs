//! The library's circuits without a witness, as the ceremony saw them.

use anyhow::{bail, Context, Result};
use bellpepper_core::{Circuit, ConstraintSystem};
use blstrs::Scalar;
use filecoin_proofs::{parameters, with_shape, DefaultPieceHasher, MerkleTreeTrait, TreeRHasher};
use storage_proofs_core::compound_proof::CompoundProof;
use storage_proofs_porep::stacked::StackedCompound;
use storage_proofs_post::fallback::FallbackPoStCompound;
use storage_proofs_update::{EmptySectorUpdateCircuit, PublicParams};

use crate::rows::Comparison;
use crate::values::{post_type, seal_type, SIZES};

pub fn synthesize(id: &str, system: &mut Comparison) -> Result<()> {
    let (kind, size) = id.split_once('-').unwrap_or((id, ""));
    let size = SIZES.iter().position(|&name| name == size).with_context(|| format!("{id} has no size of {SIZES:?}"))?;
    with_shape!(u64::from(seal_type(size)?.sector_size()), synthesize_with_tree, kind, size, system)
}

/// `size` counts in SIZES, so it is also the proof type in the first run of five.
fn synthesize_with_tree<Tree>(kind: &str, size: usize, system: &mut Comparison) -> Result<()>
where
    Tree: 'static + MerkleTreeTrait<Hasher = TreeRHasher>,
{
    let seal = seal_type(size)?;
    match kind {
        "porep" => {
            let setup = parameters::public_params::<Tree>(&seal.as_v1_config())?;
            run(StackedCompound::<Tree, DefaultPieceHasher>::blank_circuit(&setup), system)
        }
        "snap" => {
            let setup = PublicParams::from_sector_size(seal.sector_size().into());
            run(EmptySectorUpdateCircuit::<Tree>::blank(setup), system)
        }
        "wpost" | "winning" => {
            let setup = match kind {
                "wpost" => parameters::window_post_public_params::<Tree>(&post_type(5 + size)?.as_v1_config())?,
                _ => parameters::winning_post_public_params::<Tree>(&post_type(size)?.as_v1_config())?,
            };
            run(FallbackPoStCompound::<Tree>::blank_circuit(&setup), system)
        }
        _ => bail!("{kind} is none of porep, snap, wpost and winning"),
    }
}

fn run(circuit: impl Circuit<Scalar>, system: &mut impl ConstraintSystem<Scalar>) -> Result<()> {
    Ok(circuit.synthesize(system)?)
}
