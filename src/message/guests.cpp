#include "message/guests.hpp"

#include <fcntl.h>
#include <poll.h>

#include <cstring>

#include "job/place.hpp"
#include "message/peers.hpp"
#include "message/vigil.hpp"
#include "message/waiting.hpp"
#include "transport/tcp/network.hpp"

namespace starling::message {
namespace {

/// Counts as progress for as long as a descriptor is readable. The network's own timer sees to deadlines.
class InputWatch final : private transport::tcp::Watcher {
 public:
  explicit InputWatch(int descriptor) {
    base::Descriptor copy(base::checked(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "watch a descriptor"));
    const base::Lock lock(peers->transports().network_mutex());
    watched_ = transport::tcp::Watched(peers->transports().guest_network().reactor(), std::move(copy), *this);
    stir();  // A thread that sleeps may not know of the network yet.
  }
  InputWatch(const InputWatch&) = delete;
  ~InputWatch() {
    const base::Lock lock(peers->transports().network_mutex());
    watched_ = {};
  }

 private:
  bool attend(int /*descriptor*/) override { return true; }

  transport::tcp::Watched watched_;
};

}  // namespace

job::Passport own_passport(bool everywhere) {
  const job::Process self{job::current().rank};
  job::Passport passport{job::name_of(self), job::this_place(), hosts().host_of(self), sizeof(transport::tcp::Card)};
  const base::Lock lock(peers->transports().network_mutex());
  const transport::tcp::Card card = peers->transports().guest_network().card(everywhere);
  std::memcpy(passport.card.data(), &card, sizeof card);
  stir();
  return passport;
}

Ref<const job::Group> welcome(std::span<const job::Passport> passports) {
  const job::Job& job = job::current();
  std::vector<job::Process> members;
  // Until the group holds them, only this lock keeps the guests from being dismissed.
  const base::Lock lock(peers->transports().network_mutex());
  for (const job::Passport& passport : passports) {
    const std::optional<job::Process> known = job::find_process(passport.name);
    if (passport.card_size > job::largest_card || (passport.name.job == job.id && !known)) {
      fail(ErrorClass::intern, "another job has described one of its processes wrongly");
    }
    members.push_back(known && !job::is_guest(*known) ? *known : job::admit_guest(passport, job.size));
  }
  return base::make<job::Group>(std::move(members));
}

void dismiss_guests() {
  const base::Lock lock(peers->transports().network_mutex());
  for (const job::Process guest : job::unheld_guests()) {
    if (peers->dismiss(guest)) job::forget_guest(guest);
  }
}

bool wait_for_input(int descriptor, std::optional<base::Clock::time_point> deadline,
                    const std::atomic<bool>* interrupted) {
  const OutsideHelp other_end;
  const InputWatch watch(descriptor);
  bool readable = false;
  wait_until([&] {
    pollfd source{descriptor, POLLIN, 0};
    readable = ::poll(&source, 1, 0) > 0 || (interrupted && *interrupted);
    return readable || (deadline && base::Clock::now() >= *deadline);
  });
  return readable;
}

}  // namespace starling::message
