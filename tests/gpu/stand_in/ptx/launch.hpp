// Runs a kernel, and checks each of its loads and stores.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "address_space.hpp"
#include "ptx/program.hpp"

namespace stand_in::ptx {

struct Launch {
  std::shared_ptr<const Program> program;
  std::vector<std::byte> arguments;
  unsigned blocks;
  unsigned threads_per_block;
  const Context* context;
  std::uint64_t newest_buffer_id;  ///< Memory with a later id is not what the kernel was given, but has its address.
};

void run(const Launch& launch);

/// The number of threads that run in step. No instruction of the subset can tell that a real warp has only 32.
inline constexpr std::size_t warp_size = 256;

/// Some threads of a warp, in order.
struct Lanes {
  std::size_t count = 0;
  std::array<std::uint16_t, warp_size> numbers;

  [[gnu::always_inline]] void for_each(auto action) const {
    const std::size_t end = count;
    if (numbers[end - 1] == end - 1) {
      for (std::size_t lane = 0; lane < end; ++lane) action(lane);
    } else {
      for (std::size_t index = 0; index < end; ++index) action(numbers[index]);
    }
  }
};

/// Memory that an instruction has been found to be allowed to use.
struct Window {
  Range range;
  std::byte* bytes = nullptr;
};

class Warp {
 public:
  explicit Warp(const Launch& launch);

  void run(unsigned block, unsigned first_thread);

  /// A register's value in each thread.
  [[nodiscard]] std::uint64_t* values(int number) { return &registers_[number * warp_size]; }
  [[nodiscard]] const std::byte* arguments() const { return launch_.arguments.data(); }

  /// The allocation that the instruction used last.
  [[nodiscard]] Window& window_of(const Instruction& instruction) { return windows_[&instruction - code_.data()]; }

  /// Aborts unless the access is aligned, and within memory that the kernel may use.
  [[nodiscard]] Window checked_window(const Instruction& instruction, Range range, Access access) const;

 private:
  const Lanes& guarded(const Instruction& instruction);
  void park(const Lanes& lanes, std::size_t next);
  void resume_earliest();

  const Launch& launch_;
  const std::vector<Instruction>& code_;
  std::vector<std::uint64_t> registers_;
  std::vector<Window> windows_;

  // When threads diverge, those that are furthest behind run, and the others wait for them to catch up.
  std::size_t lane_count_ = 0;
  std::size_t next_ = 0;  ///< The next instruction of the active threads.
  Lanes active_;
  Lanes selected_;
  std::array<std::uint32_t, warp_size> parked_at_{};
  std::size_t earliest_parked_ = 0;
};

}  // namespace stand_in::ptx
