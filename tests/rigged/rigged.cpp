// rigged serve [FLAGS OF SERVE]
//
// The real daemon on two pretended cards, which compute on the CPU. While the folder $RIGGED holds one of these files,
// that card misbehaves:
//
//   gpu0.hangs   its steps do not return
//   gpu0.toils   the same, but for those of its urgent lane
//   gpu0.stalls  its loads do not return
//   gpu0.fails   its steps fail, though it passes its test
//   gpu0.segfaults  a step with the fast kernels crashes the process
//   gpu0.lost    it has fallen off the bus, which spoils this process, and the next cannot open it
//
// These happen once, and their file is then removed:
//
//   gpu0.faults  it spoils this process, and the next finds it well
//   crashes      the process is killed, as for want of memory
//
// While the file no-driver is there, a process finds no GPU.
//
// Likewise for gpu1. If $RIGGED_RECORDS names a folder, the cards recite from it: see reciting_backend.hpp.
#include <fmt/format.h>

#include <climits>
#include <csignal>
#include <cstdlib>

#include "cli/serve.hpp"
#include "cpu/backend.hpp"
#include "rigged/reciting_backend.hpp"
#include "support/gated_backend.hpp"

namespace filprove {
namespace {

struct Card {
  test::Controls shared, urgent;
  bool has_faulted = false;
};
using Cards = std::array<Card, 2>;

void obey(const std::filesystem::path& folder, Cards& cards) {
  if (remove(folder / "crashes")) std::raise(SIGKILL);
  for (size_t card = 0; card < cards.size(); ++card) {
    if (remove(folder / fmt::format("gpu{}.faults", card))) cards[card].has_faulted = true;
    const auto is = [&](const char* state) { return exists(folder / fmt::format("gpu{}.{}", card, state)); };
    for (test::Controls* controls : {&cards[card].shared, &cards[card].urgent}) {
      const bool segfaults = is("segfaults") && controls->fast_methods;
      if (segfaults && controls->steps.arrivals() != 0) std::raise(SIGSEGV);
      const bool is_stuck = segfaults || is("hangs") || (is("toils") && controls == &cards[card].shared);
      is_stuck ? controls->steps.close() : controls->steps.open();
      is("stalls") ? controls->loads.close() : controls->loads.open();
      controls->failing_steps = is("fails") ? INT_MAX : 0;
      controls->lost = is("lost") || cards[card].has_faulted;
    }
  }
}

std::unique_ptr<groth16::Backend> make_backend(ThreadPool& pool) {
  const char* const records = std::getenv("RIGGED_RECORDS");
  if (records == nullptr) return cpu::make_backend(pool);
  return std::make_unique<test::RecitingBackend>(cpu::make_backend(pool), records);
}

machine::Hardware open_cards(const machine::HardwareOptions& options) {
  const char* const folder = std::getenv("RIGGED");
  if (folder == nullptr) fail(Fault::usage, "RIGGED must name a folder");
  if (exists(std::filesystem::path(folder) / "no-driver")) {
    auto hardware = machine::Hardware::open({.backend = machine::BackendChoice::cpu, .threads = options.threads});
    hardware.fallback = "the driver is not loaded";
    return hardware;
  }
  static auto* const cards = new Cards;  // Its thread lasts as long as the process.
  for (Card& card : *cards) {
    card.shared.fast_methods = !options.kernels || options.kernels->text() != groth16::Backend::kPlainKernels;
    card.shared.kernels = card.shared.fast_methods ? "xyzz,tensor" : groth16::Backend::kPlainKernels;
  }
  obey(folder, *cards);
  std::thread([folder] {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(20))) obey(folder, *cards);
  }).detach();

  auto hardware =
      machine::Hardware::open({0, 1}, options.pool_size(), [folder](int card, ThreadPool& pool, bool urgent) {
        test::Controls& controls = urgent ? (*cards)[card].urgent : (*cards)[card].shared;
        if (exists(std::filesystem::path(folder) / fmt::format("gpu{}.lost", card)))
          fail(Fault::device, "it has fallen off the bus");
        controls.vram = 24 * kGiB;
        return std::make_unique<test::GatedBackend>(make_backend(pool), controls);
      });
  for (machine::Device& lane : hardware.lanes) {
    lane.identity = fmt::format("GPU-00000000-0000-0000-0000-00000000000{0}, PCI 0000:0{0}:00.0", lane.ordinal);
  }
  return hardware;
}

}  // namespace
}  // namespace filprove

int main(int argc, char** argv) {
  using namespace filprove;
  return cli::run_program({argv + 1, argv + argc}, [](cli::Command& program) { cli::add_serve(program, open_cards); });
}
