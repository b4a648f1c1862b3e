// gRPC and Abseil are installed without ThreadSanitizer, so it cannot see how they order the work of their threads.
// Every program that is built with it links this file, which shows it Abseil's mutex.
#include <absl/synchronization/mutex.h>
#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>

namespace {

// Abseil's own version of the function that calls this.
template <class Function>
[[gnu::noinline]] Function* original() {
  Dl_info caller{};
  ::dladdr(__builtin_return_address(0), &caller);
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, caller.dli_sname));
}

}  // namespace

#ifdef ABSL_HAVE_THREAD_SANITIZER  // Otherwise its header has this definition.
void absl::Mutex::Dtor() {}
#endif

void absl::Mutex::lock() {
  static const auto real = original<void(Mutex*)>();
  real(this);
  __tsan_acquire(this);
}

bool absl::Mutex::try_lock() {
  static const auto real = original<bool(Mutex*)>();
  if (!real(this)) return false;
  __tsan_acquire(this);
  return true;
}

void absl::Mutex::unlock() {
  static const auto real = original<void(Mutex*)>();
  __tsan_release(this);
  real(this);
}

bool absl::CondVar::WaitCommon(Mutex* mutex, synchronization_internal::KernelTimeout limit) {
  static const auto real = original<bool(CondVar*, Mutex*, synchronization_internal::KernelTimeout)>();
  __tsan_release(mutex);
  const bool has_timed_out = real(this, mutex, limit);
  __tsan_acquire(mutex);
  return has_timed_out;
}

// What these libraries do themselves, it sees only in part.
extern "C" const char* __tsan_default_suppressions() {
  return "called_from_lib:libgrpc.so\n"
         "called_from_lib:libgrpc++.so\n"
         "called_from_lib:libgpr.so\n"
         "called_from_lib:libabsl_cord.so\n"
         "called_from_lib:libabsl_raw_hash_set.so\n"
         "called_from_lib:libabsl_status.so\n"
         "called_from_lib:libabsl_strings.so\n"
         "called_from_lib:libprotobuf.so\n";
}
