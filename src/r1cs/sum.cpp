#include "r1cs/sum.hpp"

namespace filprove::r1cs {

Sum& Sum::operator+=(const Sum& other) {
  entries_.insert(entries_.end(), other.entries_.begin(), other.entries_.end());
  return *this;
}

Sum operator+(Sum a, const Sum& b) {
  a += b;
  return a;
}

Sum operator-(Sum a, const Sum& b) {
  for (const Sum::Entry& entry : b.entries()) a.add(entry.variable, -entry.coefficient);
  return a;
}

Sum operator*(Sum a, const Fr& factor) {
  for (Sum::Entry& entry : a.entries_) entry.coefficient *= factor;
  return a;
}

}  // namespace filprove::r1cs
