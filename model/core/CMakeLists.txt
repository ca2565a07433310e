chaintag_library(core
  buffer.cc charset.cc denormals.cc file.cc input_spec.cc label_set.cc model_info.cc phrases.cc
  sequence.cc status.cc text.cc
  system.cc thread_team.cc
  PUBLIC absl::flat_hash_map absl::function_ref absl::status absl::statusor fmt::fmt ICU::uc
    Threads::Threads
  PRIVATE simdjson::simdjson)
