// The Groth16 level of filprove.h.
#include <cstring>
#include <limits>
#include <utility>

#include "assignments/prover.hpp"
#include "capi/boundary.hpp"
#include "capi/settings.hpp"

using namespace filprove;
using namespace filprove::capi;

struct filprove_prover {
  std::shared_ptr<assignments::Prover> prover;
};

struct filprove_key {
  std::shared_ptr<assignments::Prover> prover;
  groth16::UnboundKey key;
};

struct filprove_pending {
  groth16::Pending pending;
};

namespace {

constexpr size_t kMostValues = std::numeric_limits<int32_t>::max();
constexpr size_t kMostAssignments = 1 << 16;

static_assert(sizeof(filprove_scalar) == sizeof(Fr) && alignof(filprove_scalar) == alignof(Fr));
static_assert(sizeof(filprove_blinding) == sizeof(groth16::CallerBlinding));
static_assert(FILPROVE_PROOF_BYTES == sizeof(groth16::ProofBytes));

std::span<const Fr> scalars(const filprove_scalar* data, size_t count, std::string_view name) {
  return elements(reinterpret_cast<const Fr*>(data), count, kMostValues, name);
}

std::span<const uint64_t> words(filprove_bitmap bitmap, size_t variables, std::string_view name) {
  if (bitmap.bits != variables) fail(Fault::usage, "{} has {} bits for {} variables", name, bitmap.bits, variables);
  return elements(bitmap.words, ceil_div(variables, 64), kMostValues, name);
}

assignments::Assignment from_c(const filprove_assignment& given) {
  if (given.input_count == 0) fail(Fault::usage, "input_count is 0, but the constant one is an input");
  if (given.rows < given.input_count) {
    fail(Fault::usage, "{} rows are too few: each of the {} inputs has one", given.rows, given.input_count);
  }
  return {{scalars(given.a, given.rows, "a"), scalars(given.b, given.rows, "b"), scalars(given.c, given.rows, "c")},
          scalars(given.inputs, given.input_count, "inputs"),
          scalars(given.aux, given.aux_count, "aux"),
          words(given.inputs_in_b, given.input_count, "inputs_in_b"),
          words(given.aux_in_a, given.aux_count, "aux_in_a"),
          words(given.aux_in_b, given.aux_count, "aux_in_b")};
}

std::vector<assignments::Assignment> from_c(const filprove_assignment* given, size_t count) {
  if (count == 0) fail(Fault::usage, "a batch needs at least one assignment");
  std::vector<assignments::Assignment> batch;
  for (const auto& each : elements(given, count, kMostAssignments, "assignments")) batch.push_back(from_c(each));
  return batch;
}

groth16::Blindings from_c(const filprove_blinding* given, size_t count) {
  const groth16::Blindings blindings(reinterpret_cast<const groth16::CallerBlinding*>(given),
                                     given == nullptr ? 0 : count);
  for (const groth16::CallerBlinding& blinding : blindings) {
    if (!assignments::is_reduced(blinding.r) || !assignments::is_reduced(blinding.s)) {
      fail(Fault::usage, "an r or s is not below the field's modulus");
    }
  }
  return blindings;
}

void deliver(std::span<const groth16::ProofBytes> proofs, uint8_t* out) {
  std::memcpy(out, proofs.data(), proofs.size_bytes());
}

}  // namespace

filprove_error* filprove_prover_open(const char* const* settings, filprove_prover** prover) {
  return guarded([&] {
    filprove_prover*& out = cleared(prover, "prover");
    const settings::Config config = read_settings(settings, Level::groth16);
    const assignments::Options options{config.budgets().memory_budget, config.vram_budget, config.idle_release};
    auto opened = std::make_shared<assignments::Prover>(options, machine::Hardware::open(config.hardware));
    out = new filprove_prover{std::move(opened)};
  });
}

void filprove_prover_close(filprove_prover* prover) { delete prover; }

filprove_error* filprove_key_open(filprove_prover* prover, const char* path, filprove_key** key) {
  return guarded([&] {
    filprove_key*& out = cleared(key, "key");
    out = new filprove_key{required(prover, "prover").prover, groth16::UnboundKey(&required(path, "path"))};
  });
}

filprove_error* filprove_key_unload(filprove_key* key) {
  return guarded([&] { required(key, "key").prover->unload(key->key); });
}

void filprove_key_close(filprove_key* key) {
  if (key != nullptr) filprove_error_free(filprove_key_unload(key));
  delete key;
}

filprove_error* filprove_groth16_prove(filprove_key* key, const filprove_assignment* assignments, size_t count,
                                       const filprove_blinding* blindings, uint8_t* proofs) {
  return guarded([&] {
    required(key, "key"), required(proofs, "proofs");
    const auto batch = from_c(assignments, count);
    deliver(key->prover->prove(key->key, batch, from_c(blindings, count)), proofs);
  });
}

filprove_error* filprove_groth16_start(filprove_key* key, const filprove_assignment* assignments, size_t count,
                                       filprove_pending** pending) {
  return guarded([&] {
    filprove_pending*& out = cleared(pending, "pending");
    required(key, "key");
    out = new filprove_pending{key->prover->start(key->key, from_c(assignments, count))};
  });
}

filprove_error* filprove_groth16_finish(filprove_pending** pending, size_t count, const filprove_blinding* blindings,
                                        uint8_t* proofs) {
  return guarded([&] {
    const std::unique_ptr<filprove_pending> owned(std::exchange(required(pending, "pending"), nullptr));
    if (!owned) fail(Fault::usage, "*pending is NULL: the batch was finished or dropped, or never started");
    if (count != owned->pending.size()) {
      fail(Fault::usage, "count is {}, but the batch was started with {}", count, owned->pending.size());
    }
    required(proofs, "proofs");
    const auto finished = owned->pending.finish(from_c(blindings, count));
    if (!finished) {
      fail(Fault::device,
           "a proof failed its check: its assignment does not satisfy the key's circuit, or the key is damaged, or the "
           "hardware is faulty. Proving the batch in one call names a bad row");
    }
    deliver(*finished, proofs);
  });
}

void filprove_groth16_drop(filprove_pending** pending) {
  if (pending != nullptr) delete std::exchange(*pending, nullptr);
}
