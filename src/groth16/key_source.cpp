#include "groth16/key_source.hpp"

#include "base/error.hpp"

namespace filprove::groth16 {

void reject_point(const KeySource& source, List list, uint64_t index) {
  fail(Fault::key, "{} is damaged: point {} of its list {} is not on the curve", source.description(), index,
       name(list));
}

}  // namespace filprove::groth16
