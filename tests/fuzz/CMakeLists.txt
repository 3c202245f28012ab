# test_fuzz runs the harnesses on seeded mutations, in any build. `./dev fuzz` makes one that has `fuzzer` too.

add_library(fuzz_harnesses OBJECT engine.cpp handshake.cpp harness.cpp launch_files.cpp launcher.cpp messages.cpp
                                  names.cpp one_sided.cpp packets.cpp profile.cpp recording.cpp supervision.cpp)
starling_unity_build(fuzz_harnesses)
target_link_libraries(fuzz_harnesses PUBLIC starling_launcher starling_report starling_rma starling_spawn)
# engine.cpp and handshake.cpp have the stand-ins.
target_link_options(fuzz_harnesses INTERFACE
                    LINKER:--wrap=_ZN8starling9transport6fabric4openERKNS_3job3JobENS1_18FabricRequirementsE)
foreach(function 13open_listenerEb 17accept_connectionEi 13start_connectERKNS_3job9IpAddressEt)
  target_link_options(fuzz_harnesses INTERFACE LINKER:--wrap=_ZN8starling9transport3tcp${function})
endforeach()

add_executable(test_fuzz mutator.cpp)
target_link_libraries(test_fuzz PRIVATE fuzz_harnesses)
add_test(NAME fuzz.mutations COMMAND test_fuzz 20000)

add_library(fuzz_entry OBJECT libfuzzer.cpp)
target_link_libraries(fuzz_entry PRIVATE starling_base)
if(STARLING_SANITIZER STREQUAL fuzzer)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_entry fuzz_harnesses -fsanitize=fuzzer)
endif()
