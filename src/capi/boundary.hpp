// What every call of filprove.h does at the border between C and C++.
#pragma once

#include <span>
#include <string_view>

#include "base/error.hpp"
#include "filprove/filprove.h"

namespace filprove::capi {

// For a handler: the exception at hand, as C takes it.
filprove_error* current_error() noexcept;

template <class Call>
filprove_error* guarded(const Call& call) noexcept {
  try {
    call();
    return nullptr;
  } catch (...) {
    return current_error();
  }
}

// These fail with Fault::usage, and name the argument.

template <class T>
T& required(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail(Fault::usage, "{} is NULL", name);
  return *pointer;
}

// Where a new handle goes. It is NULL until then.
template <class T>
T*& cleared(T** handle, std::string_view name) {
  return required(handle, name) = nullptr;
}

template <class T>
std::span<const T> elements(const T* data, size_t count, size_t most, std::string_view name) {
  if (count > most) fail(Fault::usage, "{} has a length of {}, and the limit is {}", name, count, most);
  if (count != 0) required(data, name);
  return {data, count};
}

}  // namespace filprove::capi
