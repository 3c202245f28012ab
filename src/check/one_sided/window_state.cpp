#include "check/one_sided/window_state.hpp"

#include "check/state.hpp"
#include "job/rank_report.hpp"
#include "rma/window_peer.hpp"

namespace starling::check {

LockedWindow::LockedWindow(const rma::Window& window)
    : windows_(CheckerState::get().windows),
      lock_(windows_.mutex),
      state_(windows_.by_key.at(rma::window_key(window.comm()))) {}

std::string_view LockedWindow::name_of(const CallSite& site) const {
  const auto [entry, is_new] = windows_.site_names.try_emplace(site);
  if (is_new) entry->second = describe(site);
  return entry->second;
}

std::string name_of_rank(const rma::Window& window, int rank) {
  return job::strip_markup(job::format_rank(window.comm().group()[rank]));
}

}  // namespace starling::check
