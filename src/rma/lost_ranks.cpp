#include "rma/lost_ranks.hpp"

namespace starling::rma {

bool LostRanks::add(int rank, Loss loss) {
  Loss earlier = Loss::none;
  if (!losses_[rank].compare_exchange_strong(earlier, loss)) return false;
  int first = nobody;
  first_.compare_exchange_strong(first, rank);
  return true;
}

base::Error LostRanks::error_for(int rank) const {
  const Loss loss = of(rank);
  return {ErrorClass::proc_failed,
          loss == Loss::ended  ? base::format("rank {} of the window has failed", rank)
          : loss == Loss::left ? base::format("rank {} has left the window, because another rank has failed", rank)
                               : "this rank has left the window, by detaching memory after another rank had failed"};
}

void LostRanks::raise(int rank) const { throw error_for(rank); }

}  // namespace starling::rma
