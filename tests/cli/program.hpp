// Runs the real program, as a user does.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace filprove::test {

using Words = std::vector<std::string>;

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

inline const Words kCpu{"--backend", "cpu", "--threads", "2"};

struct Ran {
  int status = 0;  // −1 after a signal
  std::string out, err;
};

// Its path. The tests and the program are built side by side, and move together.
std::string program();

// The program gets `environment`, and of ours only the path to libraries, where some hosts keep NVIDIA's driver. With
// `on_terminal`, its standard error is a terminal.
Ran filprove(const Words& arguments, const Words& environment = {}, bool on_terminal = false);

// With that much memory at most, for its heap and its threads' stacks together.
Ran filprove_within(uint64_t memory_bytes, const Words& arguments);

testing::AssertionResult succeeds(const Ran& ran);

// It has that exit status, and standard error has an error that holds all these words.
testing::AssertionResult exits(const Ran& ran, int status, const Words& words);

}  // namespace filprove::test
