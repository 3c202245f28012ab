#include "base/function_name.hpp"

#include <gtest/gtest.h>

namespace starling::base {
namespace {

TEST(FunctionName, KeepsPlainNames) {
  EXPECT_EQ(function_name("update_halo"), "update_halo");
  EXPECT_EQ(function_name("main.solve"), "main.solve");
  EXPECT_EQ(function_name("_Znot_mangled"), "_Znot_mangled");
  EXPECT_EQ(function_name(""), "");
}

TEST(FunctionName, LeavesOutSuffixesOfCopiesAndVersions) {
  EXPECT_EQ(function_name("solve.constprop.0.isra.0"), "solve");
  EXPECT_EQ(function_name("_Z5solvei.cold"), "solve");
  EXPECT_EQ(function_name("memcpy@@GLIBC_2.14"), "memcpy");
}

TEST(FunctionName, NamesFortranModules) { EXPECT_EQ(function_name("__heat_MOD_exchange"), "heat::exchange"); }

TEST(FunctionName, LeavesOutSignatures) {
  EXPECT_EQ(function_name("_ZNK4Foam4Mesh4nameB5cxx11Ev"), "Foam::Mesh::name");
  EXPECT_EQ(function_name("_ZN12_GLOBAL__N_14stepEPFviE"), "step");
  EXPECT_EQ(function_name("_Z3sumIdEmT_"), "sum<double>");
  EXPECT_EQ(function_name("_Z3sumIiEDTplfp_fp_ET_"), "sum<int>");
  EXPECT_EQ(function_name("_ZZNK4Mesh3runEvENKUliE_clEi"), "Mesh::run::{lambda}::operator()");
}

TEST(FunctionName, ShortensLongTemplateArguments) {
  EXPECT_EQ(function_name("_ZNSt6vectorIS_IdSaIdEESaIS1_EE2atEm"), "std::vector<...>::at");
}

TEST(FunctionName, KeepsOperators) {
  EXPECT_EQ(function_name("_ZN4MeshixEi"), "Mesh::operator[]");
  EXPECT_EQ(function_name("_ZlsIiEvR4MeshT_"), "operator<<<int>");
  EXPECT_EQ(function_name("_ZNK4MeshcvbEv"), "Mesh::operator bool");
  EXPECT_EQ(function_name("_Znam"), "operator new[]");
  EXPECT_EQ(function_name("_ZN4Mesh9operatorsEv"), "Mesh::operators");
}

}  // namespace
}  // namespace starling::base
