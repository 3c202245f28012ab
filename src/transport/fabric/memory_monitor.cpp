#include "transport/fabric/memory_monitor.hpp"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <valgrind/valgrind.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "base/blocked_signals.hpp"
#include "base/helper_thread.hpp"
#include "base/system_file.hpp"
#include "transport/shm/own_segment.hpp"

namespace starling::transport::fabric {
namespace {

// Kernel headers before 5.11 lack some of these, and a build on such a system may run on a newer one.
constexpr int user_mode_faults_only = 1;
struct WriteProtectRequest {
  uffdio_range range;
  std::uint64_t mode;
};
constexpr unsigned long write_protect_ioctl = _IOWR(UFFDIO, 0x06, WriteProtectRequest);

constexpr AddressRange all_addresses{0, std::numeric_limits<std::uintptr_t>::max()};

AddressRange whole_pages(AddressRange range) {
  const auto page = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
  return {range.start / page * page, (range.end + page - 1) / page * page};
}

/// Since Linux 5.11 an ordinary user may have only the first kind of descriptor, and until then there is no such kind.
base::Descriptor open_events() {
  for (const int kind : {user_mode_faults_only, 0}) {
    base::Descriptor events(static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | kind)));
    uffdio_api api{UFFD_API, UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP, 0};
    if (events && ::ioctl(events.get(), UFFDIO_API, &api) == 0) return events;
  }
  return {};
}

bool subscribe(const base::Descriptor& events, AddressRange pages) {
  uffdio_register request{{pages.start, pages.size()}, UFFDIO_REGISTER_MODE_WP, 0};
  return ::ioctl(events.get(), UFFDIO_REGISTER, &request) == 0;
}

/// Held across a fork, and while a monitor starts or stops, so that a child knows which descriptor it has to close. The
/// monitor's thread never takes it, since a fork may have to wait for a thread that is waiting for the monitor.
constinit std::mutex running_monitor_mutex;
constinit MemoryMonitor* running_monitor = nullptr;

/// This is false for a page that is not present. It saves reading the list of all mappings for each message from a
/// file.
bool is_page_of_a_file(std::uintptr_t address) {
  constexpr std::uint64_t file_or_shared = std::uint64_t{1} << 61;
  const base::Descriptor pages(::open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
  std::uint64_t entry = 0;
  const auto offset = static_cast<off_t>(address / ::sysconf(_SC_PAGESIZE) * sizeof entry);
  return ::pread(pages.get(), &entry, sizeof entry, offset) == sizeof entry && (entry & file_or_shared) != 0;
}

std::uintptr_t parse_address(std::string_view text) {
  std::uintptr_t address = 0;
  std::from_chars(text.data(), text.data() + text.size(), address, 16);
  return address;
}

}  // namespace

