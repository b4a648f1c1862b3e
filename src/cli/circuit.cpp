#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

#include "base/resources.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "filecoin/circuit_id.hpp"
#include "groth16/key_file.hpp"
#include "r1cs/inspect.hpp"
#include "r1cs/row_dump.hpp"

namespace filprove::cli {
namespace {

using groth16::List;

struct Describe {
  filecoin::CircuitId id{};
  bool json = false;
  bool rows = false;
};

void print_json(filecoin::CircuitId id, const r1cs::Circuit& circuit, const r1cs::PerMatrix<Fr>& fingerprints) {
  const r1cs::PerMatrix<uint64_t> nonzeros = r1cs::nonzeros(circuit);
  const groth16::KeyLayout key(circuit);
  const uint64_t b_inputs = circuit.in_b().rank(circuit.inputs());
  Json::object()
      .set("id", id.name())
      .set("params_file", id.file_stem())
      .set("inputs", circuit.inputs())
      .set("aux", circuit.aux())
      .set("rows", circuit.rows())
      .set("domain_log2", circuit.domain_log2())
      .set("partitions", id.partitions())
      .set("nonzeros", Json::object().set("a", nonzeros.a).set("b", nonzeros.b).set("c", nonzeros.c))
      .set("density", Json::object()
                          .set("a_aux", key.length(List::a) - circuit.inputs())
                          .set("b_aux", key.length(List::b_g1) - b_inputs)
                          .set("b_input", b_inputs))
      .set("key_lengths", Json::object()
                              .set("ic", circuit.inputs())
                              .set("h", key.length(List::h))
                              .set("l", key.length(List::l))
                              .set("a", key.length(List::a))
                              .set("b", key.length(List::b_g1)))
      .set("params_bytes", key.file_bytes())
      .set("fingerprints",
           Json::object().set("a", fingerprints.a.hex()).set("b", fingerprints.b.hex()).set("c", fingerprints.c.hex()))
      .print();
}

void print_text(filecoin::CircuitId id, const r1cs::Circuit& circuit, const r1cs::PerMatrix<Fr>& fingerprints) {
  const r1cs::PerMatrix<uint64_t> nonzeros = r1cs::nonzeros(circuit);
  const groth16::KeyLayout key(circuit);
  fmt::print("circuit        {}: {} of {} sectors\n", id.name(), names(id.kind).title, format_size(id.sector_size));
  fmt::print("partitions     {}\n", id.partitions());
  fmt::print("rows           {} in a domain of 2^{}\n", circuit.rows(), circuit.domain_log2());
  fmt::print("variables      {} inputs, {} aux\n", circuit.inputs(), circuit.aux());
  fmt::print("nonzeros       A {}, B {}, C {}\n", nonzeros.a, nonzeros.b, nonzeros.c);
  fmt::print("key            {}: h {}, l {}, a {}, b {} points\n", format_size(key.file_bytes()), key.length(List::h),
             key.length(List::l), key.length(List::a), key.length(List::b_g1));
  fmt::print("key file       {}.params\n", id.file_stem());
  fmt::print("fingerprint A  {}\nfingerprint B  {}\nfingerprint C  {}\n", fingerprints.a.hex(), fingerprints.b.hex(),
             fingerprints.c.hex());
}

int run(const Describe& flags) {
  if (flags.rows && flags.json) fail(Fault::usage, "--rows and --json exclude each other");
  if (flags.rows && isatty(STDOUT_FILENO) != 0) fail(Fault::usage, "--rows writes binary data: pipe or redirect it");
  const std::shared_ptr<const r1cs::Circuit> circuit = filecoin::circuit(flags.id);
  if (flags.rows) {
    r1cs::dump_rows(*circuit, std::cout);
    return 0;
  }
  ThreadPool pool(usable_cores());
  (flags.json ? print_json : print_text)(flags.id, *circuit, r1cs::fingerprints(*circuit, pool));
  return 0;
}

}  // namespace

void add_circuit(Command& program) {
  Command command = program.subcommand("circuit", "Show a circuit's shape, key size and fingerprints");
  const auto flags = std::make_shared<Describe>();
  const auto take_id = [flags](const std::string& text) { flags->id = filecoin::CircuitId::parse(text); };
  command.option("ID", "", kCircuitIdHelp, take_id).required();
  command.flag("--json", "Print JSON", flags->json);
  command.flag("--rows", "Write every row of A, B and C to standard output, in binary", flags->rows);
  command.action([flags] { return run(*flags); });
}

}  // namespace filprove::cli
