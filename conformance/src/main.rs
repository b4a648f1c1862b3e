//! Asks the Rust proofs library, which the chain runs, what it makes of filprove's proofs and circuits.

mod circuits;
mod rows;
mod values;
mod verify;

use std::{env, io, path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::Parser;

/// Checks filprove against the Rust proofs library.
///
/// Exits with 0 if the library agrees, 1 if it does not, and 2 if it could not tell.
#[derive(Parser)]
enum Command {
    /// Verify a proof with the library's verifier
    Verify {
        /// The folder of .vk files
        #[arg(long, global = true, value_name = "DIR")]
        params: Option<PathBuf>,
        #[command(subcommand)]
        claim: Box<verify::Claim>,
    },
    /// Find the first row at which `filprove circuit ID --rows`, on standard input, differs from the library's circuit
    Rows {
        /// Such as porep-32g
        id: String,
    },
}

/// Prints the library's answer, and returns whether it agrees.
fn run(command: Command) -> Result<bool> {
    match command {
        Command::Verify { params, claim } => {
            if let Some(folder) = params {
                env::set_var("FIL_PROOFS_PARAMETER_CACHE", folder);
            }
            let valid = claim.verify()?;
            println!("the Rust library {} the proof", if valid { "accepts" } else { "rejects" });
            Ok(valid)
        }
        Command::Rows { id } => {
            let mut comparison = rows::Comparison::new(io::BufReader::new(io::stdin()))?;
            circuits::synthesize(&id, &mut comparison)?;
            let verdict = comparison.finish()?;
            println!("{id}: {verdict}");
            Ok(matches!(verdict, rows::Verdict::Equal { .. }))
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
