ptxgen_add_layer(checkpoint
  src/checkpoint.cpp
  src/config.cpp
  src/eight_bits.cpp
  src/input_changes.cpp
  src/json.cpp
  src/known_keys.cpp
  src/layer_list.cpp
  src/layer_tensors.cpp
  src/layouts.cpp
  src/mapped_file.cpp
  src/model_files.cpp
  src/packed_file.cpp
  src/patterns.cpp
  src/python_json.cpp
  src/quantization.cpp
  src/rules.cpp
  src/safetensors.cpp
  src/scaled_checkpoint.cpp
  src/scaled_layers.cpp
  src/stray_tensors.cpp
  src/tensors.cpp)
target_link_libraries(ptxgen_checkpoint PUBLIC ptxgen::runtime)
ptxgen_use(ptxgen_checkpoint nlohmann_json::nlohmann_json ptxgen_pcre2 ptxgen_rapidjson ptxgen_xxhash)
