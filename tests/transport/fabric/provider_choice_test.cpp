// The choice of a libfabric provider and domain, on made-up hosts.
#include "transport/fabric/provider_choice.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/error.hpp"

namespace starling::transport::fabric {
namespace {

IpAddress ipv4(std::uint8_t network) {
  IpAddress address = IpAddress::loopback();
  address.bytes[12] = 10;
  address.bytes[13] = network;
  return address;
}

const IpAddress link_local{{0xfe, 0x80, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};

std::string choice(const std::vector<ProviderInfo>& hardware, FabricRequirements requirements,
                   std::string_view wanted = "") {
  const std::vector<NetworkInterface> interfaces{
      {"lo", IpAddress::loopback(), 104, true}, {"eth0", ipv4(0), 112}, {"ib0", ipv4(1), 112}, {"ib1", ipv4(2), 112}};
  std::vector<ProviderInfo> candidates{{"shm", "shm", std::nullopt},
                                       {"sockets", "eth0", ipv4(0)},
                                       {"tcp;ofi_rxm", "lo", IpAddress::loopback()},
                                       {"tcp;ofi_rxm", "link-local", link_local},
                                       {"tcp;ofi_rxm", "ib0", ipv4(1)},
                                       {"tcp;ofi_rxm", "eth0", ipv4(0)}};
  candidates.insert(candidates.end(), hardware.begin(), hardware.end());
  const ProviderInfo& candidate = candidates[rank_providers(candidates, requirements, interfaces, wanted).at(0)];
  return candidate.provider + " " + candidate.domain;
}

std::vector<ProviderInfo> infiniband() {
  return {{"verbs;ofi_rxm", "mlx5_0", ipv4(1)}, {"verbs;ofi_rxm", "mlx5_1", ipv4(2)}};
}
std::vector<ProviderInfo> slingshot() { return {{"cxi", "cxi0", std::nullopt}, {"cxi", "cxi1", std::nullopt}}; }

TEST(FabricChoice, HardwareComesFirst) {
  EXPECT_EQ(choice(infiniband(), {}), "verbs;ofi_rxm mlx5_0");
  EXPECT_EQ(choice(infiniband(), {.single_host = true}), "verbs;ofi_rxm mlx5_0");
  EXPECT_EQ(choice(slingshot(), {.hardware = true}), "cxi cxi0");
}

TEST(FabricChoice, ProvidersKeepLibfabricsOrderWhetherOrNotTheyHaveAddresses) {
  const ProviderInfo psm3{"psm3", "mlx5_0", std::nullopt};
  EXPECT_EQ(choice({infiniband()[0], psm3}, {}), "verbs;ofi_rxm mlx5_0");
  EXPECT_EQ(choice({infiniband()[1], psm3}, {}, "ib0,ib1"), "verbs;ofi_rxm mlx5_1");
  EXPECT_EQ(choice({{"opx", "hfi1_0", std::nullopt}, infiniband()[0]}, {}), "opx hfi1_0");
}

TEST(FabricChoice, AManagementCardComesLastUnlessItIsNamed) {
  const ProviderInfo management{"verbs;ofi_rxm", "irdma0", ipv4(0), true, 25'000'000'000};
  const ProviderInfo fast{"verbs;ofi_rxm", "mlx5_1", ipv4(2), true, 200'000'000'000};
  EXPECT_EQ(choice({management, infiniband()[0]}, {}), "verbs;ofi_rxm mlx5_0");
  EXPECT_EQ(choice({management, fast}, {}), "verbs;ofi_rxm mlx5_1");
  EXPECT_EQ(choice({management, slingshot()[0]}, {}), "cxi cxi0");
  EXPECT_EQ(choice({management, infiniband()[0]}, {}, "eth0,ib0"), "verbs;ofi_rxm irdma0");
}

TEST(FabricChoice, ReliabilityInSoftwareDoesNotCountAsHardware) {
  const ProviderInfo datagrams{"verbs;ofi_rxd", "mlx5_0-dgram", std::nullopt};
  EXPECT_EQ(choice({datagrams, infiniband()[0]}, {.hardware = true}), "verbs;ofi_rxm mlx5_0");
  EXPECT_THROW(choice({datagrams}, {.hardware = true}), base::Error);
}

TEST(FabricChoice, SocketsUseLoopbackOnOneHostAndNeverBetweenHosts) {
  EXPECT_EQ(choice({}, {.single_host = true}), "tcp;ofi_rxm lo");
  EXPECT_EQ(choice({}, {}), "tcp;ofi_rxm eth0");
}

TEST(FabricChoice, TheUserMayNameAnInterfaceASubnetOrADomain) {
  EXPECT_EQ(choice({}, {}, "ib0"), "tcp;ofi_rxm ib0");
  EXPECT_EQ(choice(infiniband(), {}, "ib1"), "verbs;ofi_rxm mlx5_1");
  EXPECT_EQ(choice(infiniband(), {}, "ib0"), "verbs;ofi_rxm mlx5_0");
  EXPECT_EQ(choice(infiniband(), {}, "10.2.0.0/16,10.1.0.0/16"), "verbs;ofi_rxm mlx5_1");
  EXPECT_EQ(choice(infiniband(), {}, "mlx5_1"), "verbs;ofi_rxm mlx5_1");
  EXPECT_EQ(choice(slingshot(), {}, "cxi1"), "cxi cxi1");
  EXPECT_EQ(choice(slingshot(), {}, "eth0"), "cxi cxi0");
}

/// The adapters, by number, that ranks 0, `stride`, 2 x `stride` and so on take.
std::vector<std::size_t> adapters_taken(const std::vector<ProviderInfo>& candidates, int ranks, int stride = 1) {
  const std::vector<NetworkInterface> interfaces{{"ib0", ipv4(0), 111}, {"ib1", ipv4(1), 111}, {"ib2", ipv4(2), 111}};
  std::vector<std::size_t> taken;
  for (int rank = 0; rank < ranks; ++rank) {
    std::vector<std::size_t> ranked = rank_providers(candidates, {}, interfaces, "");
    prefer_near_adapter(ranked, candidates, interfaces, rank * stride);
    taken.push_back(ranked.front());
  }
  std::ranges::sort(taken);
  return taken;
}

ProviderInfo adapter(int number, int distance, std::optional<IpAddress> address = std::nullopt) {
  const std::string name = "nic" + std::to_string(number);
  return {.provider = "verbs;ofi_rxm", .domain = name, .address = address, .device = name, .distance = distance};
}

using Adapters = std::vector<std::size_t>;

TEST(FabricAdapters, RanksTakeTurnsAtTheNearestHoweverTheyAreDealt) {
  const std::vector candidates{adapter(0, 32), adapter(1, 32), adapter(2, 10), adapter(3, 10)};
  for (const int stride : {1, 2}) {
    EXPECT_EQ(adapters_taken(candidates, 2, stride), (Adapters{2, 3}));
    EXPECT_EQ(adapters_taken(candidates, 4, stride), (Adapters{2, 2, 3, 3}));
  }
  EXPECT_EQ(adapters_taken({adapter(0, 0), adapter(1, 0), adapter(2, 0)}, 6), (Adapters{0, 0, 1, 1, 2, 2}));
}

TEST(FabricAdapters, OnlyEqualsOnOneSubnetAreShared) {
  const std::vector on_two_subnets{adapter(0, 20, ipv4(0)), adapter(1, 20, ipv4(1)), adapter(2, 10, ipv4(2))};
  EXPECT_EQ(adapters_taken(on_two_subnets, 2), (Adapters{0, 1}));

  std::vector unlike{adapter(0, 20), adapter(1, 10), adapter(2, 10), adapter(0, 20)};
  unlike[1].ethernet = true;
  unlike[2].fabric = "storage";
  unlike[3].domain = "nic0-xrc";
  EXPECT_EQ(adapters_taken(unlike, 4), (Adapters{0, 0, 0, 0}));
}

TEST(FabricAdapters, OneOnAnotherSubnetIsNoFallbackUnlessItIsListed) {
  const std::vector<NetworkInterface> interfaces{{"ib0", ipv4(0), 111}, {"ib1", ipv4(1), 111}, {"ib2", ipv4(2), 111}};
  const std::vector<ProviderInfo> candidates{
      adapter(0, 0, ipv4(0)), adapter(1, 0, ipv4(1)), adapter(2, 0, ipv4(2)), {"psm3", "nic2", std::nullopt}};
  EXPECT_EQ(rank_providers(candidates, {}, interfaces, ""), (Adapters{0, 1, 3}));
  EXPECT_EQ(rank_providers(candidates, {}, interfaces, "ib0,ib2"), (Adapters{0, 2, 3}));
  EXPECT_EQ(rank_providers(candidates, {}, interfaces, "nic0,nic2"), (Adapters{0, 2, 3}));
}

TEST(FabricChoice, NothingSuitableIsAnError) {
  EXPECT_THROW(choice({}, {.hardware = true}), base::Error);
  EXPECT_THROW(choice(infiniband(), {.hardware = true}, "eth0"), base::Error);
  EXPECT_THROW(choice(infiniband(), {}, "ib7"), base::Error);
}

}  // namespace
}  // namespace starling::transport::fabric
