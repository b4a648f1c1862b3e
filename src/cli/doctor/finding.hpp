// What one of the doctor's checks has found.
#pragma once

#include <string>

namespace filprove::cli {

enum class Grade {
  ok,
  warning,  // proofs will be slower, or one kind will be missing
  failure,  // proofs will fail
};

struct Finding {
  Grade grade = Grade::ok;
  std::string subject;  // "memory", "gpu0", "porep-32g"
  std::string text;
  std::string mend;  // what to do; if all is well, it is empty or begins with "If"
};

}  // namespace filprove::cli
