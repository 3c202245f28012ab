// A network's links, by rank. Finding one takes two loads, and the table grows only where there are peers.
#pragma once

#include <array>
#include <list>
#include <memory>
#include <vector>

#include "transport/fabric/link.hpp"

namespace starling::transport::fabric {

class LinkTable {
 public:
  LinkTable(LinkContext& context, int job_size) : context_(context), pages_((job_size + page_size - 1) / page_size) {}

  /// Makes the link if there is none yet.
  Link& operator[](job::Process process) {
    const auto rank = static_cast<std::size_t>(process);
    std::unique_ptr<Page>& page = pages_[rank / page_size];
    if (!page) page = std::make_unique<Page>();
    Link*& link = (*page)[rank % page_size];
    if (!link) link = &links_.emplace_back(context_, process);
    return *link;
  }

  [[nodiscard]] auto begin() { return links_.begin(); }
  [[nodiscard]] auto end() { return links_.end(); }

 private:
  static constexpr int page_size = 256;
  using Page = std::array<Link*, page_size>;

  LinkContext& context_;
  std::vector<std::unique_ptr<Page>> pages_;
  std::list<Link> links_;
};

}  // namespace starling::transport::fabric
