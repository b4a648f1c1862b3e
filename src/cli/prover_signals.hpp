// What the main thread of the daemon's prover waits for.
#pragma once

namespace filprove::cli::prover_signals {

// SIGTERM and SIGINT stop the prover, however often they come. A SIGHUP from anyone but the supervisor is passed up to
// it, and comes back: the next prover must have the new settings too.
void install();

// True for SIGHUP, and false once the prover is to stop.
bool wait_for_hang_up();
bool is_told_to_stop();

// Stops it too, for a reason of its own. Any thread may call it, and the first status counts.
void end_with(int exit_status);
int exit_status();  // 0 until then

}  // namespace filprove::cli::prover_signals
