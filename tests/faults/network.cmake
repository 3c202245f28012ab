fault_test(network.tcp FILTER NetworkFaults.* RANKS 3 ENVIRONMENT ${over_tcp})
if(LIBFABRIC_INCLUDE_DIR)
  fault_test(network.fabric FILTER NetworkFaults.* RANKS 3 ENVIRONMENT ${over_fabric})
  # Of these, only verbs can disconnect a peer.
  foreach(provider verbs efa)
    fault_test(network.${provider} FILTER NetworkFaults.* RANKS 3 SLOW
               ENVIRONMENT LD_LIBRARY_PATH=${fabric_stand_in_folder} STAND_IN_FABRIC=${provider} FI_PROVIDER=${provider}
                           STARLING_TRANSPORT=fabric)
    fault_test(random.${provider} FILTER RandomDeaths.* RANKS 4 SEEDS 10 SLOW
               ENVIRONMENT LD_LIBRARY_PATH=${fabric_stand_in_folder} STAND_IN_FABRIC=${provider} FI_PROVIDER=${provider}
                           STARLING_TRANSPORT=fabric)
  endforeach()
endif()
