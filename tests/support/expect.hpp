// Assertions and printers that all tests share.
#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <ostream>
#include <string_view>

#include "base/error.hpp"
#include "math/curve.hpp"

namespace filprove {

inline void PrintTo(const Fr& value, std::ostream* out) { *out << value.hex(); }

template <class Group>
void PrintTo(const Jacobian<Group>& point, std::ostream* out) {
  *out << to_hex(point.affine().compress());
}

namespace test {

// EXPECT_TRUE(fails([&] { ... }, Fault::input, {"words that", "the message must hold"}));
template <class Action>
testing::AssertionResult fails(const Action& action, Fault fault, std::initializer_list<std::string_view> words) {
  try {
    action();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (error.fault() != fault) return testing::AssertionFailure() << "another kind of fault: " << message;
    for (const std::string_view word : words) {
      if (message.find(word) == std::string_view::npos) {
        return testing::AssertionFailure() << '"' << word << "\" is not in: " << message;
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "it did not fail";
}

}  // namespace test
}  // namespace filprove
