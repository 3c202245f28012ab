#include "comm/memory_kinds.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "base/setting.hpp"
#include "base/system_file.hpp"
#include "gpu/drivers.hpp"
#include "job/protocol.hpp"

namespace starling::comm {
namespace {

const base::TextSetting memory_kinds_setting{job::memory_kinds_variable,
                                             {"kinds, with commas between"},
                                             "The kinds of memory to ask for. `mpiexec -memory-alloc-kinds` sets it."};

constexpr auto host_kinds =
    std::to_array<std::string_view>({"system", "mpi", "mpi:alloc_mem", "mpi:win_allocate", "mpi:win_allocate_shared"});

struct GpuKinds {
  gpu::Vendor vendor;
  std::array<std::string_view, 3> restrictors;  ///< Each may follow the vendor's name and a colon.

  [[nodiscard]] bool include(std::string_view kind) const {
    if (kind == gpu::name_of(vendor)) return true;
    return base::take_field(kind, ':') == gpu::name_of(vendor) && std::ranges::count(restrictors, kind) > 0;
  }
};

constexpr auto gpu_kinds = std::to_array<GpuKinds>({{gpu::Vendor::cuda, {"host", "device", "managed"}}});

/// The standard lets each element of a list have spaces around it.
std::vector<std::string_view> kinds_in(std::string_view list) {
  std::vector<std::string_view> kinds;
  while (!list.empty()) {
    const std::string_view field = base::take_field(list, ',');
    const std::size_t first = field.find_first_not_of(' ');
    if (first != std::string_view::npos) kinds.push_back(field.substr(first, field.find_last_not_of(' ') + 1 - first));
  }
  return kinds;
}

bool is_host_kind(std::string_view kind) { return std::ranges::count(host_kinds, kind) > 0; }

bool is_supported_kind(std::string_view kind) {
  return is_host_kind(kind) || std::ranges::any_of(gpu_kinds, [&](const GpuKinds& kinds) {
           return kinds.include(kind) && gpu::supports(kinds.vendor);
         });
}

}  // namespace

std::string requested_memory_kinds(const Info* hints) {
  return find_hint(hints, memory_kinds_key).value_or(memory_kinds_setting.read());
}

std::string supported_memory_kinds(std::string_view requested) {
  std::string supported(basic_memory_kinds);
  const auto add_if_supported = [&](std::string_view kind) {
    if (std::ranges::count(kinds_in(supported), kind) == 0 && is_supported_kind(kind)) (supported += ',') += kind;
  };
  std::ranges::for_each(kinds_in(requested), add_if_supported);
  for (const GpuKinds& kinds : gpu_kinds) {
    if (gpu::may_be_in_use() && gpu::loaded_driver(kinds.vendor)) add_if_supported(gpu::name_of(kinds.vendor));
  }
  return supported;
}

bool are_known_memory_kinds(std::string_view kinds) { return std::ranges::all_of(kinds_in(kinds), is_supported_kind); }

bool are_host_memory_kinds(std::string_view kinds) {
  return std::ranges::all_of(kinds_in(kinds),
                             [](std::string_view kind) { return is_host_kind(kind) || kind.ends_with(":host"); });
}

}  // namespace starling::comm
