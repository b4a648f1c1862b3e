// Times what the CPU does for a proof, on one thread and synthetic sectors. Usage: host_bench [CIRCUIT...]
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <limits>

#include "filecoin/synthetic.hpp"
#include "filecoin/task.hpp"

namespace filprove::filecoin {
namespace {

template <class Work>
double least_core_seconds(int runs, const Work& work) {
  double least = std::numeric_limits<double>::infinity();
  for (int run = 0; run < runs; ++run) {
    const std::clock_t start = std::clock();
    work();
    least = std::min(least, double(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return least;
}

void report(CircuitId id) {
  ThreadPool pool(1);
  const Request request = synthetic_request(id, {}, pool);
  size_t request_bytes = 0;
  for (const Bytes& vanilla : request.vanilla) request_bytes += vanilla.size();

  std::shared_ptr<const r1cs::Circuit> matrices;
  std::shared_ptr<const Task> task;
  const double building = least_core_seconds(1, [&] { matrices = circuit(id); });
  const double decoding = least_core_seconds(3, [&] { task = decode(request, pool); });
  r1cs::Witness witness(matrices->wide());
  const double witnessing = least_core_seconds(3, [&] { task->witness(0, witness, pool); });
  fmt::print("{:12} {:14.3f} {:10.1f} {:8.3f} {:19.3f}\n", id.name(), building, double(request_bytes) / 1e6, decoding,
             witnessing);
}

}  // namespace
}  // namespace filprove::filecoin

int main(int argc, char** argv) try {
  std::vector<std::string> circuits(argv + 1, argv + argc);
  if (circuits.empty()) circuits = {"porep-32g", "snap-32g", "wpost-32g", "winning-32g"};
  fmt::print("core-seconds {:>14} {:>10} {:>8} {:>19}\n", "circuit, once", "input, MB", "decode",
             "witness, a partition");
  for (const std::string& name : circuits) filprove::filecoin::report(filprove::filecoin::CircuitId::parse(name));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "host_bench: %s\n", error.what());
  return 1;
}
