# Jobs under real launchers and stand-ins for schedulers, on test hosts. They are skipped without root or what
# `./dev equip` installs.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# scheduler_test(NAME CASES... [SLOW]) runs these classes or tests of launchers_test.py.
function(scheduler_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test SLOW "" "")
  add_test(NAME schedulers.${name}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/launchers_test.py $<TARGET_FILE:mpiexec>
                   $<TARGET_FILE:job_probe> $<TARGET_FILE:heat> $<TARGET_FILE:test_mpi> ${test_UNPARSED_ARGUMENTS})
  set_tests_properties(schedulers.${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77)
  if(test_SLOW)
    set_tests_properties(schedulers.${name} PROPERTIES LABELS slow)
  endif()
endfunction()

scheduler_test(heat Allocation.test_heat_by_every_route Hydra.test_heat OpenMpi.test_heat)
scheduler_test(hangs SrunPmix.test_some_hangs SrunPmi2.test_some_hangs Hydra.test_status_on_a_later_host)
scheduler_test(job_step JobStep.test_one_step_has_all_that_the_script_asked_for
               JobStep.test_the_scripts_own_choice_of_cpus_and_gpus_holds_on_its_node)
scheduler_test(job_step_whole JobStep SLOW)
scheduler_test(srun_pmix SrunPmix SLOW)
scheduler_test(srun_pmi2 SrunPmi2 SLOW)
scheduler_test(allocation Allocation SLOW)
scheduler_test(hydra Hydra SLOW)
scheduler_test(open_mpi OpenMpi SLOW)

add_test(NAME schedulers.stand_ins COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/allocations_test.py
                                           ${PROJECT_BINARY_DIR})
set_tests_properties(schedulers.stand_ins PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77)
