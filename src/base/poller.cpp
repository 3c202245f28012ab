#include "base/poller.hpp"

#include <sys/epoll.h>

#include <array>

#include "base/error.hpp"

namespace starling::base {

Poller::Poller() : epoll_(checked(::epoll_create1(EPOLL_CLOEXEC), "create an epoll descriptor")) {}

void Poller::add(int descriptor, int tag) {
  epoll_event event{.events = EPOLLIN, .data = {.fd = tag}};
  checked(::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event), "watch a descriptor");
}

void Poller::watch_output(int descriptor, int tag, bool wanted) {
  epoll_event event{.events = EPOLLIN | (wanted ? EPOLLOUT : 0U), .data = {.fd = tag}};
  checked(::epoll_ctl(epoll_.get(), EPOLL_CTL_MOD, descriptor, &event), "watch a descriptor");
}

void Poller::remove(int descriptor) {
  checked(::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, descriptor, nullptr), "stop watching a descriptor");
}

std::vector<int> Poller::ready() const {
  std::array<epoll_event, 64> events;
  const int count = ::epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  if (count < 0 && errno == EINTR) return {};
  std::vector<int> tags(checked(count, "poll descriptors"));
  for (std::size_t index = 0; index < tags.size(); ++index) tags[index] = events[index].data.fd;
  return tags;
}

}  // namespace starling::base
