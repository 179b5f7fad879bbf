if(PTXGEN_PYTHON)
  foreach(name arrays checkpoints costs experts models producers torch)
    add_test(NAME python_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
      COMMAND ${PTXGEN_PYTHON_COMMAND} -m pytest -q -rs -p no:cacheprovider tests/python/test_${name}.py)
    # That is pytest's status when a whole file is skipped.
    set_tests_properties(python_${name} PROPERTIES SKIP_RETURN_CODE 5)
  endforeach()
  set_property(TEST python_costs PROPERTY ENVIRONMENT PTXGEN_BUILD_DIR=${PROJECT_BINARY_DIR})

  add_test(NAME python_real_model COMMAND ${PTXGEN_PYTHON_COMMAND}
    ${PROJECT_SOURCE_DIR}/tools/check_model.py ${CMAKE_CURRENT_BINARY_DIR}/smollm2 --only-tokens --tokens 4)
  set_tests_properties(python_real_model PROPERTIES COST 100 TIMEOUT 900
    SKIP_REGULAR_EXPRESSION "No module named '(torch|llmcompressor)';cannot be fetched")
endif()
