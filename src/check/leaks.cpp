#include "check/leaks.hpp"

#include <unistd.h>

#include <array>
#include <map>
#include <mutex>

#include "base/handle_table.hpp"
#include "check/state.hpp"
#include "comm/runtime.hpp"
#include "diagnosis/rank_report.hpp"
#include "job/launcher.hpp"
#include "job/rank_report.hpp"
#include "job/supervision.hpp"
#include "progress/wait_reasons.hpp"
#include "request/request.hpp"

namespace starling::check {
namespace {

/// The process that called finalize. A child that it forks has another pid, and reports nothing.
constinit std::atomic<pid_t> finalizer = 0;

std::string_view noun_for(base::Kind kind) {
  switch (kind) {
    case base::Kind::communicator:
      return "communicator";
    case base::Kind::datatype:
      return "datatype";
    case base::Kind::error_handler:
      return "error handler";
    case base::Kind::group:
      return "group";
    case base::Kind::info:
      return "info object";
    case base::Kind::message:
      return "message";
    case base::Kind::operation:
      return "operation";
    case base::Kind::request:
      return "request";
    case base::Kind::file:
      return "file";
    case base::Kind::window:
      return "window";
    default:
      return "handle";
  }
}

std::string_view missing_step(const base::Object& object) {
  if (object.kind() == base::Kind::message) return "received";
  if (object.kind() == base::Kind::file) return "closed";
  const bool pending = object.kind() == base::Kind::request && static_cast<const request::Request&>(object).active();
  return pending ? "completed by a wait or a test" : "freed";
}

void report_handles(const HandleOrigins& origins) {
  struct LeakGroup {
    const HandleOrigin* origin;
    const base::Object* example;
    int count = 0;
  };
  std::map<CallSite, LeakGroup> by_site;
  for (const auto& [slot, origin] : origins.by_slot) {
    const base::Object* object = base::HandleTable::of(origin.kind).find(origin.handle);
    if (object) ++by_site.try_emplace(origin.site, LeakGroup{&origin, object}).first->second.count;
  }
  for (const auto& entry : by_site) {
    const LeakGroup& leaks = entry.second;
    report(FindingKind::leaked_handle, leaks.origin->site, [&] {
      const std::string_view noun = noun_for(leaks.origin->kind);
      const std::string subject = leaks.count == 1 ? base::format("the {} was", noun)
                                                   : base::format("{} {}s were", base::grouped(leaks.count), noun);
      return base::format("{} never {}", subject, missing_step(*leaks.example));
    });
  }
}

void report_messages(const CallSite& finalization) {
  const std::vector<std::string> unexpected = diagnosis::describe_unexpected_messages();
  if (unexpected.empty()) return;
  report(FindingKind::unreceived_message, finalization, [&] {
    std::string text = "never received:";
    for (const std::string& entry : unexpected)
      text += (unexpected.size() == 1 ? " " : "\n    ") + job::strip_markup(entry);
    return text;
  });
}

/// A library's destructor runs after all of the program's destructors.
[[gnu::destructor]] void report_leaks() noexcept {
  if (finalizer != ::getpid() || comm::running()) return;
  try {
    auto& origins = CheckerState::get().origins;
    const std::lock_guard lock(origins.mutex);
    report_handles(origins);
    report_messages(origins.finalization);
    job::report_checked();
  } catch (const std::exception& failure) {
    job::print_reason(failure.what());
  }
}

}  // namespace

void note_origin(const base::Object& object, const CallSite& site) {
  const std::uint64_t slot = static_cast<std::uint64_t>(object.kind()) * base::HandleTable::capacity +
                             object.handle() % base::HandleTable::capacity;
  auto& origins = CheckerState::get().origins;
  const std::lock_guard lock(origins.mutex);
  origins.by_slot[slot] = {object.kind(), object.handle(), site};
}

void note_finalization(const CallSite& site) {
  auto& origins = CheckerState::get().origins;
  const std::lock_guard lock(origins.mutex);
  origins.finalization = site;
  finalizer = ::getpid();
}

}  // namespace starling::check
