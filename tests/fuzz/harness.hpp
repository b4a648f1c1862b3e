// What the fuzzers share. Each defines seeds() and try_input(), and is run from the top of the checkout.
#pragma once

#include <functional>
#include <source_location>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/thread_pool.hpp"

namespace filprove::fuzz {

// Inputs that the parser accepts. They are written into the folder that FILPROVE_SEEDS names.
std::vector<Bytes> seeds();

// Whether the parser accepted it.
bool try_input(ByteView input);

// Ends the process unless the property holds.
void require(bool property, std::source_location place = std::source_location::current());

// Whether `parse` returns. The only other thing that it may do is to fail with that fault.
bool accepts(Fault fault, const std::function<void()>& parse);

Bytes case_file(const std::string& name);  // under tests/data/cases
ThreadPool& pool();                        // of one thread, so that a run can be repeated

}  // namespace filprove::fuzz
