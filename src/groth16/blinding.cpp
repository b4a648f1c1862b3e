#include "groth16/blinding.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>

#include "base/error.hpp"

namespace filprove::groth16 {
namespace {

// Draws 255 bits until they are below the modulus, as nine in ten are. The Montgomery form of a uniform element is
// uniform, so the bits go straight into place and no copy is left to wipe.
void draw(Fr& value) {
  blst_fr& raw = value.raw();
  do {
    if (getentropy(&raw, sizeof raw) != 0) {
      fail(Fault::system, "the system gave no random bytes: {}", std::generic_category().message(errno));
    }
    raw.l[3] >>= 1;
  } while (!blst_scalar_fr_check(reinterpret_cast<const blst_scalar*>(&raw)) || value.is_zero());
}

}  // namespace

Blinding::Blinding() : is_fresh_(true) {
  draw(r_);
  draw(s_);
}

Blinding Blinding::fresh() { return {}; }

Blinding::~Blinding() { explicit_bzero(static_cast<void*>(this), sizeof *this); }

}  // namespace filprove::groth16
