// CUB's device-wide algorithms and Thrust, against the standard library.

#include <thrust/copy.h>
#include <thrust/device_vector.h>

#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <numeric>
#include <random>

#include "check.cuh"

/// CUB's calls first say how much room they need.
template <class Call>
void with_room(const Call& call) {
  std::size_t bytes = 0;
  void* room = nullptr;
  CALL(call(room, bytes));
  CALL(cudaMalloc(&room, bytes));
  CALL(call(room, bytes));
  CALL(cudaFree(room));
}

struct IsOdd {
  __host__ __device__ bool operator()(unsigned value) const { return value % 2 != 0; }
};

int main(int /*count*/, char** arguments) {
  const int count = std::atoi(arguments[1]);
  std::vector<unsigned> values(count), expected(count);
  std::generate(values.begin(), values.end(), std::mt19937{1});
  const unsigned* in = uploaded(values);
  unsigned* out = uploaded(expected);

  with_room([&](void* room, auto& bytes) { return cub::DeviceReduce::Sum(room, bytes, in, out, count); });
  CHECK(downloaded(out, 1)[0] == std::accumulate(values.begin(), values.end(), 0U));

  with_room([&](void* room, auto& bytes) {
    return cub::DeviceScan::InclusiveSum(room, bytes, in, out, count);
  });
  std::partial_sum(values.begin(), values.end(), expected.begin());
  CHECK(downloaded(out, count) == expected);

  with_room([&](void* room, auto& bytes) {
    return cub::DeviceRadixSort::SortKeys(room, bytes, in, out, count);
  });
  std::partial_sort_copy(values.begin(), values.end(), expected.begin(), expected.end());
  CHECK(downloaded(out, count) == expected);

  const thrust::device_vector<unsigned> all = values;
  thrust::device_vector<unsigned> odd(count);
  const auto kept = thrust::copy_if(all.begin(), all.end(), odd.begin(), IsOdd{}) - odd.begin();
  expected.erase(std::copy_if(values.begin(), values.end(), expected.begin(), IsOdd{}), expected.end());
  CHECK(downloaded(odd.data().get(), kept) == expected);
}
