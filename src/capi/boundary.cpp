#include "capi/boundary.hpp"

#include <new>
#include <string>
#include <system_error>

struct filprove_error {
  int32_t code;
  std::string message;
};

namespace filprove::capi {
namespace {

constexpr int32_t code_of(Fault fault) { return int32_t(fault) + 1; }

static_assert(code_of(Fault::usage) == FILPROVE_ERROR_USAGE && code_of(Fault::input) == FILPROVE_ERROR_INPUT &&
              code_of(Fault::key) == FILPROVE_ERROR_KEY && code_of(Fault::system) == FILPROVE_ERROR_SYSTEM &&
              code_of(Fault::memory) == FILPROVE_ERROR_MEMORY && code_of(Fault::device) == FILPROVE_ERROR_DEVICE &&
              code_of(Fault::cancelled) == FILPROVE_ERROR_CANCELLED &&
              code_of(Fault::internal) == FILPROVE_ERROR_INTERNAL);

// The error for which there need be no memory.
filprove_error out_of_memory{FILPROVE_ERROR_MEMORY, "out of memory"};

filprove_error* make_error(Fault fault, const char* message) noexcept {
  try {
    return new filprove_error{code_of(fault), message};
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  }
}

}  // namespace

filprove_error* current_error() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return make_error(error.fault(), error.what());
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  } catch (const std::system_error& error) {
    return make_error(Fault::system, error.what());
  } catch (const std::exception& error) {
    return make_error(Fault::internal, error.what());
  } catch (...) {
    return make_error(Fault::internal, "an unknown exception");
  }
}

}  // namespace filprove::capi

uint32_t filprove_abi_version() { return FILPROVE_ABI_VERSION; }

const char* filprove_version() { return FILPROVE_VERSION; }

int32_t filprove_error_code(const filprove_error* error) { return error == nullptr ? FILPROVE_OK : error->code; }

const char* filprove_error_message(const filprove_error* error) {
  return error == nullptr ? "" : error->message.c_str();
}

void filprove_error_free(filprove_error* error) {
  if (error != &filprove::capi::out_of_memory) delete error;
}
