// Judging what a call of filprove.h returns. Both take over the error.
#pragma once

#include <gtest/gtest.h>

#include <string>

#include "filprove/filprove.h"

namespace filprove::capi {

inline testing::AssertionResult refused(filprove_error* error, int32_t code, std::string_view words) {
  const int32_t got = filprove_error_code(error);
  const std::string message = filprove_error_message(error);
  filprove_error_free(error);
  if (got == code && message.find(words) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "code " << got << ": " << message;
}

inline testing::AssertionResult ok(filprove_error* error) { return refused(error, FILPROVE_OK, ""); }

inline testing::AssertionResult misused(filprove_error* error, std::string_view words) {
  return refused(error, FILPROVE_ERROR_USAGE, words);
}

}  // namespace filprove::capi
