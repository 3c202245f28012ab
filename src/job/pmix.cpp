// A client of PMIx, which Slurm's pmix plug-in and Open MPI's mpirun serve. Only the headers are used in building.
#include "base/error.hpp"
#include "job/process_manager.hpp"

#if __has_include(<pmix.h>)

#include <pmix.h>

#include <algorithm>
#include <cstdlib>

#include "base/blocked_signals.hpp"
#include "base/helper_thread.hpp"
#include "base/shared_library.hpp"
#include "base/system_file.hpp"
#include "job/pmi_wire.hpp"

namespace starling::job {
namespace {

/// Every release since 2.0 has this name.
constexpr const char* library_name = "libpmix.so.2";

/// This is PMIX_NODE_INFO, which older headers lack.
constexpr std::string_view node_info_key = "pmix.node.info";

struct PmixLibrary : base::SharedLibrary {
  PmixLibrary()
      : SharedLibrary(library_name,
                      "the launcher speaks PMIx, but {}. Install PMIx or add its folder to LD_LIBRARY_PATH, or start "
                      "the program with srun --mpi=pmi2 or Starling's mpiexec") {}

  decltype(&PMIx_Init) init = find<decltype(PMIx_Init)>("PMIx_Init");
  decltype(&PMIx_Finalize) finalize = find<decltype(PMIx_Finalize)>("PMIx_Finalize");
  decltype(&PMIx_Abort) abort = find<decltype(PMIx_Abort)>("PMIx_Abort");
  decltype(&PMIx_Put) put = find<decltype(PMIx_Put)>("PMIx_Put");
  decltype(&PMIx_Commit) commit = find<decltype(PMIx_Commit)>("PMIx_Commit");
  decltype(&PMIx_Fence) fence = find<decltype(PMIx_Fence)>("PMIx_Fence");
  decltype(&PMIx_Get) get = find<decltype(PMIx_Get)>("PMIx_Get");
  decltype(&PMIx_Resolve_nodes) resolve_nodes = find<decltype(PMIx_Resolve_nodes)>("PMIx_Resolve_nodes");
  decltype(&PMIx_Resolve_peers) resolve_peers = find<decltype(PMIx_Resolve_peers)>("PMIx_Resolve_peers");
  decltype(&PMIx_Error_string) error_string = find<decltype(PMIx_Error_string)>("PMIx_Error_string");
};

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};

/// Frees a value that holds a number, text or bytes. PMIX_VALUE_RELEASE is not used, because it would have to be linked
/// to a function that older releases lack.
struct ReleaseValue {
  void operator()(pmix_value_t* value) const {
    if (value->type == PMIX_BYTE_OBJECT) std::free(value->data.bo.bytes);
    if (value->type == PMIX_STRING) std::free(value->data.string);
    std::free(value);
  }
};
using Value = std::unique_ptr<pmix_value_t, ReleaseValue>;

pmix_info_t flag_info(std::string_view key) {
  pmix_info_t info{};
  key.copy(info.key, PMIX_MAX_KEYLEN);
  info.value.type = PMIX_BOOL;
  info.value.data.flag = true;
  return info;
}

/// The result points into the text.
pmix_info_t text_info(std::string_view key, const std::string& text) {
  pmix_info_t info{};
  key.copy(info.key, PMIX_MAX_KEYLEN);
  info.value.type = PMIX_STRING;
  info.value.data.string = const_cast<char*>(text.c_str());
  return info;
}

class Pmix final : public ProcessManager {
 public:
  Pmix() {
    base::adopt_threads_started_by([this] {
      const base::BlockedSignals for_its_thread;
      check(library_.init(&self_, nullptr, 0), "reach the launcher that PMIX_NAMESPACE names");
    });

    identity_ = {.rank = static_cast<int>(self_.rank),
                 .size = number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE).value_or(0),
                 .application = number(self_.rank, PMIX_APPNUM).value_or(0)};
    if (identity_.rank < 0 || identity_.rank >= identity_.size) {
      fail(ErrorClass::other, "PMIx says that this is rank {} of {}", identity_.rank, identity_.size);
    }
  }

