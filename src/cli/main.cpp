#include <fcntl.h>
#include <unistd.h>

#include "base/log.hpp"
#include "base/resources.hpp"
#include "cli/commands.hpp"

namespace {

// Before every other initialiser, since any of them may use an instruction that this CPU lacks.
[[gnu::constructor(101)]] void check_cpu() { filprove::exit_unless_cpu_is_supported(); }

// Otherwise the next file that is opened would get the log's lines. Writing a result still fails.
[[gnu::constructor(102)]] void occupy_closed_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(descriptor, F_GETFD) < 0) ::open("/dev/null", descriptor == STDOUT_FILENO ? O_RDONLY : O_WRONLY);
  }
}

// Under cuzk's name the program takes cuzk's arguments, which are those of `serve`.
std::vector<std::string> arguments_of(int argc, char** argv) {
  std::vector<std::string> arguments(argv + 1, argv + argc);
  if (std::filesystem::path(argv[0]).filename() != "cuzk") return arguments;
  if (argc == 2 && (arguments[0] == "--version" || arguments[0] == "-V")) return {"--version"};
  arguments.insert(arguments.begin(), "serve");
  return arguments;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace filprove;
  log::set_level(log::Level::warn);
  return cli::run_program(arguments_of(argc, argv), [](cli::Command& program) {
    cli::add_prove(program);
    cli::add_verify(program);
    cli::add_aggregate(program);
    cli::add_circuit(program);
    cli::add_plan(program);
    cli::add_params(program);
    cli::add_doctor(program);
    cli::add_check(program);
    cli::add_bench(program);
    cli::add_demo(program);
    cli::add_serve(program);
    cli::add_status(program);
    cli::add_jobs(program);
    cli::add_replay(program);
    cli::add_damocles(program);
  });
}
