#include "launcher/daemons/secret_file.hpp"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"

namespace starling::launcher {
namespace {

class SecretFileOnDisk : public testing::Test {
 protected:
  void TearDown() override { ::unlink(other.c_str()); }

  static void expect_refusal(const std::string& candidate) {
    try {
      (void)read_secret_for(1, std::array<std::string_view, 1>{candidate});
      ADD_FAILURE() << "it was accepted";
    } catch (const base::Error& error) {
      EXPECT_EQ(error.what(), candidate + " is not a private file of this user with a secret in it");
    }
  }

  const SecretFile file{testing::TempDir()};
  const std::string path = file.paths().at(0);
  const std::string other = path + ".other";
};

TEST_F(SecretFileOnDisk, GivesEachHostItsOwnSecretFromTheFirstGoodCopy) {
  ASSERT_EQ(::mkfifo(other.c_str(), S_IRUSR), 0);
  EXPECT_EQ(read_secret_for(1, std::array<std::string_view, 3>{"/absent", other, path}), file.secret_for(1));
  EXPECT_NE(file.secret_for(1), file.secret_for(2));
}

TEST_F(SecretFileOnDisk, IsRefusedIfItIsAFifoOrALink) {
  ASSERT_EQ(::mkfifo(other.c_str(), S_IRUSR), 0);
  expect_refusal(other);
  for (const auto make_link : {::symlink, ::link}) {
    ::unlink(other.c_str());
    ASSERT_EQ(make_link(path.c_str(), other.c_str()), 0);
    expect_refusal(other);
  }
}

TEST_F(SecretFileOnDisk, IsRefusedIfOthersMayUseIt) {
  for (const mode_t mode : {0440, 0402}) {
    ASSERT_EQ(::chmod(path.c_str(), mode), 0);
    expect_refusal(path);
  }
}

TEST_F(SecretFileOnDisk, IsRefusedIfAnotherUserOwnsIt) {
  if (::chown(path.c_str(), ::geteuid() + 1, -1) < 0) GTEST_SKIP() << "only root can give a file away";
  expect_refusal(path);
}

}  // namespace
}  // namespace starling::launcher
