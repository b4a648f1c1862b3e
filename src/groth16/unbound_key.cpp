#include "groth16/unbound_key.hpp"

#include <fcntl.h>

#include <bit>
#include <cerrno>
#include <system_error>

#include "base/sizes.hpp"
#include "groth16/list_count.hpp"

namespace filprove::groth16 {

UnboundKey::UnboundKey(const std::filesystem::path& path)
    : file_(File::open(path, Fault::key)),
      verifying_key_(std::make_shared<const VerifyingKey>(VerifyingKey::read(file_))) {
  const uint64_t size = file_.size();
  uint64_t end = VerifyingKey::encoded_bytes(verifying_key_->ic.size());
  if (size == end) fail(Fault::key, "{} is only a verifying key: proving takes the .params file", name());
  for (const List list : kLists) {
    uint64_t& length = lengths_[size_t(list)];
    if (end + sizeof(ListCount) <= size) length = read_count(file_, end);
    end += sizeof(ListCount) + length * point_bytes(list);
    if (end > size) {
      fail(Fault::key, "{} is cut short or damaged: its {} end within its list {}", name(), format_size(size),
           groth16::name(list));
    }
  }
}

void UnboundKey::require_lengths(size_t inputs, size_t aux, size_t rows) const {
  const size_t domain = lengths_[size_t(List::h)] + 1;
  const size_t its_inputs = verifying_key_->ic.size(), its_aux = lengths_[size_t(List::l)];
  if (inputs == its_inputs && aux == its_aux && std::bit_ceil(rows) == domain) return;
  fail(Fault::key,
       "{} is the key of another circuit: it is for {} inputs, {} aux variables and {} to {} rows, and the assignment "
       "has {}, {} and {}",
       name(), its_inputs, its_aux, domain / 2 + 1, domain, inputs, aux, rows);
}

// Through the open descriptor, so that it is the same file whatever has become of its path.
std::unique_ptr<KeyFile> UnboundKey::source(const r1cs::Circuit& circuit) const {
  const int copy = fcntl(file_.descriptor(), F_DUPFD_CLOEXEC, 0);
  if (copy < 0) fail(Fault::system, "cannot open {} again: {}", name(), std::generic_category().message(errno));
  return std::make_unique<KeyFile>(File(copy, name(), Fault::key), circuit);
}

}  // namespace filprove::groth16
