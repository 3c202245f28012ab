#include "comm/connected_processes.hpp"

#include <cstring>

#include "job/network_namespace.hpp"
#include "progress/wait.hpp"
#include "pt2pt/engine.hpp"
#include "transport/tcp/network.hpp"

namespace starling::comm {

job::ProcessAddress own_address(bool everywhere) {
  transport::Transports& transports = progress::engine().transports();
  const job::Process self{job::current().rank};
  job::ProcessAddress address{job::name_of(self), job::network_namespace_id(), transports.hosts().host_of(self),
                              sizeof(transport::tcp::Card), job::current().family};
  const base::Lock lock(transports.network_mutex());
  const transport::tcp::Card card = transports.inter_job_network().card(everywhere);
  std::memcpy(address.card.data(), &card, sizeof card);
  progress::notify();  // A thread that sleeps may not know of the network yet.
  return address;
}

Ref<const job::Group> group_from_addresses(std::span<const job::ProcessAddress> addresses) {
  const job::Job& job = job::current();
  std::vector<job::Process> members;
  // Until the group holds the processes, only this lock keeps them from being disconnected.
  const base::Lock lock(progress::engine().transports().network_mutex());
  for (const job::ProcessAddress& address : addresses) {
    const std::optional<job::Process> known = job::find_process(address.name);
    if (address.card_size > job::largest_card || (address.name.job == job.id && !known)) {
      fail(ErrorClass::intern, "another job has described one of its processes wrongly");
    }
    members.push_back(known && !job::is_connected_process(*known) ? *known
                                                                  : job::add_connected_process(address, job.size));
  }
  return base::make<job::Group>(std::move(members));
}

void disconnect_unused_processes() {
  const base::Lock lock(progress::engine().transports().network_mutex());
  for (const job::Process process : job::unretained_connected_processes()) {
    if (pt2pt::engine().peers().disconnect(process)) job::remove_connected_process(process);
  }
}

}  // namespace starling::comm
