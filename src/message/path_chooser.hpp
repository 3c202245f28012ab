// Chooses how the long messages from one peer travel, by how long each way has lately taken.
//
// No threshold could: how two copies through the ring compare with the kernel's one depends on the processor and on
// where the two cores are, and a sender that computes meanwhile cannot take part at all.
// So each size class starts with the likeliest path, then uses its fastest, and tries the others just often enough to
// cost about 1% of the time.
#pragma once

#include <array>
#include <cstdint>

#include "base/clock.hpp"
#include "datatype/datatype.hpp"

namespace starling::message {

enum class Path : std::uint8_t {
  ring,   ///< The sender copies into the ring while the receiver copies out.
  split,  ///< Each side copies half, straight between their memories.
  read,   ///< The receiver copies it all, and needs nothing more from the sender.
};

/// The timing of one message, by its receiver.
struct Passage {
  base::Clock::time_point matched;
  base::Clock::duration own_copy{};  ///< Spent in reading the sender's memory.

  /// Time spent behind an earlier message says nothing about the path, except for the receiver's own copy: in a stream
  /// it makes all of those first, and then the messages end in a burst.
  double nanoseconds(base::Clock::time_point earlier_end, base::Clock::time_point end) const;
};

class PathChooser {
 public:
  explicit PathChooser(Path first) : first_(first) {}

  Path choose(Bytes size);
  void record(Path path, Bytes size, double nanoseconds);

 private:
  static constexpr int paths = 3;

  struct Record {
    float cost = 0;               ///< Nanoseconds per byte. Zero until it is measured.
    std::uint16_t idle = 0;       ///< Messages since the path was last chosen.
    std::uint16_t patience = 32;  ///< The most that it rests. This grows, as first trials meet cold memory.
    std::uint8_t trial_left = 0;  ///< How many more times in a row it is to be chosen.
    bool stale = true;            ///< The next measurement replaces the cost.
  };
  using SizeClass = std::array<Record, paths>;

  SizeClass& class_of(Bytes size);

  Path first_;
  std::array<SizeClass, 6> classes_{};
};

}  // namespace starling::message
