#include "rma/hints.hpp"

#include <array>

#include "base/system_file.hpp"

namespace starling::rma {
namespace {

constexpr std::string_view granularity_key = "mpi_accumulate_granularity";

bool is_flag(std::string_view value) { return value == "true" || value == "false"; }

bool is_ordering(std::string_view value) {
  if (value == "none") return true;
  do {
    const std::string_view order = base::take_field(value, ',');
    if (order != "rar" && order != "raw" && order != "war" && order != "waw") return false;
  } while (!value.empty());
  return true;
}

struct Hint {
  std::string_view key;
  std::string_view initial;
  bool (*valid)(std::string_view value);
};

constexpr std::array<Hint, 7> known_hints{{
    {"no_locks", "false", is_flag},
    {"accumulate_ordering", "rar,raw,war,waw", is_ordering},
    {"accumulate_ops", "same_op_no_op",
     [](std::string_view value) { return value == "same_op" || value == "same_op_no_op"; }},
    {granularity_key, "0", [](std::string_view value) { return base::parse_number<std::size_t>(value).has_value(); }},
    {"same_size", "false", is_flag},
    {"same_disp_unit", "false", is_flag},
    {"alloc_shared_noncontig", "false", is_flag},
}};

}  // namespace

Ref<comm::Info> default_hints() {
  auto hints = base::make<comm::Info>();
  for (const Hint& hint : known_hints) hints->set(hint.key, hint.initial);
  return hints;
}

void adopt_hints(const comm::Info* given, comm::Info& hints) {
  for (const Hint& hint : known_hints) {
    const auto value = comm::find_hint(given, hint.key);
    if (value && hint.valid(*value)) hints.set(hint.key, *value);
  }
}

std::size_t accumulate_granularity(const comm::Info* given) {
  return base::parse_number<std::size_t>(comm::find_hint(given, granularity_key).value_or("0")).value_or(0);
}

}  // namespace starling::rma
