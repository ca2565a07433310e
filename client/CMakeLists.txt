chaintag_library(client
  client.cc load.cc remote_model.cc
  PUBLIC chaintag::corpus chaintag::proto)

chaintag_program(chaintag-client
  client_commands.cc main.cc
  PRIVATE chaintag::console chaintag::client nlohmann_json::nlohmann_json)
