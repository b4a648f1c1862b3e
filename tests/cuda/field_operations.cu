#include "field_operations.hpp"

#include "cuda/arith/coordinate.cuh"
#include "cuda/kernels/launch.cuh"

namespace filprove::cuda {
namespace {

template <int D>
__global__ void operate(const FieldOperands<D>* operands, uint32_t count, FieldResults<D>* results) {
  const uint32_t i = Team<D>::index();
  if (i >= count) return;
  const Field<D> a = load(operands[i].a), b = load(operands[i].b);
  store(results[i].sum, (a + b).canonical());
  store(results[i].difference, (a - b).canonical());
  store(results[i].negative, (-a).canonical());
  store(results[i].product, (a * b).canonical());
  store(results[i].square, squared(a).canonical());
  store(results[i].dot, dot(a, b, b, b).canonical());
  store(results[i].inverse, inverse(a).canonical());
  store(results[i].is_zero, {{uint32_t{a.is_zero()}}});
}

}  // namespace

template <int D>
void apply_field_operations(cudaStream_t stream, const FieldOperands<D>* operands, uint32_t count,
                            FieldResults<D>* results) {
  launch<operate<D>>(D * count, stream, operands, count, results);
}

template void apply_field_operations(cudaStream_t, const FieldOperands<1>*, uint32_t, FieldResults<1>*);
template void apply_field_operations(cudaStream_t, const FieldOperands<2>*, uint32_t, FieldResults<2>*);

}  // namespace filprove::cuda
