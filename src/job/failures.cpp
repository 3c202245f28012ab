#include "job/failures.hpp"

#include "base/error.hpp"

namespace starling::job {

bool tolerates_failures() { return false; }

Notice notice(std::uint32_t index) { fail(ErrorClass::intern, "there is no notice {}", index); }

bool has_ended(Process /*process*/) { return false; }

void report_unreachable(Process /*process*/, std::string_view /*cause*/) {}

}  // namespace starling::job
