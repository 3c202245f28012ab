// The settings of mpiexec and of the compiler wrappers. They are declared in a layer below those programs, so that the
// library and `starling info` know them too.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/setting.hpp"

namespace starling::job {

enum class Redirection : std::uint8_t { on, off };

/// `mpi` means the same as `ulfm`. `mpich` differs only in what mpiexec prints, and in its exit code.
enum class FaultTolerance : std::uint8_t { no, ulfm, mpi, mpich };

// mpiexec's options set these for the ranks, and so they reach other hosts and spawned jobs.
extern const base::Setting<Redirection, 2> redirect_setting;
extern const base::TextSetting remote_shell_setting;
extern const base::Setting<FaultTolerance, 4> fault_tolerance_setting;
extern const base::TextSetting host_timeout_setting;
inline constexpr const char* trace_variable = "STARLING_TRACE";
inline constexpr const char* verbose_variable = "STARLING_VERBOSE";

extern const base::TextSetting c_compiler_setting;
extern const base::TextSetting cxx_compiler_setting;
extern const base::TextSetting fortran_compiler_setting;

/// Splits the value of a setting that holds a command at its spaces. There is no quoting.
std::vector<std::string> words_of(std::string_view command);

}  // namespace starling::job
