#include "base/helper_thread.hpp"

#include <dirent.h>
#include <sys/prctl.h>

#include <array>
#include <memory>
#include <string>

#include "base/system_file.hpp"
#include "base/text.hpp"

namespace starling::base {
namespace {

constexpr const char* adopted_name = "starling-helper";

class [[nodiscard]] TemporaryThreadName {
 public:
  explicit TemporaryThreadName(const char* name) {
    ::prctl(PR_GET_NAME, before_.data());
    ::prctl(PR_SET_NAME, name);
  }
  TemporaryThreadName(const TemporaryThreadName&) = delete;
  TemporaryThreadName& operator=(const TemporaryThreadName&) = delete;
  ~TemporaryThreadName() { ::prctl(PR_SET_NAME, before_.data()); }

 private:
  std::array<char, 16> before_{};
};

}  // namespace

/// A thread inherits the name of the one that starts it. That tells the library's threads from any that the program
/// starts meanwhile.
void adopt_threads_started_by(const std::function<void()>& start) {
  {
    const TemporaryThreadName name(adopted_name);
    start();
  }
  const std::unique_ptr<DIR, int (*)(DIR*)> threads(::opendir("/proc/self/task"), ::closedir);
  while (const dirent* thread = threads ? ::readdir(threads.get()) : nullptr) {
    const std::string name = read_system_file(format("/proc/self/task/{}/comm", std::string(thread->d_name)));
    if (name.starts_with(adopted_name)) ++HelperThread::running;
  }
}

}  // namespace starling::base
