starling_layer(
  rma
  access.cpp channel.cpp creation.cpp epochs.cpp gate.cpp hints.cpp memory.cpp operations.cpp server.cpp strips.cpp
  synchronization.cpp window.cpp
  USES comm)
starling_join_sources(starling_rma)
