#include "r1cs/row_dump.hpp"

#include <algorithm>
#include <ostream>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/sizes.hpp"

namespace filprove::r1cs {
namespace {

class RowWriter {
 public:
  explicit RowWriter(std::ostream& out) : out_(out) {}

  void put(uint32_t number) { buffer_.append(reinterpret_cast<const char*>(&number), sizeof number); }

  void put(const Section& section) {
    const Block& block = *section.block;
    coefficients_.resize(block.coefficients.size());
    std::ranges::transform(block.coefficients, coefficients_.begin(), &Fr::le_bytes);
    for (uint32_t copy = 0; copy < section.copies; ++copy) {
      for (uint32_t row = 0; row < block.rows(); ++row) {
        for (const Matrix* matrix : {&block.a, &block.b, &block.c}) put(matrix->row(row), section, copy);
        if (buffer_.size() >= kMiB) flush();
      }
    }
  }

  void flush() {
    if (!(out_ << buffer_ << std::flush)) fail(Fault::system, "cannot write the circuit's rows");
    buffer_.clear();
  }

 private:
  void put(std::span<const Term> combination, const Section& section, uint32_t copy) {
    put(uint32_t(combination.size()));
    for (const Term& term : combination) {
      put(section.variable(copy, term.column));
      buffer_ += as_text(coefficients_[term.coefficient]);
    }
  }

  std::ostream& out_;
  std::string buffer_ = "filprove rows 1\n";
  std::vector<Bytes32> coefficients_;
};

}  // namespace

void dump_rows(const Circuit& circuit, std::ostream& out) {
  RowWriter writer(out);
  for (const uint32_t count : {circuit.inputs(), circuit.aux(), circuit.rows()}) writer.put(count);
  for (const Section& section : circuit.sections()) writer.put(section);
  writer.flush();
}

}  // namespace filprove::r1cs
