# Tests on the hosts that hosts.py makes. Where it cannot make them, they are reported as skipped.

foreach(program cluster_rank decoy_rank)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE mpi_abi)
endforeach()

cluster_test(launching launching_test.py ${PROJECT_BINARY_DIR})
cluster_test(foreign_lines foreign_lines_test.py ${PROJECT_BINARY_DIR})
cluster_test(failure failure_test.py ${PROJECT_BINARY_DIR})
cluster_test(surviving surviving_test.py ${PROJECT_BINARY_DIR})
cluster_test(decoy decoy_test.py ${PROJECT_BINARY_DIR})
cluster_test(doctor doctor_test.py ${PROJECT_BINARY_DIR})
cluster_test(doctor_launchers doctor_launchers_test.py ${PROJECT_BINARY_DIR} SLOW)
cluster_test(scaling scaling_test.py ${PROJECT_BINARY_DIR} SLOW)

set(objects -PointToPoint*:Traffic*:Datatype*:Collective*:Scale*)
set(fabric -genv STARLING_TRANSPORT=fabric -genv FI_PROVIDER=tcp$<SEMICOLON>ofi_rxm)

across_hosts(traffic test_mpi Traffic*)
across_hosts(collective test_mpi Collective*)
across_hosts(point_to_point test_mpi PointToPoint* SLOW)
across_hosts(datatype test_mpi Datatype* SLOW)
across_hosts(objects test_mpi ${objects} SLOW)
across_hosts(by_node test_mpi -Scale* SLOW OPTIONS --map-by node)

# Ranks that believe they have a core each. Every host has several, except in the smallest job, so that long reductions
# have several leaders.
list(TRANSFORM many_cores REPLACE "^([A-Z_]+)=" "-genv;\\1;" OUTPUT_VARIABLE many_cores_options)
set(hosts_of_3 n1:2,n2)
set(hosts_of_7 n1:3,n2:4)
set(hosts_of_20 n1:9,n2:4,n3:7)
foreach(ranks 3 7 20)
  set(job hosts.py -- $<TARGET_FILE:mpiexec> -host ${hosts_of_${ranks}} -genv MPI_TEST_RANKS=${ranks} ${many_cores_options})
  cluster_test(mpi.many_cores.${ranks} ${job} $<TARGET_FILE:test_mpi> --gtest_filter=${segment_tests})
  cluster_test(soak.many_cores.${ranks} ${job} -genv SOAK_ROUNDS=2 $<TARGET_FILE:test_soak> --gtest_filter=Soak.*)
endforeach()

if(LIBFABRIC_INCLUDE_DIR)
  cluster_test(fabric fabric_test.py ${PROJECT_BINARY_DIR})
  cluster_test(surviving_on_a_fabric surviving_test.py ${PROJECT_BINARY_DIR} the_rest_finish)
  set_tests_properties(cluster.surviving_on_a_fabric PROPERTIES ENVIRONMENT
                                                                "STARLING_TRANSPORT=fabric;FI_PROVIDER=tcp\\;ofi_rxm")
  cluster_test(doctor_fabric doctor_fabric_test.py ${PROJECT_BINARY_DIR})
  across_hosts(fabric test_mpi -Scale* SLOW OPTIONS ${fabric})
  cluster_test(fabric_at_a_shared_address hosts.py -- $<TARGET_FILE:mpiexec> -host n1,n2 ${fabric}
               -genv STARLING_INTERFACE=docker0 $<TARGET_FILE:cluster_rank>)
  set_tests_properties(cluster.fabric_at_a_shared_address PROPERTIES PASS_REGULAR_EXPRESSION
                                                                     "this host has its address 172.17.0.1 too")
endif()
