// simulate_seals KEYS TYPE COUNT prints a list for `filprove aggregate`, and gives that folder the keys that it lacks.
#include <cstdio>

#include "base/numbers.hpp"
#include "base/resources.hpp"
#include "support/seals.hpp"

int main(int argc, char** argv) try {
  using namespace filprove;
  if (argc != 4) fail(Fault::usage, "give a folder of test keys, a proof type and a count");
  ThreadPool pool(usable_cores());
  fmt::print("{}", test::to_list(test::simulated_seals(argv[1], parse_number(argv[2]), parse_number(argv[3]), pool)));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "simulate_seals: %s\n", error.what());
  return 1;
}
