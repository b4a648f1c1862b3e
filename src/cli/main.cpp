#include "base/log.hpp"
#include "base/resources.hpp"
#include "cli/commands.hpp"

namespace {

// Before every other initialiser, since any of them may use an instruction that this CPU lacks.
[[gnu::constructor(101)]] void check_cpu() { filprove::exit_unless_cpu_is_supported(); }

}  // namespace

int main(int argc, char** argv) {
  using namespace filprove;
  log::set_level(log::Level::warn);
  return cli::run_program({argv + 1, argv + argc}, [](cli::Command& program) {
    cli::add_prove(program);
    cli::add_verify(program);
    cli::add_circuit(program);
    cli::add_params(program);
    cli::add_bench(program);
    cli::add_demo(program);
  });
}
