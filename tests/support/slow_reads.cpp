// With LD_PRELOAD, this makes a program's storage slow, or makes it hang:
//
//   SLOW_FOLDER=DIR   Only files below this folder are affected. A read of one waits while DIR/hangs exists
//   SLOW_MS=10        Each read then takes that much longer
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>

namespace {

void hold_up(int descriptor) {
  const char *const folder = std::getenv("SLOW_FOLDER"), *const delay = std::getenv("SLOW_MS");
  if (folder == nullptr) return;
  std::array<char, 4096> path{};
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor), prefix = std::string(folder) + '/';
  if (::readlink(link.c_str(), path.data(), path.size() - 1) < 0 || !std::string(path.data()).starts_with(prefix))
    return;
  while (::access((prefix + "hangs").c_str(), F_OK) == 0) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  if (delay != nullptr) std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi(delay)));
}

template <class... Rest>
ssize_t slowly(const char* name, int descriptor, Rest... rest) {
  hold_up(descriptor);
  return reinterpret_cast<ssize_t (*)(int, Rest...)>(::dlsym(RTLD_NEXT, name))(descriptor, rest...);
}

}  // namespace

ssize_t read(int descriptor, void* out, size_t count) { return slowly("read", descriptor, out, count); }
ssize_t pread(int descriptor, void* out, size_t count, off_t at) { return slowly("pread", descriptor, out, count, at); }
ssize_t pread64(int descriptor, void* out, size_t count, off_t at) {
  return slowly("pread64", descriptor, out, count, at);
}
