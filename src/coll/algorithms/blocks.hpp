// A buffer with one block for each rank, as gathers, scatters and all-to-alls take.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "datatype/buffer.hpp"

namespace starling::coll {

class Blocks {
 public:
  /// This is for a rank at which the argument is not significant.
  Blocks() = default;

  /// Regular blocks: each is like `first`, and starts where the previous one ends.
  explicit Blocks(const Buffer& first) : first_(first) {}

  /// The blocks of the v and w forms, listed one by one.
  explicit Blocks(std::vector<Buffer> listed) : listed_(std::move(listed)) {}

  [[nodiscard]] bool regular() const { return listed_.empty(); }
  [[nodiscard]] const std::vector<Buffer>& listed() const { return listed_; }

  /// The buffers that the blocks are kept as, for the caller that finds out which memory they are in.
  [[nodiscard]] std::span<Buffer> stored() { return regular() ? std::span(&first_, 1) : std::span(listed_); }

  /// For regular blocks.
  [[nodiscard]] bool on_device() const { return first_.on_device(); }

  Buffer operator[](int rank) const { return regular() ? run(rank, 1) : listed_[rank]; }

  /// Several regular blocks as one buffer.
  [[nodiscard]] Buffer run(int first_rank, int ranks) const {
    return first_.slice(first_rank * first_.count, ranks * first_.count);
  }

 private:
  Buffer first_;
  std::vector<Buffer> listed_;
};

}  // namespace starling::coll
