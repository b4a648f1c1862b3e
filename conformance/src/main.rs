//! Asks the Rust proofs library, which the chain runs, what it makes of filprove's proofs and circuits.

mod aggregate;
mod circuits;
mod damocles;
mod rows;
mod stored;
mod values;
mod verify;

use std::{env, fs, io, path::PathBuf, process::ExitCode, time::Instant};

use anyhow::Result;
use clap::Parser;

/// Checks filprove against the Rust proofs library.
///
/// Exits with 0 if the library agrees, 1 if it does not, and 2 if it could not tell.
#[derive(Parser)]
enum Command {
    /// Verify a proof with the library's verifier
    Verify {
        /// The folder of .vk files and the SRS
        #[arg(long, global = true, value_name = "DIR")]
        params: Option<PathBuf>,
        #[command(subcommand)]
        claim: Box<verify::Claim>,
    },
    /// Aggregate seals with the library, and print the seconds that it took
    Aggregate {
        /// The folder of the .vk file and the SRS
        #[arg(long, value_name = "DIR")]
        params: PathBuf,
        #[command(flatten)]
        list: aggregate::List,
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        /// Only the first round reads the SRS
        #[arg(long, default_value_t = 1)]
        rounds: u32,
    },
    /// Find the first row at which `filprove circuit ID --rows`, on standard input, differs from the library's circuit
    Rows {
        /// Such as porep-32g
        id: String,
    },
    /// Seal a sector of up to 512 MiB into a storage folder, and print its entry for a Damocles task
    Seal {
        storage: PathBuf,
        #[arg(long)]
        proof_type: usize,
        #[arg(long)]
        sector: u64,
        /// Then update it with SnapDeals
        #[arg(long)]
        update: bool,
    },
    /// Make the vanilla proofs of a Damocles PoSt task from its sectors' files
    Vanilla {
        task: PathBuf,
        /// Write each to DIR/NUMBER.bin
        #[arg(short, long, value_name = "DIR")]
        output: Option<PathBuf>,
    },
    /// Have Damocles' client send a task to a child, and verify the proof
    Damocles {
        /// The folder of .vk files
        #[arg(long, value_name = "DIR")]
        params: PathBuf,
        stage: damocles::Stage,
        task: PathBuf,
        /// The program and its arguments
        #[arg(last = true, required = true)]
        child: Vec<String>,
    },
}

fn announce(valid: bool) -> bool {
    println!("the Rust library {} the proof", if valid { "accepts" } else { "rejects" });
    valid
}

/// Prints the library's answer, and returns whether it agrees.
fn run(command: Command) -> Result<bool> {
    match command {
        Command::Verify { params, claim } => {
            if let Some(folder) = params {
                env::set_var("FIL_PROOFS_PARAMETER_CACHE", folder);
            }
            claim.verify().map(announce)
        }
        Command::Aggregate { params, list, output, rounds } => {
            env::set_var("FIL_PROOFS_PARAMETER_CACHE", params);
            let (batch, proofs) = list.read()?;
            for round in 1..=rounds {
                let start = Instant::now();
                fs::write(&output, batch.aggregate(&proofs)?)?;
                println!("round {round}: {:.3} s", start.elapsed().as_secs_f64());
            }
            Ok(true)
        }
        Command::Rows { id } => {
            let mut comparison = rows::Comparison::new(io::BufReader::new(io::stdin()))?;
            circuits::synthesize(&id, &mut comparison)?;
            let verdict = comparison.finish()?;
            println!("{id}: {verdict}");
            Ok(matches!(verdict, rows::Verdict::Equal { .. }))
        }
        Command::Seal { storage, proof_type, sector, update } => {
            let replica = stored::seal(&values::seal_type(proof_type)?.as_v1_config(), &storage, sector, update)?;
            println!("{}", serde_json::to_string(&replica)?);
            Ok(true)
        }
        Command::Vanilla { task, output } => {
            damocles::read_task::<stored::PostTask>(&task)?.make_vanilla_proofs(output.as_deref())?;
            Ok(true)
        }
        Command::Damocles { params, stage, task, child } => {
            env::set_var("FIL_PROOFS_PARAMETER_CACHE", params);
            damocles::run(stage, &task, &child).map(announce)
        }
    }
}

fn main() -> ExitCode {
    match run(Command::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
