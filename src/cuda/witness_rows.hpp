// The rows A z and B z of a step's witness: the small ones as codes, and the wide ones evaluated whenever they are
// needed, which is quicker than finding room for them.
#pragma once

#include "cuda/steps.hpp"

namespace filprove::cuda {

class WitnessRows {
 public:
  // It evaluates the small rows. If no slot holds the witness, it takes room for the bits and for a window that slides
  // over the wide values, and each call waits for the stream.
  WitnessRows(const Step& step, Arena& arena);

  RowCode* codes() const { return codes_; }
  const Scalar* inputs() const { return window_ != nullptr ? window_ : step_.views[0].wide; }
  SmallValues small(DeviceCircuit::Vector vector) const;

  void evaluate_wide(RowVectors out) const;
  void cross(Cross vectors) const;

 private:
  using Visit = std::function<void(const SectionView& copies, WitnessView witness)>;
  void for_windows(const Visit& visit) const;

  const Step& step_;
  const DeviceCircuit& circuit_;
  RowCode* codes_;
  const uint64_t* bits_;
  Scalar* window_ = nullptr;  // the wide values that copies share, and then some copies' own
};

}  // namespace filprove::cuda
