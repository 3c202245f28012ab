starling_layer(
  io
  access.cpp collective_access.cpp coverage.cpp file.cpp hints.cpp representation.cpp shared_pointer.cpp storage.cpp
  transfer.cpp translation.cpp two_phase.cpp verdict.cpp view.cpp
  USES comm)
starling_join_sources(starling_io)
