fault_test(windows FILTER Windows.*:Files.* RANKS 6)
fault_test(windows.tcp FILTER Windows.*:Files.* RANKS 6 ENVIRONMENT ${over_tcp})
fault_test(reclamation FILTER Reclamation.* RANKS 4)

fault_test(windows.seeds FILTER Windows.*:Files.* RANKS 6 8 SEEDS 20 SLOW)
fault_test(windows.seeds.tcp FILTER Windows.*:Files.* RANKS 6 SEEDS 20 ENVIRONMENT ${over_tcp} SLOW)
fault_test(windows.seeds.fabric FILTER Windows.* RANKS 6 SEEDS 5 ENVIRONMENT ${over_fabric} SLOW)
fault_test(windows.seeds.progress_thread FILTER Windows.*:Files.* RANKS 6 SEEDS 10 ENVIRONMENT STARLING_PROGRESS_THREAD=1 SLOW)
if(NOT STARLING_SANITIZER)
  fault_test(lock_file FILTER Files.Atomic* RANKS 3 SEEDS 3 ENVIRONMENT LD_PRELOAD=$<TARGET_FILE:lustre_mock>
             LUSTRE_MOUNT=noflock SLOW)
endif()
