#pragma once

#include <cmath>
#include <cstdint>

// Marks a function that both back ends call and that cannot be constexpr.
#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__ inline
#else
#define HOST_DEVICE inline
#endif

// Unrolls the following loop in a HOST_DEVICE or constexpr function.
#if defined(__CUDA_ARCH__)
#define UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define UNROLL
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif

namespace cudavision {

// Times are in ns, as in GStreamer.
constexpr uint64_t kMillisecond = 1'000'000;
constexpr uint64_t kSecond = 1000 * kMillisecond;

constexpr int divide_up(int value, int divisor) { return (value + divisor - 1) / divisor; }
constexpr int round_up(int value, int multiple) { return divide_up(value, multiple) * multiple; }
constexpr int square(int value) { return value * value; }

// Unlike std::min, std::max and std::clamp these take values, because device code cannot bind a
// reference to a host constant.
template <class T>
constexpr T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
constexpr T max(T a, T b) {
  return a < b ? b : a;
}
template <class T>
constexpr T clamp(T value, T low, T high) {
  return max(min(value, high), low);
}

// In device code, the float result has an error of up to 1 ulp.
template <class Real>
HOST_DEVICE Real fast_reciprocal(Real value) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(Real) == sizeof(float)) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
  }
#endif
  return 1 / value;
}

// In device code, the result has an error of up to 1 ulp.
HOST_DEVICE float fast_sqrt(float value) {
#ifdef __CUDA_ARCH__
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
#else
  return std::sqrt(value);
#endif
}

constexpr int saturate_byte(int value) { return clamp(value, 0, 255); }
constexpr int get_byte(uint32_t word, int index) {
  return static_cast<int>((word >> (8 * index)) & 0xffU);
}

}  // namespace cudavision
