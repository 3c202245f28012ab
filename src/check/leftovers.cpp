#include "check/leftovers.hpp"

#include <unistd.h>

#include <array>
#include <map>
#include <mutex>
#include <unordered_map>

#include "base/handle_table.hpp"
#include "base/lasting.hpp"
#include "comm/users.hpp"
#include "job/account.hpp"
#include "job/launcher.hpp"
#include "job/supervision.hpp"
#include "message/request.hpp"
#include "message/wants.hpp"

namespace starling::check {
namespace {

struct Origin {
  base::Kind kind;
  base::Handle handle;
  CallSite site;
};

struct Origins {
  std::mutex mutex;
  /// By kind and place in the table, so that a new handle's origin replaces that of the last one there.
  std::unordered_map<std::uint64_t, Origin> by_slot;
  CallSite finalization;
};

/// The process that has finalised, and not a child that it forked.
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

std::string_view fate_of(const base::Object& object) {
  if (object.kind() == base::Kind::message) return "received";
  if (object.kind() == base::Kind::file) return "closed";
  const bool pending = object.kind() == base::Kind::request && static_cast<const message::Request&>(object).active();
  return pending ? "completed by a wait or a test" : "freed";
}

void report_handles(const Origins& origins) {
  struct Heap {
    const Origin* origin;
    const base::Object* example;
    int count = 0;
  };
  std::map<const void*, Heap> by_place;
  for (const auto& [slot, origin] : origins.by_slot) {
    const base::Object* object = base::HandleTable::of(origin.kind).find(origin.handle);
    if (object) ++by_place.try_emplace(origin.site.return_address, Heap{&origin, object}).first->second.count;
  }
  for (const auto& entry : by_place) {
    const Heap& heap = entry.second;
    report(Mistake::left_handle, heap.origin->site, [&] {
      const std::string_view noun = noun_for(heap.origin->kind);
      const std::string subject = heap.count == 1 ? base::format("the {} was", noun)
                                                  : base::format("{} {}s were", base::grouped(heap.count), noun);
      return base::format("{} never {}", subject, fate_of(*heap.example));
    });
  }
}

void report_messages(const CallSite& finalization) {
  const std::vector<std::string> arrivals = message::describe_arrivals();
  if (arrivals.empty()) return;
  report(Mistake::left_message, finalization, [&] {
    std::string text = "never received:";
    for (const std::string& arrival : arrivals) text += (arrivals.size() == 1 ? " " : "\n    ") + job::plain(arrival);
    return text;
  });
}

/// A library's destructor runs after all of the program's.
[[gnu::destructor]] void report_leftovers() noexcept {
  if (finalizer != ::getpid() || comm::running()) return;
  try {
    auto& origins = base::lasting<Origins>();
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
  auto& origins = base::lasting<Origins>();
  const std::lock_guard lock(origins.mutex);
  origins.by_slot[slot] = {object.kind(), object.handle(), site};
}

void note_finalization() {
  if (!enabled()) return;
  auto& origins = base::lasting<Origins>();
  const std::lock_guard lock(origins.mutex);
  origins.finalization = base::current_call_site();
  finalizer = ::getpid();
}

}  // namespace starling::check
