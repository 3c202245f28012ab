#include "cli/info.hpp"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <utility>

#include "base/error.hpp"
#include "base/setting.hpp"
#include "gpu/drivers.hpp"
#include "job/environment.hpp"
#include "job/installation.hpp"
#include "job/stray_variables.hpp"
#include "transport/availability.hpp"

namespace starling::cli {
namespace {

struct AbiFiles {
  std::string_view name;
  std::string_view library;  ///< This path and the next are relative to the prefix.
  std::string_view fortran_library;
};

constexpr auto abis = std::to_array<AbiFiles>({
    {"standard", "lib/libmpi_abi.so.1", "lib/libstarling_fortran.so.1"},
    {"MPICH", "lib/starling/mpich/libmpi.so.12", "lib/starling/mpich/libmpifort.so.12"},
    {"Open MPI", "lib/starling/openmpi/libmpi.so.40", "lib/starling/openmpi/libmpi_mpifh.so.40"},
});

std::string abi_lines(const std::string& prefix) {
  const auto exists = [&](std::string_view file) {
    return ::access(base::format("{}/{}", prefix, file).c_str(), R_OK) == 0;
  };
  std::string text;
  for (const AbiFiles& abi : abis) {
    const std::string_view languages = exists(abi.fortran_library) ? "C and Fortran" : "C";
    text += base::format("  {:<9} {}: {}\n", abi.name, exists(abi.library) ? languages : "absent", abi.library);
  }
  return text;
}

std::string transport_lines() {
  std::string text;
  for (const auto& [transport, usable, detail] : transport::check_availability()) {
    text += base::format("  {:<9} {}: {}\n", transport, usable ? "usable" : "unusable", base::printable(detail));
  }
  return text;
}

/// The driver's line is followed by one for each GPU.
std::string gpu_lines(gpu::Vendor vendor) try {
  std::string text = base::format("  {:<9} usable: ", gpu::name_of(vendor));
  std::string_view indent;
  for (const std::string& line : gpu::load(vendor).describe()) {
    text += base::format("{}{}\n", std::exchange(indent, "            "), base::printable(line));
  }
  return text;
} catch (const base::Error& error) {
  return base::format("  {:<9} unusable: {}\n", gpu::name_of(vendor), base::printable(error.what()));
}

std::string setting_lines() {
  std::string text;
  for (const base::AnySetting* setting : base::all_settings()) {
    const std::string value = base::printable(setting->peek());
    const std::string_view remark = value.empty() ? "(unset)" : job::text_in(setting->name).empty() ? " (default)" : "";
    text += base::format("  {:<28} {}{}\n", setting->name, value, remark);
  }
  return text;
}

std::string markdown_values(const base::AnySetting& setting) {
  std::string text(setting.form.phrase);
  for (const std::string_view word : setting.words()) text += base::format("{}`{}`", text.empty() ? "" : ", ", word);
  return text;
}

}  // namespace

bool print_info() {
  const std::string prefix = job::prefix();
  const std::string text =
      base::format("Starling {}, in {}\n\nABIs\n{}\nTransports\n{}\nGPU buffers\n{}\nSettings\n{}", base::version(),
                   prefix, abi_lines(prefix), transport_lines(), gpu_lines(gpu::Vendor::cuda), setting_lines());
  std::fputs(text.c_str(), stdout);
  base::checked(std::fflush(stdout), "write to standard output");

  for (const job::StrayVariable& stray : job::stray_variables()) {
    std::fprintf(stderr, "starling: %s\n", stray.warning().c_str());
  }
  bool good = true;
  for (const base::AnySetting* setting : base::all_settings()) {
    try {
      setting->check(setting->peek());
    } catch (const base::Error& error) {
      std::fprintf(stderr, "starling: %s\n", error.what());
      good = false;
    }
  }
  return good;
}

std::string settings_reference() {
  std::string text = R"(<!-- Made from the declarations by `starling info --markdown > docs/settings.md`. -->
# Settings

Settings are environment variables, and an empty one counts as unset. `starling info` shows their values, and each is an
MPI_T [control variable](tools.md#control-variables) too.

A bad value makes `MPI_Init` and `MPI_Session_init` fail. A name in rank 0's environment that resembles a setting's draws
one warning for the job. Other names, such as a site's `STARLING_ROOT`, are mentioned only by `starling info`.

| variable | values | default | meaning |
| --- | --- | --- | --- |
)";
  for (const base::AnySetting* setting : base::all_settings()) {
    const std::string_view fallback = setting->form.fallback;
    text += base::format("| `{}` | {} | {} | {}{} |\n", setting->name, markdown_values(*setting),
                         fallback.empty() ? "unset" : base::format("`{}`", fallback), setting->description,
                         setting->scope == base::SettingScope::job ? " It must be the same on every rank." : "");
  }
  return text + R"(
`mpiexec` also sets [variables for its ranks](running.md#environment-and-wrappers), and the fabric heeds
[libfabric's own](networks.md#libfabrics-settings).
)";
}

}  // namespace starling::cli
