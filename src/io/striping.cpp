#include "io/striping.hpp"

#include <algorithm>
#include <numeric>

namespace starling::io {
namespace {

/// Lustre's stripe sizes are less than this. Only unrelated sizes have a larger common multiple, and aligning to that
/// would leave too few aggregators.
constexpr Bytes largest_common_unit = Bytes{1} << 32;

}  // namespace

Striping striping_within(const FileLayout& layout, ByteRange offsets) {
  Bytes unit = 1;
  Bytes most = 0;
  Striping main;
  for (const auto& [extent, striping] : layout) {
    const Bytes overlap = std::min(extent.end, offsets.end) - std::max(extent.start, offsets.start);
    if (overlap <= 0) continue;
    if (unit / std::gcd(unit, striping.unit) > largest_common_unit / striping.unit) {
      unit = largest_common_unit;
    } else {
      unit = std::lcm(unit, striping.unit);
    }
    if (overlap > most) main = striping;
    most = std::max(most, overlap);
  }
  if (most == 0) return {};
  if (unit == largest_common_unit) unit = main.unit;
  const Count osts = std::max<Count>(main.factor, 1);
  return {unit, osts / std::gcd(osts, unit / main.unit)};
}

}  // namespace starling::io
