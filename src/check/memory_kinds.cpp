#include "check/memory_kinds.hpp"

#include "base/system_file.hpp"
#include "base/text.hpp"
#include "check/findings.hpp"
#include "comm/memory_kinds.hpp"
#include "gpu/device.hpp"

namespace starling::check {

void check_memory_kind(const gpu::Location& location, const comm::AssertedMemoryKinds& assertion) {
  if (!location.device) return;
  const auto hints = base::make<comm::Info>();
  assertion.report(*hints);
  const auto asserted = comm::find_hint(hints.get(), comm::asserted_memory_kinds_key);
  if (!asserted) return;

  const std::string_view vendor = gpu::name_of(location.device->vendor());
  const std::string kind =
      base::format("{}:{}", vendor, location.kind == gpu::MemoryKind::managed ? "managed" : "device");
  std::string list(*asserted);
  std::erase(list, ' ');
  for (std::string_view rest = list; !rest.empty();) {
    if (const std::string_view allowed = base::take_field(rest, ','); allowed == vendor || allowed == kind) return;
  }
  report(FindingKind::memory_kind, base::current_call_site(), [&] {
    return base::format("a buffer is {} memory, but {} is \"{}\". Add its kind to that hint, or leave the hint out",
                        kind, comm::asserted_memory_kinds_key, base::printable(*asserted));
  });
}

}  // namespace starling::check
