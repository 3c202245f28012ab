#include "coll/algorithms/collectives.hpp"
#include "coll/algorithms/packed.hpp"

namespace starling::coll {
namespace {

/// The prefix reduction over the ranks from `first` on, by Hillis and Steele's algorithm: log n steps, each with all
/// the data. After the step at distance d, a rank holds the combination of the 2d ranks that end with itself.
Coroutine scan_hillis_steele(Exchange& exchange, int first, Buffer mine, Packed& output, const Reduction& reduction) {
  const int rank = exchange.rank();
  ScratchBuffer spare(mine.size(), mine.device);
  for (int distance = 1; first + distance < exchange.size(); distance *= 2) {
    if (rank + distance < exchange.size()) exchange.send(rank + distance, mine);
    if (rank - distance >= first) {
      // What is being sent cannot be overwritten.
      const Buffer result = mine.address == output.bytes().address ? spare.all() : output.bytes();
      exchange.receive_and_combine(rank - distance, reduction, mine, result);
      mine = result;
    }
    co_await exchange.step();
  }
  output.store(mine);
}

}  // namespace

Coroutine scan(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Buffer& receive_buffer,
               const Reduction& reduction) {
  Packed input(exchange, send_buffer ? *send_buffer : receive_buffer, reduction);
  Packed output(exchange, receive_buffer, reduction);
  co_await scan_hillis_steele(exchange, 0, input.load(), output, reduction);
}

/// Each rank sends its data to the next rank, and then ranks 1 to n - 1 do an inclusive scan.
Coroutine exclusive_scan(Exchange& exchange, const OrInPlace<Buffer>& send_buffer, const Buffer& receive_buffer,
                         const Reduction& reduction) {
  const int rank = exchange.rank();
  ScratchBuffer previous(receive_buffer.size(), exchange.place_for(receive_buffer, &reduction));
  if (rank + 1 < exchange.size()) exchange.send(rank + 1, send_buffer ? *send_buffer : receive_buffer);
  if (rank > 0) exchange.receive(rank - 1, previous.all());
  co_await exchange.step();
  if (rank == 0) co_return;
  Packed output(exchange, receive_buffer, reduction);
  co_await scan_hillis_steele(exchange, 1, previous.all(), output, reduction);
}

}  // namespace starling::coll
