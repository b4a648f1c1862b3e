// Times what the CPU does for a proof, on one thread and synthetic sectors. Usage: host_bench [CIRCUIT...]
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <limits>

#include "filecoin/base64.hpp"
#include "filecoin/forms/c1_bincode.hpp"
#include "filecoin/forms/files.hpp"
#include "filecoin/porep/c1_json.hpp"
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

// From a file's bytes to a decoded request, as `prove` and `verify` go, for each form of one C1 output.
void report_forms(CircuitId id) {
  ThreadPool pool(1);
  const Request request = synthetic_request(id, {}, pool);
  const porep::C1 c1 = porep::read_c1(request.vanilla[0], pool);
  const Bytes bare = porep::write_bare_c1(c1), bincode = porep::write_bincode_c1(c1);
  const std::string task = fmt::format(R"({{"c1out":{},"prover_id":[{}],"sector_id":{}}})", as_text(bare),
                                       fmt::join(porep::prover_id(request.miner), ","), *request.sector);
  Bytes task_in_base64;
  append_base64(task_in_base64, as_bytes(task), pool);

  const auto time = [&](std::string_view form, ByteView file) {
    const double seconds = least_core_seconds(3, [&] {
      Draft draft{{.miner = request.miner, .sector = request.sector}, true};
      add_file(draft, {file.begin(), file.end()}, pool);
      decode(draft.request, pool);
    });
    fmt::print("{:27} {:10.1f} {:8.3f}\n", form, double(file.size()) / 1e6, seconds);
  };
  fmt::print("\n{:27} {:>10} {:>8}\n", id.name() + ", from a file", "input, MB", "decode");
  time("JSON", bare);
  time("JSON in the wrapper", request.vanilla[0]);
  time("bincode", bincode);
  time("bincode in the wrapper", porep::wrap_c1(bincode, *request.sector, id.sector_size, pool));
  time("Damocles' task", as_bytes(task));
  time("that as a request line", as_bytes(fmt::format(R"({{"id":1,"task":{}}})", task)));
  time("that task in base64", task_in_base64);
  time("ProofShare's payload", as_bytes(fmt::format(R"({{"SectorID":{{"Miner":{},"Number":{}}},"PoRep":{}}})",
                                                    request.miner, *request.sector, as_text(bare))));
}

void report_all(const std::vector<std::string>& names) {
  fmt::print("core-seconds {:>14} {:>10} {:>8} {:>19}\n", "circuit, once", "input, MB", "decode",
             "witness, a partition");
  for (const std::string& name : names) report(CircuitId::parse(name));
  for (const std::string& name : names) {
    if (const CircuitId id = CircuitId::parse(name); id.kind == Kind::porep) report_forms(id);
  }
}

}  // namespace
}  // namespace filprove::filecoin

int main(int argc, char** argv) try {
  std::vector<std::string> circuits(argv + 1, argv + argc);
  if (circuits.empty()) circuits = {"porep-32g", "snap-32g", "wpost-32g", "winning-32g"};
  filprove::filecoin::report_all(circuits);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "host_bench: %s\n", error.what());
  return 1;
}
