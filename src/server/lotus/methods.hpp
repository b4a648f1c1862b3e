// What a worker does on each of a miner's calls.
#pragma once

#include "server/lotus/miner.hpp"

namespace filprove::server::lotus {

// The result, in JSON. A PoSt returns when it is proved, and a sealing call when it is stored. `stop` cancels either.
std::string perform(const Call& call, const Route& route, Miner& miner, const Miner::Shared& shared,
                    const service::Drain::Ticket& ticket, const std::stop_token& stop);

}  // namespace filprove::server::lotus