  [[nodiscard]] Identity identity() const override { return identity_; }

  /// Slurm gives every rank the whole map. Otherwise rank 0 puts it together for all, because that takes a call for
  /// each node.
  std::vector<HostMap::Run> nodes() override {
    if (number(PMIX_RANK_WILDCARD, PMIX_LOCAL_SIZE) == identity_.size) return {{.host = 0, .ranks = identity_.size}};
    std::vector<HostMap::Run> runs = pmi::parse_mapping(local_text(PMIX_ANL_MAP, {}), identity_.size);
    if (!runs.empty()) return runs;

    if (identity_.rank == 0) {
      const std::string mapping = compose_mapping();
      put("nodes", std::as_bytes(std::span(mapping)));
    }
    fence();
    const std::vector<std::byte> bytes = get(0, "nodes");
    return pmi::parse_mapping({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, identity_.size);
  }

  void put(const std::string& name, std::span<const std::byte> bytes) override {
    pmix_value_t value{};
    value.type = PMIX_BYTE_OBJECT;
    // PMIx copies the bytes.
    value.data.bo = {const_cast<char*>(reinterpret_cast<const char*>(bytes.data())), bytes.size()};
    check(library_.put(PMIX_GLOBAL, key(name).c_str(), &value), "store this rank's " + name);
  }

  /// The fence collects the values at each node's server, from which a rank fetches those that it wants. Without that,
  /// Slurm would answer from its cached copy of a rank's values, and never find what that rank put later.
  void fence() override {
    const pmix_info_t collect = flag_info(PMIX_COLLECT_DATA);
    check(library_.commit(), "send this rank's values");
    check(library_.fence(nullptr, 0, &collect, 1), "wait for the other ranks");
  }

  std::vector<std::byte> get(int rank, const std::string& name) override {
    Value value;
    pmix_status_t status = fetch(rank, key(name).c_str(), value);
    if (status == PMIX_SUCCESS && value->type != PMIX_BYTE_OBJECT) status = PMIX_ERR_TYPE_MISMATCH;
    check(status, base::format("get rank {}'s {}", rank, name));
    const auto* bytes = reinterpret_cast<const std::byte*>(value->data.bo.bytes);
    return {bytes, bytes + value->data.bo.size};
  }

  void abort(int exit_status) override {
    check(library_.abort(exit_status, "the job was aborted", nullptr, 0), "abort");
  }

  void finalize() override { check(library_.finalize(nullptr, 0), "leave the job"); }

 private:
  static std::string key(const std::string& name) { return "starling." + name; }

  void check(pmix_status_t status, std::string_view action) const {
    if (status != PMIX_SUCCESS) fail(ErrorClass::other, "PMIx cannot {}: {}", action, library_.error_string(status));
  }

  pmix_status_t fetch(pmix_rank_t rank, const char* key, Value& value,
                      std::span<const pmix_info_t> qualifiers = {}) const {
    pmix_proc_t process = self_;
    process.rank = rank;
    pmix_value_t* result = nullptr;
    const pmix_status_t status = library_.get(&process, key, qualifiers.data(), qualifiers.size(), &result);
    if (status == PMIX_SUCCESS) value.reset(result);
    return status;
  }

  /// Returns a fact about the job if the client library already has it, and never asks the server.
  [[nodiscard]] std::string local_text(const char* key, std::vector<pmix_info_t> qualifiers) const {
    qualifiers.push_back(flag_info(PMIX_OPTIONAL));
    Value value;
    const bool found = fetch(PMIX_RANK_WILDCARD, key, value, qualifiers) == PMIX_SUCCESS;
    return found && value->type == PMIX_STRING && value->data.string ? value->data.string : "";
  }

  /// Returns the map in the notation of PMI_process_mapping, or a word that is not one if some rank is on no node. It
  /// goes node by node, because getting each rank's PMIX_NODEID takes longer, and in PMIx 4.2 fails for node 0.
  [[nodiscard]] std::string compose_mapping() const {
    char* list = nullptr;
    check(library_.resolve_nodes(self_.nspace, &list), "list the job's nodes");
    const std::unique_ptr<char, Free> owner(list);

    std::vector<std::string> names;
    for (std::string_view rest = list ? list : ""; !rest.empty();) names.emplace_back(base::take_field(rest, ','));
    std::vector<int> node_of = place_ranks(names, &Pmix::known_ranks_on);
    if (node_of.empty()) node_of = place_ranks(names, &Pmix::resolve_ranks_on);
    if (node_of.empty()) return "unknown";

    std::string mapping = "(vector";
    for (auto first = node_of.begin(); first != node_of.end();) {
      const auto end = std::find_if(first, node_of.end(), [&](int node) { return node != *first; });
      mapping += base::format(",({},1,{})", *first, end - first);
      first = end;
    }
    return mapping + ")";
  }

  /// Returns each rank's node, or nothing if a rank is on none.
  [[nodiscard]] std::vector<int> place_ranks(const std::vector<std::string>& names,
                                             std::vector<pmix_rank_t> (Pmix::*ranks_on)(const std::string&)
                                                 const) const {
    std::vector<int> node_of(identity_.size, -1);
    for (int node = 0; node < std::ssize(names); ++node) {
      for (const pmix_rank_t rank : (this->*ranks_on)(names[node])) {
        if (rank < node_of.size()) node_of[rank] = node;
      }
    }
    if (std::ranges::count(node_of, -1) > 0) node_of.clear();
    return node_of;
  }

  /// A client library from before PMIx 4 ignores the node, and answers for its own.
  [[nodiscard]] std::vector<pmix_rank_t> known_ranks_on(const std::string& node) const {
    const std::string peers = local_text(PMIX_LOCAL_PEERS, {flag_info(node_info_key), text_info(PMIX_HOSTNAME, node)});
    std::vector<pmix_rank_t> ranks;
    for (std::string_view rest = peers; !rest.empty();) {
      ranks.push_back(base::parse_number<pmix_rank_t>(base::take_field(rest, ',')).value_or(PMIX_RANK_UNDEF));
    }
    return ranks;
  }

  /// From PMIx 5.0.7 on, this is a request to the server.
  [[nodiscard]] std::vector<pmix_rank_t> resolve_ranks_on(const std::string& node) const {
    pmix_proc_t* processes = nullptr;
    std::size_t count = 0;
    check(library_.resolve_peers(node.c_str(), self_.nspace, &processes, &count), "list the ranks on " + node);
    const std::unique_ptr<pmix_proc_t, Free> owner(processes);
    std::vector<pmix_rank_t> ranks(count);
    for (std::size_t index = 0; index < count; ++index) ranks[index] = processes[index].rank;
    return ranks;
  }

  /// Launchers differ in the integer types that they use.
  [[nodiscard]] std::optional<int> number(pmix_rank_t rank, const char* key) const {
    Value value;
    if (fetch(rank, key, value) != PMIX_SUCCESS) return std::nullopt;
    if (value->type == PMIX_UINT32) return static_cast<int>(value->data.uint32);
    if (value->type == PMIX_INT) return value->data.integer;
    return std::nullopt;
  }

  PmixLibrary library_;
  pmix_proc_t self_{};
  Identity identity_;
};

}  // namespace

std::unique_ptr<ProcessManager> connect_pmix() { return std::make_unique<Pmix>(); }

}  // namespace starling::job

#else

std::unique_ptr<starling::job::ProcessManager> starling::job::connect_pmix() {
  fail(ErrorClass::other,
       "the launcher speaks PMIx, but Starling was built without PMIx's headers. Install them and build it again, or "
       "start the program with srun --mpi=pmi2 or Starling's mpiexec");
}

#endif
