// Two-phase collective I/O (collective buffering), which turns many ranks' short interleaved runs into a few large
// system calls.
//
// The accessed part of the file is divided into windows. Each aggregator is an ordinary rank that has a file domain of
// consecutive windows, and handles its nth window in round n. In a round, each rank that has data in a window sends the
// aggregator a header, and then a list of the runs where the data lies. Then the data moves directly between the
// message and the window, through a datatype built from that list.
//
// A header names the next round in which its sender has data for that aggregator. So after one initial all-to-all, no
// round involves every rank, and an empty window costs nothing. Each rank goes through its rounds in order, so the
// ranks cannot deadlock.
//
// A rank that cannot get its data from a GPU sends headers with no runs, so the file never gets bytes that it did not
// give.
#pragma once

#include "io/error_agreement.hpp"
#include "io/hints.hpp"
#include "io/transfer.hpp"

namespace starling::io {

/// Collective. Performs every rank's transfer, in two phases where that is faster and otherwise independently. Sets
/// `moved` to what transfer_independently would return. The hints must be the same on all ranks. An aggregator may
/// still be writing this rank's data until the caller has run the agreement.
coll::Coroutine transfer_collectively(coll::Exchange& exchange, Storage& storage, const FileTransfer& transfer,
                                      const Hints& hints, bool atomic, ErrorAgreement& agreement, Bytes& moved);

}  // namespace starling::io
