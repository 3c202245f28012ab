#include "comm/memory_kinds.hpp"

#include <algorithm>
#include <array>

#include "base/setting.hpp"
#include "base/system_file.hpp"
#include "job/protocol.hpp"

namespace starling::comm {
namespace {

const base::TextSetting memory_kinds_setting{job::memory_kinds_variable,
                                             {"kinds, with commas between"},
                                             "The kinds of memory to ask for. `mpiexec -memory-alloc-kinds` sets it."};

bool is_restricted_kind(std::string_view kind) {
  constexpr std::array<std::string_view, 3> known{"mpi:alloc_mem", "mpi:win_allocate", "mpi:win_allocate_shared"};
  return std::ranges::count(known, kind) > 0;
}

}  // namespace

std::string provided_memory_kinds(const Info* hints) {
  const std::string wanted = find_hint(hints, memory_kinds_key).value_or(memory_kinds_setting.read());
  std::string provided(basic_memory_kinds);
  for (std::string_view rest = wanted; !rest.empty();) {
    if (const std::string_view kind = base::take_field(rest, ','); is_restricted_kind(kind)) (provided += ',') += kind;
  }
  return provided;
}

bool are_known_memory_kinds(std::string_view kinds) {
  do {
    const std::string_view kind = base::take_field(kinds, ',');
    if (kind != "mpi" && kind != "system" && !is_restricted_kind(kind)) return false;
  } while (!kinds.empty());
  return true;
}

}  // namespace starling::comm
