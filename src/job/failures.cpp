#include "job/failures.hpp"

#include "base/error.hpp"
#include "job/membership.hpp"

namespace starling::job {

bool tolerates_failures() {
  current();
  return membership().supervisor.notices.has_value();
}

Notice notice(std::uint32_t index) {
  const std::optional<NoticeLog>& log = membership().supervisor.notices;
  if (!log || index >= notice_count()) fail(ErrorClass::intern, "there is no notice {}", index);
  return log->at(index);
}

bool has_ended(Process process) {
  if (notice_count() == 0) return false;
  const std::optional<NoticeLog>& log = membership().supervisor.notices;
  return log && log->has(name_of(process));
}

}  // namespace starling::job
