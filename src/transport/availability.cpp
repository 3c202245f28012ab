#include "transport/availability.hpp"

#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "base/error.hpp"
#include "base/mapping.hpp"
#include "transport/address.hpp"
#include "transport/fabric/open.hpp"

namespace starling::transport {
namespace {

std::string try_shared_memory() {
  const base::Mapping mapping(base::make_memory_file("starling"), 1);
  const int error = error_of_direct_copy();
  if (error == 0) return "with direct copies between ranks";
  return base::format("without direct copies between ranks (process_vm_readv: {})",
                      std::generic_category().message(error));
}

std::string try_tcp() {
  std::string list;
  for (const IpAddress& address : choose_addresses(list_interfaces(), interface_setting.read())) {
    const int family = address.is_ipv4() ? AF_INET : AF_INET6;
    const base::Descriptor socket(base::checked(::socket(family, SOCK_STREAM, 0), "open a TCP socket"));
    list += base::format("{}{}", list.empty() ? "" : ", ", address.text());
  }
  return "at " + list;
}

std::string try_fabric() {
  const bool single_host = choose_addresses(list_interfaces(), "") == std::vector{IpAddress::loopback()};
  const bool off = fabric::is_switched_off();
  if (!off && fabric::provider_is_named()) return fabric::probe({.single_host = single_host}) + ", as FI_PROVIDER asks";
  std::string reason = off ? "STARLING_FABRIC is off" : "this host has no fabric device";
  if (!off && fabric::has_hardware()) {
    try {
      return fabric::probe({.hardware = true});
    } catch (const base::Error& error) {
      reason = error.what();
    }
  }
  return base::format("{}, but only with STARLING_TRANSPORT=fabric: {}", fabric::probe({.single_host = single_host}),
                      reason);
}

Availability availability_of(std::string_view transport, std::string (*attempt)()) {
  try {
    return {transport, true, attempt()};
  } catch (const base::Error& error) {
    return {transport, false, error.what()};
  }
}

}  // namespace

int error_of_direct_copy() {
  std::array<int, 2> ends{};
  base::checked(::pipe(ends.data()), "make a pipe");
  const base::Descriptor reading(ends[0]);
  base::Descriptor writing(ends[1]);
  char byte = 0;
  const pid_t child = base::checked(::fork(), "start a process");
  if (child == 0) {
    writing = {};
    ::_exit(::read(reading.get(), &byte, 1) < 0 ? 1 : 0);
  }
  const iovec place{&byte, 1};
  const int error = ::process_vm_readv(child, &place, 1, &place, 1, 0) < 0 ? errno : 0;
  writing = {};
  ::waitpid(child, nullptr, 0);
  return error;
}

std::vector<Availability> check_availability() {
  return {availability_of("shm", try_shared_memory), availability_of("tcp", try_tcp),
          availability_of("fabric", try_fabric)};
}

}  // namespace starling::transport
