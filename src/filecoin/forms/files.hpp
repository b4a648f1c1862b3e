// From the files that providers have to the plain request that decode() takes.
//
// | Form                                                               | Who writes it                  |
// |--------------------------------------------------------------------|--------------------------------|
// | A vanilla proof in bincode; a C1 output in JSON                    | The Rust library               |
// | A C1 output in bincode                                             | Curio's batch sealing          |
// | [VANILLA in base64, …]                                             | Curio, lotus-bench, cuzk-bench |
// | {"SectorNum", "SectorSize", "Phase1Out": either C1 in base64}      | Curio, lotus-bench             |
// | {"c1out", "prover_id", "sector_id", "miner_id"}                    | Damocles, gpuproxy             |
// | {"registered_proof", "vannilla_proofs", "comm_r_old", …}           | Damocles                       |
// | {"id", "task": one of those two}                                   | Damocles, to its processors    |
// | {"SectorID", "PoRep": a C1 output, "Snap": {"Proofs", "old_r", …}} | Curio's ProofShare             |
// | Any of these in base64, bare or as a JSON string                   | Lotus's API, gpuproxy          |
//
// A request from gRPC or the C API is not a file, and goes straight to decode(). That takes the first two rows and,
// since Curio sends it, the wrapper with Phase1Out.
#pragma once

#include "base/thread_pool.hpp"
#include "filecoin/request.hpp"

namespace filprove::filecoin {

// What a message calls the source of each value that a draft began with. A command has its flags here.
struct SourceNames {
  std::string_view miner = "the request", sector = miner, type = miner, size = miner;
  std::string_view comm_r_old = miner, comm_r_new = miner, comm_d_new = miner;
};

// A request in the making: what the caller gives, and then what its files add.
struct Draft {
  Request request;
  bool has_miner = false;
};

// Appends the file's vanilla proofs or its C1 output, unwrapped but not parsed, and fills in the values that it names.
// Fails with Fault::input, in words about "it", if the file is of no known form or of another kind, or disagrees with a
// value that the draft has. The vanilla proofs themselves are for decode() to check.
void add_file(Draft& draft, Bytes file, ThreadPool& pool, const SourceNames& sources = {});

// Puts such a request's C1 output in its wrapper, which is the only form that cuzk takes. One that is in bincode, is
// non-interactive or lacks its sector stays as it is.
void wrap_as_curio_does(Request& request, ThreadPool& pool);

// A request of a non-interactive type, with its C1 output in bincode: at 32 GiB that fits a message, and JSON does not.
// Empty for any other request, which goes as it is.
std::optional<Request> packed_to_send(const Request& request, ThreadPool& pool);

}  // namespace filprove::filecoin