std::unique_ptr<MemoryMonitor> MemoryMonitor::start() {
  if (RUNNING_ON_VALGRIND) return nullptr;  // It does not know the system call, and would say so.
  static constinit std::once_flag once;
  std::call_once(once, handle_forks);

  std::unique_ptr<MemoryMonitor> made;  // Its destructor takes the lock.
  const std::lock_guard lock(running_monitor_mutex);
  base::Descriptor events = running_monitor ? base::Descriptor() : open_events();
  if (!events) return nullptr;
  void* page = ::mmap(nullptr, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return nullptr;
  made.reset(new MemoryMonitor(std::move(events), whole_pages(AddressRange::of({static_cast<std::byte*>(page), 1}))));

  const base::BlockedSignals blocked_for_thread;
  const auto run = [](void* self) -> void* {
    const base::HelperThread helper;
    static_cast<MemoryMonitor*>(self)->read_events();
    return nullptr;
  };
  if (!subscribe(made->events_, made->probe_) || ::pthread_create(&made->thread_, nullptr, run, made.get()) != 0) {
    made->events_ = {};
    return nullptr;
  }
  running_monitor = made.get();
  return made;
}

MemoryMonitor::~MemoryMonitor() {
  const std::lock_guard lock(running_monitor_mutex);
  stopping_ = true;
  ::munmap(reinterpret_cast<void*>(probe_.start), probe_.size());  // This is an event, and so wakes the thread.
  if (running_monitor != this) return;
  ::pthread_join(thread_, nullptr);
  running_monitor = nullptr;
}

void MemoryMonitor::handle_forks() {
  // Before Linux 5.12 a fork shares even pinned pages, and the parent's next write then moves it to a copy.
  const auto in_parent = [] {
    if (running_monitor) {
      running_monitor->forked_ = true;
      running_monitor->has_changes_ = true;
    }
    running_monitor_mutex.unlock();
  };
  const auto in_child = [] {
    if (running_monitor) std::exchange(running_monitor, nullptr)->events_ = {};
    running_monitor_mutex.unlock();
  };
  ::pthread_atfork([] { running_monitor_mutex.lock(); }, in_parent, in_child);
}

void MemoryMonitor::read_events() {
  pollfd source{events_.get(), POLLIN, 0};
  while (!stopping_ && (::poll(&source, 1, -1) < 0 || (source.revents & POLLNVAL) == 0)) {
    const std::lock_guard lock(mutex_);
    for (uffd_msg event{}; ::read(events_.get(), &event, sizeof event) == sizeof event;) {
      if (event.event == UFFD_EVENT_REMAP) {
        record({event.arg.remap.from, event.arg.remap.from + event.arg.remap.len});
      } else {
        record({event.arg.remove.start, event.arg.remove.end});
      }
    }
  }
  // Ending a thread and joining it discard and unmap stacks, which may be watched and would then wait for ever.
  if (stopping_) events_ = {};
}

void MemoryMonitor::record(AddressRange range) {
  if (change_count_ < changes_.size()) {
    changes_[change_count_++] = range;
  } else {
    changes_.back() = all_addresses;
  }
  has_changes_.store(true, std::memory_order_relaxed);
}

/// The kernel refuses this request, which changes nothing, from when it changes a mapping until the event has been
/// read.
bool MemoryMonitor::is_changing() const {
  WriteProtectRequest request{{probe_.start, probe_.size()}, 0};
  return ::ioctl(events_.get(), write_protect_ioctl, &request) != 0;
}

std::vector<AddressRange> MemoryMonitor::take_changes() {
  std::unique_lock lock(mutex_);
  if (!has_changes() && !forked_) return {};
  has_changes_ = false;  // This comes first, so that a fork which the next line misses sets it again.
  if (forked_.exchange(false)) {
    changes_.front() = all_addresses;
    change_count_ = 1;
  }
  const std::array copy = changes_;
  const std::size_t count = std::exchange(change_count_, 0);
  lock.unlock();

  std::vector<AddressRange> changes(copy.begin(), copy.begin() + static_cast<std::ptrdiff_t>(count));
  for (const AddressRange change : changes) {
    std::erase_if(watched_, [&](AddressRange mapping) { return mapping.overlaps(change); });
  }
  return changes;
}

/// Each line is "START-END PERMISSIONS OFFSET DEVICE INODE NAME", and they are in order of address.
std::vector<MemoryMonitor::Mapping> MemoryMonitor::mappings_over(AddressRange range) {
  const std::string maps = base::read_system_file("/proc/self/maps");
  std::vector<Mapping> mappings;
  for (std::string_view lines = maps; !lines.empty();) {
    std::string_view line = base::take_field(lines, '\n');
    const AddressRange mapping{parse_address(base::take_field(line, '-')), parse_address(base::take_field(line, ' '))};
    if (!mapping.overlaps(range)) continue;
    const bool is_private = base::take_field(line, ' ').ends_with('p');
    base::take_field(line, ' ');
    base::take_field(line, ' ');
    mappings.push_back({mapping, is_private && base::take_field(line, ' ') == "0"});
  }
  return mappings;
}

bool MemoryMonitor::watch(AddressRange range) {
  if (const auto segment = shm::own_segment_with(range.start, range.size()); !segment.empty()) {
    return subscribe(events_, AddressRange::of(segment));
  }
  if (std::ranges::none_of(watched_, [&](AddressRange mapping) { return mapping.contains(range); })) {
    if (is_page_of_a_file(range.start)) return false;
    const std::vector<Mapping> mappings = mappings_over(range);
    if (mappings.empty() || !std::ranges::all_of(mappings, &Mapping::is_private_and_anonymous)) return false;
    const AddressRange whole{mappings.front().range.start, mappings.back().range.end};
    if (!subscribe(events_, whole)) return false;
    watched_.push_back(whole);
  }
  // Another thread may have left a hole in the mapping while the list was being read, and that may have been filled.
  return subscribe(events_, whole_pages(range));
}

}  // namespace starling::transport::fabric
