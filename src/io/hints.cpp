#include "io/hints.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

namespace starling::io {
namespace {

constexpr Bytes largest_window = 1 << 30;

/// ROMIO has had both names.
constexpr std::array first_ost_keys{"start_iodevice", "romio_lustre_start_iodevice"};

std::optional<Count> number_hint(const comm::Info* info, std::string_view key, int radix = 10) {
  const std::string text(comm::find_hint(info, key).value_or(""));
  Count number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number, radix);
  return stop == end && error == std::errc{} ? std::optional(number) : std::nullopt;
}

/// Returns the hint's value, or zero if the hint is not a positive number.
Count positive_hint(const comm::Info* info, std::string_view key, int radix = 10) {
  return std::max<Count>(number_hint(info, key, radix).value_or(0), 0);
}

}  // namespace

void Hints::update(const comm::Info* info) {
  if (const Bytes size = positive_hint(info, "cb_buffer_size")) window_size = std::min(size, largest_window);
  if (const Count count = positive_hint(info, "cb_nodes")) {
    most_aggregators = static_cast<int>(std::min<Count>(count, std::numeric_limits<int>::max()));
  }
  const auto buffering = comm::find_hint(info, "collective_buffering");
  if (buffering == "true" || buffering == "false") collective_buffering = buffering == "true";
}

void Hints::describe(comm::Info& info) const {
  info.set("collective_buffering", collective_buffering ? "true" : "false");
  info.set("cb_buffer_size", std::to_string(window_size));
}

mode_t permissions_in(const comm::Info* info) {
  const Bytes given = positive_hint(info, "file_perm", 8);
  return given > 0 && given <= 0777 ? static_cast<mode_t>(given) : 0666;
}

Striping striping_in(const comm::Info* info) {
  Striping striping{positive_hint(info, "striping_unit"), positive_hint(info, "striping_factor")};
  if (number_hint(info, "striping_factor") == Striping::all_osts) striping.factor = Striping::all_osts;
  for (const char* key : first_ost_keys)
    striping.first_ost = std::max(striping.first_ost, number_hint(info, key).value_or(-1));
  return striping;
}

void describe_striping(const Striping& striping, comm::Info& info) {
  if (striping.unit != 0) info.set("striping_unit", std::to_string(striping.unit));
  if (striping.factor != 0) info.set("striping_factor", std::to_string(striping.factor));
  if (striping.first_ost < 0) return;
  for (const char* key : first_ost_keys) info.set(key, std::to_string(striping.first_ost));
}

}  // namespace starling::io
