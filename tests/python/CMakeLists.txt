if(PTXGEN_PYTHON)
  foreach(name arrays checkpoints costs experts models torch)
    add_test(NAME python_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
      COMMAND ${PTXGEN_PYTHON_COMMAND} -m pytest -q -rs -p no:cacheprovider tests/python/test_${name}.py)
    # That is pytest's status when a whole file is skipped.
    set_tests_properties(python_${name} PROPERTIES SKIP_RETURN_CODE 5)
  endforeach()
  set_property(TEST python_costs PROPERTY ENVIRONMENT PTXGEN_BUILD_DIR=${PROJECT_BINARY_DIR})
endif()
