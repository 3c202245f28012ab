// The GPUs that the environment asks for.
#pragma once

#include <cstddef>

#include "call.hpp"

namespace stand_in {

inline constexpr int most_gpus = 8;

/// Returns the handle, which is also the GPU's ordinal, or throws a Refusal if there is no such GPU.
int checked_gpu(DeviceHandle device);

/// In bytes.
std::size_t memory_of_a_gpu();

/// Whether one GPU may map the memory of another.
bool can_map(int gpu, int owner);

}  // namespace stand_in
