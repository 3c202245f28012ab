#include "coll/shm/partial_reduction.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "coll/slice.hpp"

namespace starling::coll {

/// The subtrees are pushed on a stack in rank order, and the top two are combined whenever they are siblings. An entry
/// of the stack stays in its part's memory until it is first combined.
PartialReduction::PartialReduction(std::span<const Subtrees> parts) {
  std::map<int, Operand> by_first_rank;
  for (int part = 0; part < std::ssize(parts); ++part) {
    operand_counts_.push_back(static_cast<int>(parts[part].size()));
    for (int index = 0; index < operand_count(part); ++index)
      by_first_rank[parts[part][index].first_rank] = {part, index};
  }

  std::vector<Operand> stack;
  for (const auto& [first_rank, operand] : by_first_rank) {
    Subtree top = parts[operand.part][operand.index];
    Operand value = operand;
    for (; !results_.empty() && results_.back().node == (top.node ^ 1); results_.pop_back(), stack.pop_back()) {
      const int index = static_cast<int>(stack.size()) - 1;
      steps_.push_back({stack.back(), value, index});
      top = {top.node / 2, results_.back().first_rank};
      value = {in_work, index};
    }
    results_.push_back(top);
    stack.push_back(value);
  }
  for (int index = 0; index < std::ssize(stack); ++index) {
    if (stack[index].part != in_work) steps_.push_back({stack[index], {absent, 0}, index});
  }
  if (complete()) steps_.back().result = in_total;
  for (const Step& step : steps_) work_count_ = std::max(work_count_, step.result + 1);
}

void combine_from_copy(const datatype::Reduction& reduction, const std::byte* left, const std::byte* right,
                       std::byte* result, Bytes size) {
  ScratchBuffer copy(size);
  std::memcpy(copy.bytes().data(), left, size);
  reduction.combine(copy.bytes().data(), right, result, size);
}

}  // namespace starling::coll
