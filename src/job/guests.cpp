#include "job/guests.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <map>
#include <mutex>
#include <set>

#include "base/error.hpp"
#include "base/lasting.hpp"

namespace starling::job {
namespace {

constinit std::atomic<int> first_guest = std::numeric_limits<int>::max();

struct GuestList {
  struct Guest {
    Passport passport;
    int holders = 0;
  };
  struct Host {
    int number = 0;
    int guests = 0;
  };

  static std::pair<std::uint64_t, int> host_key(const Passport& passport) { return {passport.name.job, passport.host}; }

  Process take_number() {
    if (!free_numbers.empty()) return free_numbers.extract(free_numbers.begin()).value();
    if (guests.size() == most_guests) {
      fail(ErrorClass::other, "a process can be connected to at most {} processes of other jobs",
           base::grouped(most_guests));
    }
    return Process{first_guest + static_cast<int>(guests.size())};
  }

  std::mutex mutex;
  std::map<Process, Guest> guests;
  std::map<Name, Process> numbers;
  std::set<Process> free_numbers;
  std::map<std::pair<std::uint64_t, int>, Host> hosts;
  int last_host = 0;
};

auto with_guests(auto use) {
  auto& list = base::lasting<GuestList>();
  const std::lock_guard lock(list.mutex);
  return use(list);
}

}  // namespace

bool is_guest(Process process) { return static_cast<int>(process) >= first_guest.load(std::memory_order_relaxed); }

Process admit_guest(const Passport& passport, int job_size) {
  first_guest = job_size;
  return with_guests([&](GuestList& list) {
    if (!list.numbers.contains(passport.name)) {
      list.numbers.emplace(passport.name, list.take_number());
      GuestList::Host& host = list.hosts[GuestList::host_key(passport)];
      if (host.guests++ == 0) host.number = --list.last_host;
    }
    const Process guest = list.numbers.at(passport.name);
    list.guests[guest].passport = passport;
    return guest;
  });
}

std::optional<Process> find_guest(Name name) {
  return with_guests([&](const GuestList& list) {
    const auto found = list.numbers.find(name);
    return found == list.numbers.end() ? std::nullopt : std::optional(found->second);
  });
}

Passport passport_of(Process guest) {
  return with_guests([&](const GuestList& list) { return list.guests.at(guest).passport; });
}

int host_of_guest(Process guest) {
  return with_guests(
      [&](const GuestList& list) { return list.hosts.at(GuestList::host_key(list.guests.at(guest).passport)).number; });
}

void hold_guest(Process guest) {
  with_guests([&](GuestList& list) { ++list.guests.at(guest).holders; });
}

void release_guest(Process guest) {
  with_guests([&](GuestList& list) { --list.guests[guest].holders; });
}

bool is_held(Process guest) {
  return with_guests([&](const GuestList& list) { return list.guests.at(guest).holders > 0; });
}

bool is_held(Name name) {
  return with_guests([&](const GuestList& list) {
    const auto found = list.numbers.find(name);
    return found != list.numbers.end() && list.guests.at(found->second).holders > 0;
  });
}

bool holds_any_guest() {
  return with_guests([](const GuestList& list) {
    return std::ranges::any_of(list.guests, [](const auto& entry) { return entry.second.holders > 0; });
  });
}

std::vector<Process> unheld_guests() {
  return with_guests([](const GuestList& list) {
    std::vector<Process> unheld;
    for (const auto& [number, guest] : list.guests) {
      if (guest.holders == 0) unheld.push_back(number);
    }
    return unheld;
  });
}

void forget_guest(Process guest) {
  with_guests([&](GuestList& list) {
    const Passport passport = list.guests.extract(guest).mapped().passport;
    list.numbers.erase(passport.name);
    list.free_numbers.insert(guest);
    const auto host = list.hosts.find(GuestList::host_key(passport));
    if (--host->second.guests == 0) list.hosts.erase(host);
  });
}

}  // namespace starling::job
