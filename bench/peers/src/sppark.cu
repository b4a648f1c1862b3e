// sppark's MSM and NTT on data that is in VRAM already. Each call gives the median of three runs in milliseconds, or a
// negative number after an error.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

// clang-format off: sppark's headers take their field from those before them.
#include <ff/bls12-381.hpp>
#include <ec/jacobian_t.hpp>
#include <ec/xyzz_t.hpp>
#define SPPARK_DONT_INSTANTIATE_TEMPLATES
#include <msm/pippenger.cuh>
#include <ntt/ntt.cuh>
// clang-format on

using Point = jacobian_t<fp_t>;
using Bucket = xyzz_t<fp_t>;
using AffinePoint = Bucket::affine_t;

namespace {

template <class Work>
double median_ms(const gpu_t& gpu, const Work& work) {
  std::array<double, 3> times;
  for (double& time : times) {
    gpu.sync();
    const auto start = std::chrono::steady_clock::now();
    work();
    gpu.sync();
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin(), times.end());
  return times[1];
}

template <class Measure>
double on_the_first_card(const Measure& measure) try {
  if (ngpus() == 0) throw std::runtime_error("there is no usable GPU");
  return measure(select_gpu(0));
} catch (const std::exception& error) {
  std::fprintf(stderr, "sppark: %s\n", error.what());
  return -1;
}

}  // namespace

// The points are repeated until there is one for each scalar.
extern "C" double time_msm(const AffinePoint* points, size_t distinct, const fr_t* scalars, size_t count, Point* sum) {
  return on_the_first_card([&](const gpu_t& gpu) {
    dev_ptr_t<AffinePoint> resident_points(count);
    dev_ptr_t<fr_t> resident_scalars(count);
    for (size_t at = 0; at < count; at += distinct) gpu.HtoD(&resident_points[at], points, distinct);
    gpu.HtoD(&resident_scalars[0], scalars, count);

    msm_t<Bucket, Point, AffinePoint, fr_t> msm(nullptr, count, sizeof(AffinePoint), 0);
    return median_ms(gpu, [&] {
      const RustError status = msm.invoke(*sum, resident_points, count, resident_scalars);
      if (status.code != 0) throw std::runtime_error("the MSM failed with code " + std::to_string(status.code));
    });
  });
}

// From natural order to bit-reversed, as filprove's.
extern "C" double time_ntt(const fr_t* values, uint32_t log2) {
  return on_the_first_card([&](const gpu_t& gpu) {
    dev_ptr_t<fr_t> resident(size_t{1} << log2);
    gpu.HtoD(&resident[0], values, size_t{1} << log2);
    return median_ms(gpu, [&] {
      NTT::Base_dev_ptr(gpu, resident, log2, NTT::InputOutputOrder::NR, NTT::Direction::forward, NTT::Type::standard);
    });
  });
}
