// Each adds one command to the program.
#pragma once

#include "cli/command.hpp"

namespace filprove::cli {

inline constexpr const char* kCircuitIdHelp =
    "porep, snap, wpost or winning, and -2k, -8m, -512m, -32g or -64g: for example, porep-32g";

void add_prove(Command& program);
void add_verify(Command& program);
void add_aggregate(Command& program);
void add_verify_aggregate(Command& verify_command);
void add_circuit(Command& program);
void add_plan(Command& program);
void add_params(Command& program);
void add_doctor(Command& program);
void add_check(Command& program);
void add_bench(Command& program);
void add_demo(Command& program);
void add_serve(Command& program);
void add_status(Command& program);
void add_jobs(Command& program);
void add_replay(Command& program);
void add_damocles(Command& program);

}  // namespace filprove::cli
