#include "check/one_sided/window_memory.hpp"

#include <valgrind/valgrind.h>

#include <algorithm>

#include "base/text.hpp"
#include "check/checked_call.hpp"
#include "check/state.hpp"
#include "comm/memory.hpp"
#include "rma/window_peer.hpp"

namespace starling::check {
namespace {

/// In bytes. Each fence copies a window of up to this size, which takes about as long as the fence's other checks.
constexpr Bytes largest_snapshot = 256 * 1024;

const GivenMemory* find_overlapping(const WindowState& state, const Buffer& bytes) {
  const auto after = state.memory.lower_bound(bytes.address + bytes.size());
  if (after == state.memory.begin()) return nullptr;
  const GivenMemory& given = std::prev(after)->second;
  return given.bytes.address + given.bytes.size() > bytes.address ? &given : nullptr;
}

void give_memory(CheckedWindows& windows, WindowState& state, const Buffer& bytes, const CallSite& site) {
  if (bytes.size() == 0) return;
  if (const std::optional<std::string> fault = find_unaddressable({&bytes, 1})) {
    return report(FindingKind::window_memory, site, [&] { return "the window's memory " + *fault; });
  }
  for (auto& [key, other] : windows.by_key) {
    if (find_overlapping(other, bytes)) other.shares_memory = state.shares_memory = true;
  }
  state.memory.insert_or_assign(bytes.address, GivenMemory{bytes, site, StackVariable(bytes.address)});
}

/// Reports the memory and returns true, if it has gone.
bool report_if_gone(const GivenMemory& given, const CallSite& site) {
  const std::optional<std::string> fault = given.variable.has_gone(site)
                                               ? "is a local variable of a function that has returned"
                                               : find_unaddressable({&given.bytes, 1});
  if (!fault) return false;
  report(FindingKind::window_memory, site, [&] {
    return base::format("the memory that was given to {} {}. It must last for as long as the window has it",
                        describe(given.site), *fault);
  });
  return true;
}

}  // namespace

void begin_checking(rma::Window& window, const CallSite& site) {
  auto& windows = CheckerState::get().windows;
  const std::lock_guard lock(windows.mutex);
  WindowState& state = windows.by_key.try_emplace(rma::window_key(window.comm()), window, windows.clock).first->second;
  windows.has_shared_memory |= window.flavor() == rma::Flavor::shared;
  if (const rma::WindowRegion& own = window.own(); !own.on_device) {
    give_memory(windows, state, Buffer::of_bytes(own.base, own.size), site);
  }
}

void after_attach(const rma::Window& window, const Buffer& memory) {
  if (!enabled() || memory.device) return;
  const LockedWindow state(window);
  give_memory(state.all(), *state, memory, CheckedCall::current().site());
}

void before_detach(const rma::Window& window, const void* base) {
  if (!enabled() || window.flavor() != rma::Flavor::dynamic) return;
  const LockedWindow state(window);
  if (const auto given = state->memory.extract(reinterpret_cast<std::uintptr_t>(base))) {
    report_if_gone(given.mapped(), CheckedCall::current().site());
  }
}

void before_free_mem(const void* base) {
  if (!enabled()) return;
  const Buffer block = Buffer::of_bytes(base, comm::allocation_size(base));
  if (block.size() == 0) return;
  auto& windows = CheckerState::get().windows;
  const std::lock_guard lock(windows.mutex);
  for (auto& [key, state] : windows.by_key) {
    while (const GivenMemory* given = find_overlapping(state, block)) {
      report(FindingKind::window_memory, CheckedCall::current().site(), [&] {
        const bool attached = state.window.flavor() == rma::Flavor::dynamic;
        return base::format("this memory was given to {}, and the window still has it. Call {} first",
                            describe(given->site), attached ? "MPI_Win_detach" : "MPI_Win_free");
      });
      state.memory.erase(std::uintptr_t{given->bytes.address});
    }
  }
}

void after_shared_query() {
  if (!enabled()) return;
  auto& windows = CheckerState::get().windows;
  const std::lock_guard lock(windows.mutex);
  windows.has_shared_memory = true;
}

void check_memory(WindowState& state, const CallSite& site, bool with_attached) {
  if (state.window.flavor() == rma::Flavor::create || with_attached) {
    std::erase_if(state.memory, [&](const auto& entry) { return report_if_gone(entry.second, site); });
  }
}

std::vector<std::byte> renew_snapshot(WindowState& state) {
  const rma::WindowRegion& own = state.window.own();
  const bool has_other_writers = state.shares_memory || CheckerState::get().windows.has_shared_memory;
  // Memcheck would report the comparison of bytes that the program has not initialised.
  const bool is_copied = own.size <= largest_snapshot && !state.memory.empty() && own.size > 0 && !has_other_writers &&
                         !RUNNING_ON_VALGRIND;
  return std::exchange(state.snapshot,
                       is_copied ? std::vector(own.base, own.base + own.size) : std::vector<std::byte>());
}

std::optional<Bytes> find_store(std::vector<std::byte> before, std::span<const std::byte> after,
                                std::span<const AccessLog> logs) {
  if (before.size() != after.size() || after.empty() || std::ranges::any_of(logs, &AccessLog::truncated)) {
    return std::nullopt;
  }
  for (const AccessLog& log : logs) {
    for (const Access& access : log.accesses) {
      if (!access.kind.updates()) continue;
      std::ranges::copy(after.subspan(access.start, access.end - access.start), before.begin() + access.start);
    }
  }
  const auto changed = std::ranges::mismatch(before, after).in1;
  return changed != before.end() ? std::optional<Bytes>(changed - before.begin()) : std::nullopt;
}

}  // namespace starling::check
